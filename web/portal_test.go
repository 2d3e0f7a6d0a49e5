package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func requestPortal(target string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	r.Header.Set("Accept-Encoding", "gzip")
	Portal().ServeHTTP(w, r)
	return w
}

func TestTheWholePortalIsUnder50KBOnTheWire(t *testing.T) {
	assets, err := fs.Glob(build, "dist/portal/assets/*")
	if err != nil || len(assets) == 0 {
		t.Fatalf("found assets %v: %v", assets, err)
	}
	size := 0
	for _, name := range append(assets, "/", "/icon.svg") {
		w := requestPortal(strings.TrimPrefix(name, "dist/portal"))
		if w.Code != http.StatusOK {
			t.Errorf("%s: status %d", name, w.Code)
		}
		size += w.Body.Len()
	}
	if t.Logf("the portal takes %d bytes", size); size >= 50_000 {
		t.Error("that is too much")
	}
}

func TestThePortalServesNothingOfTheAdminApp(t *testing.T) {
	assets, err := fs.Glob(build, "dist/assets/*")
	if err != nil || len(assets) == 0 {
		t.Fatalf("found assets %v: %v", assets, err)
	}
	for _, name := range append(assets, "dist/customers", "dist/sign-in") {
		for _, prefix := range []string{"", "/..", "/assets/../.."} {
			if target := prefix + strings.TrimPrefix(name, "dist"); requestPortal(target).Code != http.StatusNotFound {
				t.Errorf("%s is served", target)
			}
		}
	}
}
