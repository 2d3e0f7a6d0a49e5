package engine

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// fixture is an engine on a clock that the test moves, with a policy that it edits in JSON.
type fixture struct {
	testing.TB
	*Engine
	table *counter.Table
	now   time.Time
}

func newFixture(t testing.TB, settings string) *fixture {
	f := &fixture{TB: t, table: counter.NewTable(1e7, counter.NewSeed()), now: time.Date(2026, 2, 20, 10, 59, 0, 0, time.UTC)}
	f.Engine = New(Config{Policy: policy.Default(), Counters: f.table})
	f.settings(settings)
	return f
}

// withCapacity starts again on an empty table of that size.
func (f *fixture) withCapacity(entries int) *fixture {
	f.table = counter.NewTable(entries, counter.NewSeed())
	f.Engine = New(Config{Policy: f.Policy(), Counters: f.table})
	return f
}

func put[T any](f *fixture, value T, text string, into func(*policy.Draft, T) (*T, error)) {
	f.Helper()
	draft := f.Policy().Edit()
	var fields policy.Fields
	err := json.Unmarshal([]byte(text), &fields)
	if err == nil {
		err = fields.Patch(&value)
	}
	if err == nil {
		_, err = into(draft, value)
	}
	if err != nil {
		f.Fatalf("%s: %v", text, err)
	}
	next, _ := draft.Finish()
	f.SetPolicy(f.now, next)
}

func (f *fixture) settings(text string) {
	put(f, *f.Policy().Settings(), text, (*policy.Draft).PutSettings)
}
func (f *fixture) tier(text string) { put(f, policy.Tier{}, text, (*policy.Draft).PutTier) }
func (f *fixture) customer(text string) {
	put(f, policy.Customer{Name: text}, text, (*policy.Draft).PutCustomer)
}
func (f *fixture) binding(text string) { put(f, policy.Binding{}, text, (*policy.Draft).PutBinding) }
func (f *fixture) token(text string)   { put(f, policy.Token{}, text, (*policy.Draft).PutToken) }
func (f *fixture) rule(text string)    { put(f, policy.Rule{}, text, (*policy.Draft).PutRule) }

// acme is a customer at 10.0.0.0/8.
func (f *fixture) acme(fields string) Request {
	f.customer(`{"id":"acme"` + fields + `}`)
	if f.Policy().Counts().Bindings == 0 {
		f.binding(`{"cidr":"10.0.0.0/8","customer":"acme"}`)
	}
	return from("10.1.2.3")
}

func (f *fixture) wait(d time.Duration) { f.now = f.now.Add(d) }

func (f *fixture) ask(r Request) Decision {
	decisions := make([]Decision, 1)
	f.Check(f.now, []Request{r}, decisions)
	return decisions[0]
}

// admits sends a request n times, and wants so many of them allowed.
func (f *fixture) admits(want, n int, r Request) (last Decision) {
	f.Helper()
	got := 0
	for range n {
		if last = f.ask(r); last.Allowed {
			got++
		}
	}
	if got != want {
		f.Errorf("%d of %d were allowed, want %d; the last: %+v", got, n, want, last)
	}
	return last
}

func (f *fixture) settles(want bool, d Decision, cost int64) {
	f.Helper()
	if settled, err := f.Settle(f.now, d.Ticket, cost); settled != want || err != nil {
		f.Errorf("settling gave %t and %v, want %t", settled, err, want)
	}
}

func (f *fixture) resets(q CounterQuery) {
	f.Helper()
	if err := f.Reset(f.now, q); err != nil {
		f.Error(err)
	}
}

func (f *fixture) shows(d Decision, name string, limit, remaining, reset int64) {
	f.Helper()
	if d.LimitName != name || d.Limit != limit || d.Remaining != remaining || d.Reset != reset {
		f.Errorf("got %s, %d of %d, reset %d; want %s, %d of %d, reset %d", d.LimitName, d.Remaining, d.Limit, d.Reset, name, remaining, limit, reset)
	}
}

func (f *fixture) is(d Decision, id string, source identity.Source) {
	f.Helper()
	if d.Identity.String() != id || d.Source != source {
		f.Errorf("the caller is %s by %s, want %s by %s", d.Identity, d.Source, id, source)
	}
}

func from(address string) Request {
	addr, _ := identity.ParseAddr(address)
	return Request{Evidence: identity.Evidence{Peer: addr}}
}

func publisher(id string) Request { return Request{Evidence: identity.Evidence{Publisher: id}} }

func (r Request) costing(cost int64) Request       { r.Cost = cost; return r }
func (r Request) peeking() Request                 { r.Peek = true; return r }
func (r Request) withCookie(value string) Request  { r.Session = value; return r }
func (r Request) withToken(token string) Request   { r.Token = token; return r }
func (r Request) forwarding(header string) Request { r.ForwardedFor = header; return r }
func (r Request) at(host string) Request           { r.Host = host; return r }
func (r Request) to(method, path string) Request   { r.Method, r.Path = method, path; return r }
func (r Request) onTier(tier string) Request       { r.Tier = tier; return r }
func (r Request) settling() Request                { r.Settle = true; return r }

func (r Request) withKey(name, value string) Request {
	r.Keys = append(slices.Clone(r.Keys), Field{Name: name, Value: value})
	return r
}

func (r Request) withHeader(name, value string) Request {
	r.Headers = append(slices.Clone(r.Headers), Field{Name: name, Value: value})
	return r
}
