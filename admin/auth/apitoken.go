package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/limiterd/limiterd/engine/policy"
)

// APITokenKind names API tokens in the audit log and in errors.
const APITokenKind policy.Kind = "api_token"

const (
	apiTokenPrefix  = "lmk_"
	maxAPITokens    = 1000
	maxAPITokenName = 100 // characters
	// lastUsedPeriod is how often the times of last use are stored, so that a request does not wait for the disk.
	lastUsedPeriod = time.Minute
)

// APIToken lets a program use some of the admin API. It is shown without its secret.
type APIToken struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Scopes   []string   `json:"scopes" nullable:"false" enum:"read,customers,policy,usage"`
	Created  time.Time  `json:"created"`
	Expires  *time.Time `json:"expires" doc:"null for never"`
	LastUsed *time.Time `json:"last_used" doc:"null if it has not been used"`
}

type apiTokenRecord struct {
	APIToken
	Digest string `json:"sha256"`
}

// liveAPIToken is a stored record, and any use since it was stored.
type liveAPIToken struct {
	stored apiTokenRecord
	used   atomic.Int64 // Unix seconds; 0 if not since the start
	saved  int64        // the value of used that is on disk; APITokens.writing guards it
}

func (t *liveAPIToken) record() apiTokenRecord {
	record := t.stored
	if used := t.used.Load(); used != 0 {
		record.LastUsed = new(time.Unix(used, 0).UTC())
	}
	return record
}

// APITokens holds the API tokens. It is safe for concurrent use. Its errors about input are those of package policy.
type APITokens struct {
	store Store
	now   func() time.Time

	writing  sync.Mutex
	byDigest atomic.Pointer[map[string]*liveAPIToken] // replaced whole by each change
}

// LoadAPITokens reads the tokens from store.
func LoadAPITokens(store Store, now func() time.Time) (*APITokens, error) {
	records, err := loadJSON[apiTokenRecord](store, "an API token")
	if err != nil {
		return nil, err
	}
	byDigest := map[string]*liveAPIToken{}
	for _, record := range records {
		byDigest[record.Digest] = &liveAPIToken{stored: *record}
	}
	t := &APITokens{store: store, now: now}
	t.byDigest.Store(&byDigest)
	return t, nil
}

// ErrUnknownToken is the error for a secret that is no API token's, or a revoked one's.
var ErrUnknownToken = errors.New("the token is not the admin token or an API token; it may have been revoked")

// Actor returns who a secret stands for, and notes the use.
func (t *APITokens) Actor(secret string) (Actor, error) {
	token, now := (*t.byDigest.Load())[digestOf(secret)], t.now()
	if token == nil {
		return Actor{}, ErrUnknownToken
	}
	if expires := token.stored.Expires; expires != nil && !now.Before(*expires) {
		return Actor{}, fmt.Errorf("the API token %q expired at %s", token.stored.Name, expires.Format(time.RFC3339))
	}
	token.used.Store(now.Unix())
	// No admin's name has a colon.
	return Actor{Name: "token:" + token.stored.Name, Method: ByAPIToken, granted: SignedIn | permissionOfScopes(token.stored.Scopes)}, nil
}

// List returns the tokens by name.
func (t *APITokens) List() (list []APIToken) {
	for _, token := range *t.byDigest.Load() {
		list = append(list, token.record().APIToken)
	}
	slices.SortFunc(list, func(a, b APIToken) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// Create makes a token, and returns it with its secret.
func (t *APITokens) Create(actor, name string, scopes []string, expires *time.Time) (APIToken, string, error) {
	now, secret := t.now(), apiTokenPrefix+strings.ToLower(rand.Text())
	token := APIToken{
		ID: strings.ToLower(rand.Text()[:12]), Name: strings.TrimSpace(name), Scopes: permissionOfScopes(scopes).scopes(),
		Created: now.UTC().Truncate(time.Second),
	}
	if expires != nil {
		token.Expires = new(expires.UTC())
	}
	if err := checkAPIToken(token, scopes, now); err != nil {
		return APIToken{}, "", err
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	existing := t.List()
	if slices.ContainsFunc(existing, func(other APIToken) bool { return strings.EqualFold(other.Name, token.Name) }) {
		return APIToken{}, "", policy.Conflict("name", "an API token named %q already exists, and the audit log goes by the name", token.Name)
	}
	if len(existing) >= maxAPITokens {
		return APIToken{}, "", policy.Conflict("", "there are %d API tokens already; revoke one first", maxAPITokens)
	}
	record := apiTokenRecord{token, digestOf(secret)}
	if err := saveJSON(t.store, token.ID, record, auditEntry(now, actor, "create", APITokenKind, token.ID, nil, token)); err != nil {
		return APIToken{}, "", err
	}
	next := maps.Clone(*t.byDigest.Load())
	next[record.Digest] = &liveAPIToken{stored: record}
	t.byDigest.Store(&next)
	return token, secret, nil
}

func checkAPIToken(token APIToken, scopes []string, now time.Time) error {
	unknown := func(scope string) bool { return !slices.Contains(scopeNames, scope) }
	switch {
	case token.Name == "" || utf8.RuneCountInString(token.Name) > maxAPITokenName || strings.ContainsFunc(token.Name, unicode.IsControl):
		return policy.Invalid("name", "must be 1 to %d characters, on one line", maxAPITokenName)
	case len(scopes) == 0 || slices.ContainsFunc(scopes, unknown):
		return policy.Invalid("scopes", "must be one or more of %s", strings.Join(scopeNames, ", "))
	case token.Expires != nil && !now.Before(*token.Expires):
		return policy.Invalid("expires", "is in the past, so the token would never work")
	case token.Expires != nil && token.Expires.Year() > 9999:
		return policy.Invalid("expires", "must be before the year 10000")
	}
	return nil
}

// Revoke deletes the token with that id.
func (t *APITokens) Revoke(actor, id string) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	next := maps.Clone(*t.byDigest.Load())
	for digest, token := range next {
		if token.stored.ID != id {
			continue
		}
		if err := t.store.Save(id, nil, auditEntry(t.now(), actor, "delete", APITokenKind, id, token.record().APIToken, nil)); err != nil {
			return err
		}
		delete(next, digest)
		t.byDigest.Store(&next)
		return nil
	}
	return &policy.NotFoundError{Kind: APITokenKind, ID: id}
}

// Run stores the times of last use, now and then and when ctx ends. It reports how each round went.
func (t *APITokens) Run(ctx context.Context, report func(error)) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(lastUsedPeriod):
		}
		report(t.saveLastUsed())
	}
}

func (t *APITokens) saveLastUsed() error {
	t.writing.Lock()
	defer t.writing.Unlock()
	for _, token := range *t.byDigest.Load() {
		if used := token.used.Load(); used != token.saved {
			if err := saveJSON(t.store, token.stored.ID, token.record()); err != nil {
				return err
			}
			token.saved = used
		}
	}
	return nil
}
