package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
)

// WebhookKind names webhooks in the audit log and in errors.
const WebhookKind policy.Kind = "webhook"

const maxURL = 2000 // bytes

// Webhook is a URL that is told of events. It is shown without its secret.
type Webhook struct {
	ID       string    `json:"id"`
	URL      string    `json:"url"`
	Events   []string  `json:"events" nullable:"false" doc:"The types that it gets; empty for all"`
	Disabled bool      `json:"disabled" doc:"Events wait for it, and none is sent. An answer of 410 sets this"`
	Created  time.Time `json:"created"`
}

func (w *Webhook) check() error {
	u, err := url.Parse(w.URL)
	if err != nil || len(w.URL) > maxURL || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsRune(w.URL, ' ') {
		return policy.Invalid("url", "must look like https://HOST/PATH or http://HOST/PATH, in at most %d bytes", maxURL)
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" {
		return policy.Invalid("url", "has a port above 65535")
	}
	for i, name := range w.Events {
		if !slices.Contains(policy.EventTypes(), name) {
			return policy.Invalid(fmt.Sprintf("events[%d]", i), "%.60q is not one of %s", name, strings.Join(policy.EventTypes(), ", "))
		}
	}
	w.Events = append([]string{}, slices.Compact(slices.Sorted(slices.Values(w.Events)))...)
	return nil
}

// forAudit keeps only the URL's scheme and host. Viewers read the audit log, and the rest may hold a password or a key.
func (w *Webhook) forAudit() Webhook {
	shown := *w
	if u, err := url.Parse(w.URL); err == nil { // check has parsed it before
		shown.URL = u.Scheme + "://" + u.Host + "/…"
	}
	return shown
}

// webhookRecord is a webhook as it is stored.
type webhookRecord struct {
	Webhook
	// Secret is kept as it is, since each delivery is signed with it.
	Secret string `json:"secret"`
	// After is the position of the last event from before the webhook was made.
	After uint64 `json:"after"`
}

// endpoint is the receiver of a webhook's queue.
type endpoint struct {
	record atomic.Pointer[webhookRecord]
	client *http.Client
	// gone is called when the receiver answers 410.
	gone func()
}

func (p *endpoint) paused() bool { return p.record.Load().Disabled }

func (p *endpoint) addresses(_ time.Time, e event.Event) []string {
	if wanted := p.record.Load().Events; len(wanted) == 0 || slices.Contains(wanted, string(e.Type)) {
		return []string{""}
	}
	return nil
}

func (p *endpoint) send(ctx context.Context, e event.Event, _ string) error {
	status, err := p.post(ctx, e)
	if status == http.StatusGone {
		p.gone()
	}
	return err
}

// post makes one attempt, as the Standard Webhooks specification describes. The status is 0 if there was no answer.
func (p *endpoint) post(ctx context.Context, e event.Event) (status int, _ error) {
	request, err := p.signedRequest(ctx, e)
	if err != nil {
		return 0, err
	}
	response, err := p.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if failure.Timeout() {
			return 0, fmt.Errorf("the receiver did not answer within %v", sendTimeout)
		}
		return 0, failure.Err // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	switch status = response.StatusCode; status / 100 {
	case 2:
		return status, nil
	case 3:
		return status, fmt.Errorf("the receiver answered %d, and redirects are not followed: set the URL to where it leads", status)
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // else the usual wait applies
	return status, waitError{fmt.Errorf("the receiver answered %d %s", status, http.StatusText(status)), time.Duration(seconds) * time.Second}
}

func (p *endpoint) signedRequest(ctx context.Context, e event.Event) (*http.Request, error) {
	record := p.record.Load()
	body, encodeErr := json.Marshal(struct {
		event.Event
		Timestamp time.Time `json:"timestamp"` // the specification's name for time
	}{e, e.Time})
	signer, secretErr := standardwebhooks.NewWebhook(record.Secret)
	request, requestErr := http.NewRequestWithContext(ctx, http.MethodPost, record.URL, bytes.NewReader(body))
	if err := errors.Join(encodeErr, secretErr, requestErr); err != nil {
		return nil, err
	}
	// Like a deadline, this belongs to the connection: the receiver holds it against its own clock.
	sent := time.Now()
	signature, err := signer.Sign(e.ID, sent, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "limiterd")
	request.Header.Set(standardwebhooks.HeaderWebhookID, e.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(sent.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, err
}
