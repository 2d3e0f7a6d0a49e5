package proxy

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

func TestTheAppSetsTheCostAndTheClientNeverSeesIt(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, s setup) {
		s.edit = func(_ *policy.Draft, s *policy.Settings) { s.RefundServerErrors = true }
		g := s.guard(t, func(w http.ResponseWriter, r *http.Request) {
			query := r.URL.Query()
			w.Header()[answer.HeaderCost] = query["header"]
			if query.Has("trailer") {
				w.Header().Set("Trailer", answer.HeaderCost)
				defer func() { w.Header()[answer.HeaderCost] = query["trailer"] }()
			}
			if query.Has("fail") {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(w, "done")
		})
		for _, c := range []struct{ query, remaining string }{
			{"header=100", "3599"}, {"trailer=50", "3499"}, {"header=7&trailer=0", "3449"}, {"header=9&fail", "3449"},
			{"header=-3", "3449"}, {"header=1.5", "3448"}, {"", "3447"},
		} {
			r := g.get("/?" + c.query)
			if wantRemaining(t, r.Header, c.remaining); r.body != "done" || r.Header[answer.HeaderCost] != nil || len(r.Trailer) > 0 {
				t.Errorf("%s: %v %s %v", c.query, r.Header, r.body, r.Trailer)
			}
		}
	})
}

func TestADeadAppCostsNothingOnlyWithTheSetting(t *testing.T) {
	for refund, remaining := range map[bool]string{false: "3598", true: "3599"} {
		s := setup{edit: func(_ *policy.Draft, s *policy.Settings) { s.RefundServerErrors = refund }}
		g := s.start(t, must(ParseUpstream("unix:"+filepath.Join(t.TempDir(), "s"))))
		g.get("/")
		wantRemaining(t, g.get("/").Header, remaining)
	}
}

func TestASlotIsHeldUntilTheResponseEndsHoweverItDoes(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, s setup) {
		s.edit = func(d *policy.Draft, _ *policy.Settings) {
			must(d.PutRule(policy.Rule{ID: "one", Limit: &policy.Limit{Concurrent: new(int64(1))}}))
		}
		g := s.guard(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/stream":
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			case "/crash":
				panic(http.ErrAbortHandler)
			}
		})
		for _, step := range []struct {
			path   string
			status int
		}{{"/", 200}, {"/", 200}, {"/crash", 502}, {"/", 200}} {
			if got := g.get(step.path).StatusCode; got != step.status {
				t.Errorf("%s: %d", step.path, got)
			}
		}
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		stream, err := g.client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, g.url+"/stream", nil)))
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Body.Close()
		if r := g.get("/"); r.StatusCode != http.StatusTooManyRequests || r.Header.Get("Retry-After") != "1" {
			t.Errorf("beside a stream: %d %v", r.StatusCode, r.Header)
		}
		for leave(); g.get("/").StatusCode != http.StatusOK; { // until the proxy notices, or the test times out
		}
	})
}

func TestHangingUpDoesNotAvoidACostInTheTrailer(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, s setup) {
		s.edit = func(d *policy.Draft, _ *policy.Settings) {
			must(d.PutRule(policy.Rule{ID: "one", Limit: &policy.Limit{Concurrent: new(int64(1))}}))
			must(d.PutRule(policy.Rule{ID: "hourly", Limit: policy.Window(500, 3600)}))
		}
		g := s.guard(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Trailer", answer.HeaderCost)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			fmt.Fprint(w, "words that nobody reads")
			w.Header().Set(answer.HeaderCost, "500")
		})
		stream, err := g.client.Get(g.url)
		if err != nil {
			t.Fatal(err)
		}
		_ = stream.Body.Close()
		for {
			response, err := g.client.Get(g.url)
			if err != nil || response.StatusCode != http.StatusTooManyRequests {
				t.Fatal(response, err)
			}
			if _ = response.Body.Close(); response.Header.Get(answer.HeaderLimit) == "500" {
				return // the slot is free, and the cost has used up the hour
			}
		}
	})
}
