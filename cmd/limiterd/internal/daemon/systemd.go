package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	sd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/limiterd/limiterd/engine/counter"
)

// startWatchdog feeds systemd's watchdog, if the environment asks for that.
func startWatchdog(h *host, checks net.Addr, table *counter.Table) error {
	timeout, err := sd.SdWatchdogEnabled(false)
	if timeout > 0 {
		h.addJob(func(ctx context.Context) error {
			h.feedWatchdog(ctx, timeout, checks, table)
			return nil
		})
	}
	return err
}

func (h *host) notify(state string) {
	if _, err := sd.SdNotify(false, state); err != nil {
		h.log.Warn().Err(err).Str("state", state).Msg("cannot notify systemd")
	}
}

// feedWatchdog tells systemd that all is well only when a probe says so. Several fit in a timeout, so one slow
// answer restarts nothing.
func (h *host) feedWatchdog(ctx context.Context, timeout time.Duration, checks net.Addr, table *counter.Table) {
	// The connection is kept, so a flood that fills the accept queue does not look like a hang.
	prober := &http.Client{Timeout: timeout / 2, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, checks.Network(), checks.String())
		},
	}}
	for sleep(ctx, timeout/5) {
		if !h.ready.Load() {
			continue
		}
		if err := probeHealth(prober, table); err != nil {
			h.log.Error().Err(err).Msg("the health probe failed: systemd restarts the daemon if this goes on")
		} else {
			h.notify(sd.SdNotifyWatchdog)
		}
	}
}

// probeHealth shows that the check listener answers and that no shard of limit state is stuck: if one is, it never returns.
// It leaves the disk and Redis alone, since checks go on without them and a restart would mend neither.
func probeHealth(prober *http.Client, table *counter.Table) error {
	for shard := range counter.Shards {
		table.Changes(shard)
	}
	response, err := prober.Head("http://limiterd/healthz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", response.Status)
	}
	return nil
}
