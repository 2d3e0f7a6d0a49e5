package admin

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/mux"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/storage"
)

func newServer(t *testing.T, primary func() string) *Server {
	db, err := storage.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	s, err := New(Config{Policy: policy.NewStore(policy.Default(), db), Database: db, Token: "token", Primary: primary, Now: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The binary's tests walk the OpenAPI document, which has only the routes that pass the guard.
func TestOnlyProbesAndTheDocumentBypassTheGuard(t *testing.T) {
	s := newServer(t, nil)
	var bypass []string
	err := s.router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, err := route.GetPathTemplate()
		if s.api.OpenAPI().Paths[path] == nil {
			bypass = append(bypass, path)
		}
		return err
	})
	if got := strings.Join(bypass, " "); err != nil || got != "/api/v1/openapi.json /healthz /readyz" {
		t.Errorf("%s, %v", got, err)
	}
}

func TestFollowerRefusesWritesAndSaysWhereToGo(t *testing.T) {
	s := newServer(t, func() string { return "https://primary.example" })
	for method, want := range map[string]int{"GET": 200, "PATCH": 409} {
		request, answer := httptest.NewRequest(method, "/api/v1/settings", strings.NewReader(`{"shadow":true}`)), httptest.NewRecorder()
		request.Header.Set("Authorization", "bearer token")
		s.ServeHTTP(answer, request)
		if answer.Code != want || strings.Contains(answer.Body.String(), "primary.example") != (want == 409) {
			t.Errorf("%s: %d %s", method, answer.Code, answer.Body)
		}
	}
	if _, err := s.SetupPath(); err == nil {
		t.Error("a follower offered a setup link")
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"acme", "\x00", "garbage", cursorAt("acme")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			return
		}
		if key, err := (PageQuery{Cursor: cursorAt(text)}).after(); key != text {
			t.Errorf("%q came back as %q, %v", text, key, err)
		}
		if key, err := (PageQuery{Cursor: text}).after(); err == nil && cursorAt(key) != text {
			t.Errorf("%q passed as %q", text, key)
		}
	})
}
