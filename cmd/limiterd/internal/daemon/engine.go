package daemon

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// newEngine makes an engine that follows the host's policy.
func newEngine(h *host, config engine.Config) *engine.Engine {
	config.Policy = h.policies.Current()
	e := engine.New(config)
	h.metrics.SetPolicy(config.Policy)
	h.policies.Watch(func(p *policy.Policy) { e.SetPolicy(now(), p) })
	h.policies.Watch(h.metrics.SetPolicy)
	return e
}

// watchValves logs each valve as it trips and closes, and tells note.
func watchValves(h *host, e *engine.Engine, note func(customer string, tripped bool)) {
	h.addJob(func(ctx context.Context) error {
		e.WatchValves(ctx, now, func(customer string, tripped bool) {
			h.logValve(customer, tripped)
			note(customer, tripped)
		})
		return nil
	})
}

func (h *host) logValve(customer string, tripped bool) {
	level, event, message := zerolog.InfoLevel, "safety_valve_closed", "a safety valve closed"
	if tripped {
		level, event, message = zerolog.WarnLevel, "safety_valve_tripped", "a safety valve tripped"
	}
	h.log.WithLevel(level).Str("event", event).Stringer("identity", identity.Customer(customer)).Msg(message)
}
