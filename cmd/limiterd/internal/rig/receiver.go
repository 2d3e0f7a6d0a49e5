package rig

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Event is an event as the API and webhooks give it.
type Event struct {
	ID, Type, Time, Customer string
	Data                     map[string]any
	Imported                 bool
}

// Receiver is a webhook's receiver on loopback. It fails the test for a delivery whose signature does not verify.
type Receiver struct {
	// ID is the webhook's.
	ID string

	mu       sync.Mutex
	verifier *standardwebhooks.Webhook
	attempts []Event
	accepted []Event
}

// NewReceiver adds a webhook for some types of event, or for all. answer gives the status for an event's nth attempt.
func NewReceiver(d *Daemon, answer func(attempt int) int, types ...string) *Receiver {
	r := new(Receiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.receive(d.t, request, answer))
	}))
	d.t.Cleanup(server.Close)
	r.mu.Lock()
	defer r.mu.Unlock()
	var created struct{ ID, Secret string }
	d.Admin("POST", "/webhooks", map[string]any{"url": server.URL + "/hook", "events": types}).Want(201).Decode(&created)
	var err error
	if r.verifier, err = standardwebhooks.NewWebhook(created.Secret); err != nil {
		d.t.Fatal(err)
	}
	r.ID = created.ID
	return r
}

func (r *Receiver) receive(t testing.TB, request *http.Request, answer func(attempt int) int) (status int) {
	body, err := io.ReadAll(request.Body)
	if err != nil { // the sender was killed
		return http.StatusBadRequest
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var e Event
	if err := r.verifier.Verify(body, request.Header); err != nil || json.Unmarshal(body, &e) != nil ||
		e.ID != request.Header.Get("Webhook-Id") || request.URL.Path != "/hook" {
		t.Errorf("a delivery to %s does not verify: %v: %s", request.URL, err, body)
	}
	r.attempts = append(r.attempts, e)
	same := func(other Event) bool { return other.ID == e.ID }
	attempt := len(slices.DeleteFunc(slices.Clone(r.attempts), func(other Event) bool { return !same(other) }))
	if status = answer(attempt); status/100 == 2 && !slices.ContainsFunc(r.accepted, same) {
		r.accepted = append(r.accepted, e)
	}
	return status
}

// Accepted lists each event that the receiver has answered with 2xx, once.
func (r *Receiver) Accepted() []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.accepted)
}

// Events lists the events that a query such as "type=month.closed" finds, oldest first.
func (d *Daemon) Events(query string) []Event {
	d.t.Helper()
	var page struct{ Items []Event }
	d.Admin("GET", "/events?limit=10000&"+query, nil).Want(200).Decode(&page)
	return page.Items
}

// Mailbox is a mailpit on loopback.
type Mailbox struct {
	*Process
	// Args makes a daemon send its mail here.
	Args []string

	t         testing.TB
	smtp, api string
}

// Mail is one message in a Mailbox.
type Mail struct {
	ID, MessageID, Subject string
	To, Bcc                []struct{ Address string }
}

// NewMailbox chooses its addresses. Start runs it.
func NewMailbox(t testing.TB) *Mailbox {
	Need(t, "mailpit")
	m := &Mailbox{t: t, smtp: FreeAddress(t), api: FreeAddress(t)}
	m.Args = []string{"--smtp-url", "smtp://billing:password@" + m.smtp, "--mail-from", "Example Billing <billing@example.com>"}
	return m
}

// Start runs mailpit, which takes any password.
func (m *Mailbox) Start() {
	m.Process = Spawn(m.t, "mailpit", "--disable-version-check", "--smtp-disable-rdns", "--smtp-auth-accept-any", "--smtp-auth-allow-insecure",
		"--smtp", m.smtp, "--listen", m.api, "--database", m.t.TempDir()+"/mail.db")
	m.AwaitPort(m.smtp)
	m.AwaitPort(m.api)
}

// Mails lists the messages, newest first.
func (m *Mailbox) Mails() []Mail {
	m.t.Helper()
	var page struct{ Messages []Mail }
	Call(m.t, "GET", "http://"+m.api+"/api/v1/messages?limit=500", nil).Want(200).Decode(&page)
	return page.Messages
}

// Text is a message's body.
func (m *Mailbox) Text(mail Mail) string {
	m.t.Helper()
	var message struct{ Text string }
	Call(m.t, "GET", "http://"+m.api+"/api/v1/message/"+mail.ID, nil).Want(200).Decode(&message)
	return message.Text
}
