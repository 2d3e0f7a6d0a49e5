package link

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// Store makes links durable.
type Store interface {
	Load() ([][]byte, error)
	// Save writes a record, or deletes it if it is nil, together with the audit entries.
	Save(key string, record []byte, audit ...policy.AuditEntry) error
	Delete(keys []string) error
}

// Config is what a Registry is made of.
type Config struct {
	Store  Store
	Policy func() *policy.Policy
	Now    func() time.Time
	// PortalURL is empty if there is no portal.
	PortalURL string
}

// Registry holds the links. It is safe for concurrent use. Its errors about input are those of package policy.
type Registry struct {
	config Config

	// writing is held through a change, so that readers, who take only mu, never wait for the disk.
	writing    sync.Mutex
	mu         sync.RWMutex
	byDigest   map[string]*record
	byCustomer map[string]map[string]*record // and then by id
}

// Load reads the links from the store.
func Load(config Config) (*Registry, error) {
	stored, err := config.Store.Load()
	if err != nil {
		return nil, err
	}
	g := &Registry{config: config, byDigest: map[string]*record{}, byCustomer: map[string]map[string]*record{}}
	for _, data := range stored {
		r := new(record)
		if err := json.Unmarshal(data, r); err != nil {
			return nil, fmt.Errorf("cannot read the record of a portal link: %w", err)
		}
		g.remember(r)
	}
	return g, nil
}

// PortalURL is where the links lead, or "".
func (g *Registry) PortalURL() string { return g.config.PortalURL }

// Open returns the customer whose portal a secret opens.
func (g *Registry) Open(secret string) (customer string, ok bool) {
	digest := digestOf(secret)
	g.mu.RLock()
	r := g.byDigest[digest]
	g.mu.RUnlock()
	if r == nil || !r.works(g.config.Now()) || !g.config.Policy().HasCustomer(r.Customer) {
		return "", false
	}
	return r.Customer, true
}

// List returns the links of a customer that still work, oldest first.
func (g *Registry) List(customer string) (links []Link, err error) {
	if !g.config.Policy().HasCustomer(customer) {
		return nil, &policy.NotFoundError{Kind: policy.KindCustomer, ID: customer}
	}
	now := g.config.Now()
	g.mu.RLock()
	defer g.mu.RUnlock()
	for _, r := range g.byCustomer[customer] {
		if r.works(now) {
			links = append(links, r.Link)
		}
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return links, nil
}

// Create makes a link, which lasts 30 days if expires is nil.
func (g *Registry) Create(actor, customer, note string, expires *time.Time) (Issued, error) {
	g.writing.Lock()
	defer g.writing.Unlock()
	existing, err := g.List(customer)
	if err != nil {
		return Issued{}, err
	}
	if len(slices.DeleteFunc(existing, func(l Link) bool { return l.Event != "" })) >= maxPerCustomer {
		return Issued{}, policy.Conflict("", "this customer has %d links already; revoke some, or make them expire sooner", maxPerCustomer)
	}
	l, secret := g.newLink(strings.ToLower(rand.Text()[:12]), customer), SecretPrefix+strings.ToLower(rand.Text())
	if l.Note = strings.TrimSpace(note); expires != nil {
		l.Expires = expires.UTC()
	}
	if err := l.check(); err != nil {
		return Issued{}, err
	}
	if err := g.save(&record{Link: l, Digest: digestOf(secret)}, g.audit(actor, "create", l.ID, nil, l)); err != nil {
		return Issued{}, err
	}
	return Issued{l, g.urlOf(secret), secret}, nil
}

// Revoke ends a link at once.
func (g *Registry) Revoke(actor, customer, id string) error {
	g.writing.Lock()
	defer g.writing.Unlock()
	r := g.byCustomer[customer][id]
	if r == nil || !r.works(g.config.Now()) {
		return &policy.NotFoundError{Kind: Kind, ID: id}
	}
	entry := g.audit(actor, "delete", id, r.Link, nil)
	if r.Event != "" {
		return g.save(&record{Link: r.Link, Digest: r.Digest, Revoked: true}, entry)
	}
	if err := g.config.Store.Save(id, nil, entry); err != nil {
		return err
	}
	g.forget(r)
	return nil
}

// Sweep deletes the links that have expired, and those of deleted customers.
func (g *Registry) Sweep(now time.Time) error {
	g.writing.Lock()
	defer g.writing.Unlock()
	p := g.config.Policy()
	var ids []string
	var records []*record
	for _, r := range g.byDigest {
		if !r.needed(now) || !p.HasCustomer(r.Customer) {
			ids, records = append(ids, r.ID), append(records, r)
		}
	}
	if ids == nil {
		return nil
	}
	if err := g.config.Store.Delete(ids); err != nil {
		return err
	}
	g.forget(records...)
	return nil
}

func (g *Registry) newLink(id, customer string) Link {
	now := g.config.Now().UTC().Truncate(time.Second)
	return Link{ID: id, Customer: customer, Created: now, Expires: now.Add(usualLife)}
}

// urlOf puts the secret in the fragment, which a browser sends to no server and so to no log.
func (g *Registry) urlOf(secret string) string {
	if g.config.PortalURL == "" {
		return ""
	}
	return strings.TrimSuffix(g.config.PortalURL, "/") + "/#" + secret
}

func (g *Registry) audit(actor, action, id string, before, after any) policy.AuditEntry {
	return policy.AuditEntry{Time: g.config.Now(), Actor: actor, Action: action, Kind: Kind, Object: id, Count: 1, Before: before, After: after}
}

func (g *Registry) save(r *record, audit ...policy.AuditEntry) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := g.config.Store.Save(r.ID, data, audit...); err != nil {
		return err
	}
	g.remember(r)
	return nil
}

func (g *Registry) remember(r *record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.byCustomer[r.Customer][r.ID]; old != nil {
		delete(g.byDigest, old.Digest)
	}
	if g.byCustomer[r.Customer] == nil {
		g.byCustomer[r.Customer] = map[string]*record{}
	}
	g.byDigest[r.Digest], g.byCustomer[r.Customer][r.ID] = r, r
}

func (g *Registry) forget(records ...*record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range records {
		delete(g.byDigest, r.Digest)
		if delete(g.byCustomer[r.Customer], r.ID); len(g.byCustomer[r.Customer]) == 0 {
			delete(g.byCustomer, r.Customer)
		}
	}
}
