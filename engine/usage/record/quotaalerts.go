package record

import (
	"sync"

	"github.com/limiterd/limiterd/engine"
)

// quotaAlerts holds the alerts that are not yet in a batch. An engine gives two for each quota and period at most.
type quotaAlerts struct {
	mu      sync.Mutex
	waiting []engine.QuotaAlert
}

// AddQuotaAlert has an alert go with the next batch, so that it is stored with the traffic that caused it.
func (r *Recorder) AddQuotaAlert(alert engine.QuotaAlert) {
	r.quotaAlerts.mu.Lock()
	defer r.quotaAlerts.mu.Unlock()
	r.quotaAlerts.waiting = append(r.quotaAlerts.waiting, alert)
}

func (q *quotaAlerts) take() (alerts []engine.QuotaAlert) {
	q.mu.Lock()
	defer q.mu.Unlock()
	alerts, q.waiting = q.waiting, nil
	return alerts
}
