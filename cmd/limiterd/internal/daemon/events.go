package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"time"

	"github.com/limiterd/limiterd/admin/enforcement"
	"github.com/limiterd/limiterd/admin/notify"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/usage"
)

// MailOptions is the flags for mail to customers.
type MailOptions struct {
	SMTPURL  string `group:"Mail" name:"smtp-url" placeholder:"URL" help:"Mail customers through this server: smtp://USER@HOST:PORT, or smtps:// for TLS from the start. The password is LIMITERD_SMTP_PASSWORD."`
	MailFrom string `group:"Mail" placeholder:"ADDRESS" help:"The sender of that mail, with or without a name."`
}

// notifiers tell the outside world of events. Both are nil on a follower, and mailer is without --smtp-url.
type notifiers struct {
	webhooks *notify.Webhooks
	mailer   *notify.Mailer
}

func startNotifiers(h *host, portalLink func(customer, eventID string) (string, error)) (notifiers, error) {
	mailConfig, err := h.options.mailConfig()
	if err != nil || h.options.Follower {
		return notifiers{}, err
	}
	webhooks, err := notify.LoadWebhooks(h.db.Webhooks(), h.db, now)
	if err != nil {
		return notifiers{}, err
	}
	runDeliveries(h, "webhook", webhooks.Run, webhooks.Health)
	if mailConfig == nil {
		return notifiers{webhooks: webhooks}, nil
	}
	mailConfig.Policy, mailConfig.PortalLink, mailConfig.Store, mailConfig.Now = h.policies.Current, portalLink, h.db, now
	mailer, err := notify.NewMailer(*mailConfig)
	if err != nil {
		return notifiers{}, err
	}
	runDeliveries(h, "mail", mailer.Run, mailer.Health)
	return notifiers{webhooks, mailer}, nil
}

// mailConfig is nil if mail is off.
func (o MailOptions) mailConfig() (*notify.MailConfig, error) {
	password, err := secret("LIMITERD_SMTP_PASSWORD")
	if err != nil || o == (MailOptions{}) {
		return nil, err
	}
	if o.SMTPURL == "" || o.MailFrom == "" {
		return nil, errors.New("--smtp-url and --mail-from go together")
	}
	server, err := notify.ParseSMTPURL(o.SMTPURL, password)
	if err != nil {
		return nil, fmt.Errorf("--smtp-url %w", err)
	}
	from, err := mail.ParseAddress(o.MailFrom)
	if err != nil {
		return nil, errors.New(`--mail-from must look like billing@example.com or "Example Billing <billing@example.com>"`)
	}
	return &notify.MailConfig{Server: server, From: from}, nil
}

func runDeliveries(h *host, kind string, run func(context.Context, func(error)), health func() notify.Health) {
	report := h.reportJob(kind + "_queue")
	h.addJob(func(ctx context.Context) error {
		run(ctx, report)
		return nil
	})
	prefix := "limiterd_" + kind
	h.metrics.Gauge(prefix+"_deliveries_pending", "Deliveries that have yet to succeed.", func() float64 { return float64(health().Pending) })
	h.metrics.Gauge(prefix+"_deliveries_failed", "Deliveries that were given up after three days.", func() float64 { return float64(health().Failed) })
	h.metrics.Counter(prefix+"_attempts_failed_total", "Attempts at a delivery that failed.", func() float64 { return float64(health().FailedAttempts) })
	h.metrics.Gauge(prefix+"_oldest_pending_seconds", "How long the oldest pending delivery has waited.", func() float64 {
		if oldest := health().OldestPending; oldest != nil {
			return now().Sub(*oldest).Seconds()
		}
		return 0
	})
}

// startCustomerJobs runs the jobs that cause events, and expires old ones. Only the primary does, so each happens once.
func startCustomerJobs(h *host, e *engine.Engine, u *usageParts) error {
	if h.options.Follower {
		watchValves(h, e, func(string, bool) {})
		return nil
	}
	valves, err := notify.LoadValves(h.db)
	if err != nil {
		return err
	}
	watchValves(h, e, valves.Note)
	h.repeat("valve_events", time.Second, func(now time.Time) error {
		return valves.Announce(now, func(customer string) bool { return e.ValveTripped(now, customer) })
	})

	scheduler := enforcement.New(h.policies, u.Ledger, h.db)
	_ = scheduler.EnforceDue(now()) // before the first check; the job reports a failure, and tries again
	h.repeat("enforce_at", 500*time.Millisecond, scheduler.EnforceDue)
	h.repeat("auto_enforce", 2*time.Second, scheduler.Reschedule)

	h.repeat("event_retention", time.Minute, func(now time.Time) error {
		if doubts, err := u.tables.DoubtsDate(usage.DayOf(now)); doubts {
			return err
		}
		return h.db.ExpireEvents(now.Add(-event.Retention))
	})
	return nil
}
