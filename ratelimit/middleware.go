package ratelimit

import (
	"encoding/json"
	"net/http"

	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/gateway/answer"
)

// middlewareOptions is what the middlewares of a Limiter and of a Client both take.
type middlewareOptions struct {
	user func(*http.Request) string
	page *answer.Page
}

func defaultMiddlewareOptions() middlewareOptions {
	return middlewareOptions{user: func(r *http.Request) string { return UserID(r.Context()) }, page: answer.DefaultPage()}
}

// serve has the app answer an allowed request.
func (w *responseWriter) serve(result *Result, next http.Handler) {
	w.hasLimits = result.LimitName != ""
	result.SetHeaders(w.Header())
	next.ServeHTTP(w, w.request)
	w.begin(http.StatusOK)
}

func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": reason}) // a client that has gone needs no answer
}

// Middleware takes a token for each request, from the bucket of the user that authentication has put in the
// context with [WithUserID]. It answers 429 when there is none, and 401 to a request with no user.
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user := l.user(r)
		if user == "" {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "authentication required")
			return
		}
		outcome := l.take(user)
		result := Result{Allowed: outcome.Fits, LimitName: l.bucket.Name, Limit: l.bucket.Size(),
			Remaining: outcome.Remaining, Reset: outcome.WaitSeconds()}
		if outcome.Fits {
			(&responseWriter{ResponseWriter: w, request: r}).serve(&result, next)
			return
		}
		result.RetryAfter = result.Reset
		if result.Hopeless = outcome.Wait == limit.Never; result.Hopeless {
			result.Message = "No token will come back, so waiting will not help."
		}
		answer.Deny(w, r, &result, l.page)
	})
}
