package daemon

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
)

func TestWatchdogGoesHungryWhileChecksFail(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	notifications, err := net.ListenPacket("unixgram", "notify")
	if err != nil {
		t.Fatal(err)
	}
	defer notifications.Close()
	t.Setenv("NOTIFY_SOCKET", "notify")

	const failures = 3
	var probes atomic.Int64
	checks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if probes.Add(1) <= failures {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer checks.Close()
	h := new(host)
	h.ready.Store(true)
	stop := start(func(ctx context.Context) error {
		h.feedWatchdog(ctx, time.Second, checks.Listener.Addr(), counter.NewTable(10, counter.Seed{}))
		return nil
	}, nil)
	defer stop() //nolint:errcheck // the work above returns none

	_ = notifications.SetReadDeadline(time.Now().Add(time.Minute))
	if _, _, err := notifications.ReadFrom(make([]byte, 100)); err != nil || probes.Load() <= failures {
		t.Errorf("fed after %d probes, of which the first %d failed: %v", probes.Load(), failures, err)
	}
}
