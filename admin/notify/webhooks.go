package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
)

const maxWebhooks = 50

// Records makes webhooks durable.
type Records interface {
	Load() ([][]byte, error)
	// Save writes a record, or deletes it if it is nil, together with the audit entries.
	Save(key string, record []byte, audit ...policy.AuditEntry) error
}

// WebhookStatus is a webhook, and how its deliveries are going.
type WebhookStatus struct {
	Webhook
	Health
}

// Webhooks holds the webhooks, and runs their queues. It is safe for concurrent use. Its errors about input are
// those of package policy.
type Webhooks struct {
	records Records
	store   Store
	now     func() time.Time
	client  *http.Client
	// changed has Run start and stop queues.
	changed chan struct{}

	mu    sync.Mutex
	hooks map[string]*hook
}

type hook struct {
	*endpoint
	queue *queue
}

// LoadWebhooks reads the webhooks, and the deliveries that wait for them.
func LoadWebhooks(records Records, store Store, now func() time.Time) (*Webhooks, error) {
	w := &Webhooks{
		records: records, store: store, now: now, changed: make(chan struct{}, 1), hooks: map[string]*hook{},
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	stored, err := records.Load()
	for i := 0; i < len(stored) && err == nil; i++ {
		record := new(webhookRecord)
		if err = json.Unmarshal(stored[i], record); err == nil {
			w.hooks[record.ID], err = w.load(record)
		}
	}
	return w, err
}

func (w *Webhooks) load(record *webhookRecord) (*hook, error) {
	p := &endpoint{client: w.client, gone: func() {
		// If this cannot be stored, the next 410 tries again.
		_, _ = w.Update("(receiver)", record.ID, func(hook *Webhook) { hook.Disabled = true })
	}}
	p.record.Store(record)
	q, err := loadQueue(record.ID, p, w.store, w.now, record.After)
	return &hook{p, q}, err
}

func (h *hook) status() WebhookStatus {
	return WebhookStatus{h.record.Load().Webhook, h.queue.readHealth()}
}

// List returns the webhooks by id.
func (w *Webhooks) List() (list []WebhookStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.hooks {
		list = append(list, h.status())
	}
	slices.SortFunc(list, func(a, b WebhookStatus) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// Get returns one webhook, and its deliveries.
func (w *Webhooks) Get(id string) (WebhookStatus, DeliveryLog, error) {
	h, err := w.find(id)
	if err != nil {
		return WebhookStatus{}, DeliveryLog{}, err
	}
	return h.status(), DeliveryLog{h.queue}, nil
}

func (w *Webhooks) find(id string) (*hook, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.findLocked(id)
}

func (w *Webhooks) findLocked(id string) (*hook, error) {
	if h := w.hooks[id]; h != nil {
		return h, nil
	}
	return nil, &policy.NotFoundError{Kind: WebhookKind, ID: id}
}

// Create adds a webhook that gets the events from now on, and returns it with its secret.
func (w *Webhooks) Create(actor, url string, events []string) (_ WebhookStatus, secret string, err error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	record := &webhookRecord{
		Webhook: Webhook{ID: "wh_" + strings.ToLower(rand.Text()[:12]), URL: url, Events: events, Created: w.now().UTC().Truncate(time.Second)},
		Secret:  "whsec_" + base64.StdEncoding.EncodeToString(key),
	}
	if err := record.check(); err != nil {
		return WebhookStatus{}, "", err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.hooks) >= maxWebhooks {
		return WebhookStatus{}, "", policy.Conflict("", "there are %d webhooks already; delete one first", maxWebhooks)
	}
	if record.After, err = w.store.LastEventPosition(); err != nil {
		return WebhookStatus{}, "", err
	}
	h, err := w.load(record)
	if err == nil {
		err = w.save(record, w.auditEntry(actor, "create", record.ID, nil, record.forAudit()))
	}
	if err != nil {
		return WebhookStatus{}, "", err
	}
	w.hooks[record.ID] = h
	signal(w.changed)
	return h.status(), record.Secret, nil
}

// Update changes a webhook, and tries what waits for it at once.
func (w *Webhooks) Update(actor, id string, edit func(*Webhook)) (WebhookStatus, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	h, err := w.findLocked(id)
	if err != nil {
		return WebhookStatus{}, err
	}
	before := h.record.Load()
	after := *before
	edit(&after.Webhook)
	if err := after.check(); err != nil {
		return WebhookStatus{}, err
	}
	if err := w.save(&after, w.auditEntry(actor, "update", id, before.forAudit(), after.forAudit())); err != nil {
		return WebhookStatus{}, err
	}
	h.record.Store(&after)
	h.queue.retryNow()
	return h.status(), nil
}

// Delete removes a webhook, with the deliveries that wait for it.
func (w *Webhooks) Delete(actor, id string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	h, err := w.findLocked(id)
	if err == nil {
		err = w.records.Save(id, nil, w.auditEntry(actor, "delete", id, h.record.Load().forAudit(), nil))
	}
	if err == nil {
		delete(w.hooks, id)
		signal(w.changed)
	}
	return err
}

func (w *Webhooks) save(record *webhookRecord, entry policy.AuditEntry) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return w.records.Save(record.ID, encoded, entry)
}

func (w *Webhooks) auditEntry(actor, action, id string, before, after any) policy.AuditEntry {
	return policy.AuditEntry{Time: w.now(), Actor: actor, Action: action, Kind: WebhookKind, Object: id, Count: 1, Before: before, After: after}
}

// TestResult is how a test delivery went.
type TestResult struct {
	Event     string `json:"event" doc:"The id that it carried"`
	Delivered bool   `json:"delivered"`
	Status    int    `json:"status" doc:"The receiver's; 0 if it did not answer"`
	Error     string `json:"error"`
}

// Test sends one event of the type webhook.test, which is neither stored nor retried. If it arrives, what waits is tried at once.
func (w *Webhooks) Test(ctx context.Context, id string) (TestResult, error) {
	h, err := w.find(id)
	if err != nil {
		return TestResult{}, err
	}
	e, err := event.New(event.WebhookTest, w.now(), "", map[string]string{"webhook": id})
	if err != nil {
		return TestResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	status, failure := h.post(ctx, e)
	result := TestResult{Event: e.ID, Delivered: failure == nil, Status: status}
	if result.Delivered {
		h.queue.retryNow()
	} else {
		result.Error = describe(failure)
	}
	return result, nil
}
