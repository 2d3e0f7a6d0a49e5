//go:build bench

package daemon

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
)

// clockOffset is how far the probe has moved the clock on.
var clockOffset atomic.Int64

// wallStep is how far the probe has stepped the wall clock alone, as an operator or NTP does.
var wallStep atomic.Int64

func init() {
	step, _ := time.ParseDuration(os.Getenv("BENCH_WALL_STEP")) // unset is none
	wallStep.Store(int64(step))
}

func now() time.Time {
	step := wallStep.Load()
	t := time.Now().Add(time.Duration(clockOffset.Load() + step))
	// Add has moved the monotonic reading too, and package time has no way to take that back.
	(*struct{ wall, monotonic int64 })(unsafe.Pointer(&t)).monotonic -= step
	return t
}

// serveProbe lets benchmarks and fault tests bring on at once what otherwise comes with time: the turn of an hour,
// a snapshot, a garbage collection. Only a build with the bench tag has it.
func serveProbe(h *host, n *node) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("POST /gc", func(http.ResponseWriter, *http.Request) { runtime.GC() })
	routes.HandleFunc("POST /clock", func(w http.ResponseWriter, r *http.Request) {
		by, err := time.ParseDuration(r.FormValue("advance"))
		if err != nil || by < 0 {
			http.Error(w, "advance must be a duration of 0 or more", http.StatusBadRequest)
			return
		}
		clockOffset.Add(int64(by))
		_, _ = io.WriteString(w, now().Format(time.RFC3339Nano))
	})
	routes.HandleFunc("POST /wall", func(w http.ResponseWriter, r *http.Request) {
		step, err := time.ParseDuration(r.FormValue("step"))
		if err != nil {
			http.Error(w, "step must be a duration", http.StatusBadRequest)
			return
		}
		wallStep.Store(int64(step))
	})
	// A round of the snapshot job, at its usual pace or, with ?hurry, at that of a stop.
	routes.HandleFunc("POST /snapshot", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if r.URL.Query().Has("hurry") {
			cancel()
		}
		if err := n.limits.kept.Round(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", os.Getenv("BENCH_PROBE_PORT")))
	if err == nil {
		h.addServer("probe_listen", listener, &http.Server{Handler: routes})
	}
	return err
}
