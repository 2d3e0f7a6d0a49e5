package daemon

import (
	"context"
	"io"

	"github.com/limiterd/limiterd/admin"
	"github.com/limiterd/limiterd/admin/portal/link"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

// DemoOptions is how the demo reaches into the daemon. It has no flags.
type DemoOptions struct {
	// Demo marks the daemon as a demo. It fills the daemon before it serves, and gives a job to run once it does.
	Demo func(DemoParts) (run func(context.Context), err error) `kong:"-"`
	// Log takes the place of stderr.
	Log io.Writer `kong:"-"`
}

// DemoParts is what a demo fills and drives.
type DemoParts struct {
	Policies  *policy.Store
	Engine    *engine.Engine
	Recorders []engine.Recorder
	Recorder  *record.Recorder
	// Counters and Clock are the engine's.
	Counters counter.Counters
	Clock    engine.Clock
	Sink     usage.Sink
	Links    *link.Registry
	admin.Usage
	Traffic *admin.Traffic
	Admin   *admin.Server

	AdminURL, FirstCheck string
}

func startDemo(h *host, parts DemoParts) error {
	if h.options.Demo == nil {
		return nil
	}
	run, err := h.options.Demo(parts)
	h.addJob(func(ctx context.Context) error {
		run(ctx)
		return nil
	})
	return err
}
