package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	providerTimeout = 10 * time.Second
	// A provider's description is kept this long, and a failure to get it for a moment.
	discoveryLife, discoveryRetry = time.Hour, 2 * time.Second
	// maxExchanges bounds the calls to the provider, which any stranger can cause.
	maxExchanges = 16
)

// OIDCConfig sets up sign-in by OpenID Connect.
type OIDCConfig struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	GroupsClaim  string
	Roles        Roles
	Sessions     Store
	Now          func() time.Time
}

// OIDC signs people in through an OpenID provider, by the code flow with PKCE. It first calls the provider when
// someone signs in, so one that is down stops nothing else. It is safe for concurrent use.
type OIDC struct {
	*oidcSessions
	config    OIDCConfig
	client    *http.Client
	exchanges chan struct{}

	mu         sync.Mutex
	provider   *oidc.Provider
	failure    error
	discovered time.Time
}

// NewOIDC loads the sessions of earlier runs.
func NewOIDC(config OIDCConfig) (*OIDC, error) {
	sessions, err := loadOIDCSessions(config)
	return &OIDC{
		oidcSessions: sessions, config: config,
		client: &http.Client{Timeout: providerTimeout}, exchanges: make(chan struct{}, maxExchanges),
	}, err
}

// Flow is the secret of one sign-in that is under way. The browser keeps it, so strangers cost the server no memory.
type Flow string

// NewFlow starts a sign-in.
func NewFlow() Flow { return Flow(rand.Text()) }

// State is what the provider sends back with the browser.
func (f Flow) State() string    { return digestOf("state " + string(f)) }
func (f Flow) nonce() string    { return digestOf("nonce " + string(f)) }
func (f Flow) verifier() string { return digestOf("verifier " + string(f)) }

// AuthURL is where to send the browser. Its error is a *Refusal.
func (o *OIDC) AuthURL(ctx context.Context, flow Flow, redirectURL string) (string, error) {
	provider, err := o.discover(ctx)
	if err != nil {
		return "", err
	}
	return o.oauth(provider, redirectURL).AuthCodeURL(flow.State(), oidc.Nonce(flow.nonce()), oauth2.S256ChallengeOption(flow.verifier())), nil
}

// Finish takes the query with which the provider sent the browser back, and starts a session. Its error is a *Refusal.
func (o *OIDC) Finish(ctx context.Context, flow Flow, redirectURL string, query url.Values) (who Actor, secret string, err error) {
	switch {
	case flow == "" || query.Get("state") != flow.State():
		return Actor{}, "", refuse(wrongState, nil)
	case query.Has("iss") && query.Get("iss") != o.config.Issuer: // RFC 9207
		return Actor{}, "", refuse(wrongIssuer, fmt.Errorf("the answer is from %.200q", query.Get("iss")))
	case query.Has("error"):
		return Actor{}, "", refuse(providerRefused, fmt.Errorf("%.100q: %.500q", query.Get("error"), query.Get("error_description")))
	}
	select {
	case o.exchanges <- struct{}{}:
		defer func() { <-o.exchanges }()
	default:
		return Actor{}, "", refuse(providerUnavailable, errors.New("too many sign-ins are under way"))
	}
	provider, err := o.discover(ctx)
	if err != nil {
		return Actor{}, "", err
	}
	ctx = oidc.ClientContext(ctx, o.client)
	tokens, err := o.oauth(provider, redirectURL).Exchange(ctx, query.Get("code"), oauth2.VerifierOption(flow.verifier()))
	if err != nil {
		return Actor{}, "", exchangeRefusal(err)
	}
	idToken, err := o.verify(ctx, provider, tokens)
	if err != nil {
		return Actor{}, "", err
	}
	if idToken.Nonce != flow.nonce() {
		return Actor{}, "", refuse(wrongNonce, nil)
	}
	person, err := o.describe(ctx, provider, idToken, tokens)
	if err != nil {
		return Actor{}, "", err
	}
	return o.start(person)
}

func (o *OIDC) discover(ctx context.Context) (*oidc.Provider, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	life := discoveryLife
	if o.failure != nil {
		life = discoveryRetry
	}
	if o.discovered.IsZero() || o.config.Now().Sub(o.discovered) >= life {
		// The result is shared, so one browser's leaving must not spoil it.
		o.provider, o.failure = oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), o.client), o.config.Issuer)
		o.discovered = o.config.Now()
	}
	if _, mismatch := errors.AsType[*oidc.IssuerMismatchError](o.failure); mismatch {
		return nil, refuse(wrongIssuer, o.failure)
	} else if o.failure != nil {
		return nil, refuse(providerUnavailable, o.failure)
	}
	return o.provider, nil
}

func (o *OIDC) oauth(provider *oidc.Provider, redirectURL string) *oauth2.Config {
	scopes := []string{oidc.ScopeOpenID, "email", "profile"}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	// Some providers give groups only for this scope, and others refuse a scope that they do not know.
	if provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return &oauth2.Config{
		ClientID: o.config.ClientID, ClientSecret: o.config.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: redirectURL, Scopes: scopes,
	}
}

func exchangeRefusal(err error) error {
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !answered || answer.Response.StatusCode >= http.StatusInternalServerError:
		return refuse(providerUnavailable, err)
	case answer.ErrorCode == "invalid_client" || answer.ErrorCode == "unauthorized_client":
		return refuse(wrongClient, err)
	}
	return refuse(badCode, err)
}

func (o *OIDC) verify(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token) (*oidc.IDToken, error) {
	raw, _ := tokens.Extra("id_token").(string) // a missing one is malformed
	verifyWith := func(config oidc.Config) (*oidc.IDToken, error) {
		config.ClientID, config.Now = o.config.ClientID, o.config.Now
		return provider.Verifier(&config).Verify(ctx, raw)
	}
	idToken, err := verifyWith(oidc.Config{})
	if err != nil {
		// The library's errors have no types, so the cause is the one check without which the token passes.
		if _, other := verifyWith(oidc.Config{SkipIssuerCheck: true}); other == nil {
			return nil, refuse(wrongIssuer, err)
		}
		if _, other := verifyWith(oidc.Config{SkipClientIDCheck: true}); other == nil {
			return nil, refuse(wrongAudience, err)
		}
		return nil, refuse(badToken, err)
	}
	var party struct {
		Authorized string `json:"azp"`
	}
	if err := idToken.Claims(&party); err != nil || party.Authorized != "" && party.Authorized != o.config.ClientID {
		return nil, refuse(wrongAudience, fmt.Errorf("the token was issued to %.200q", party.Authorized))
	}
	return idToken, nil
}

// describe reads the ID token's claims and, if those give no role, the provider's user info, where many keep the rest.
func (o *OIDC) describe(ctx context.Context, provider *oidc.Provider, idToken *oidc.IDToken, tokens *oauth2.Token) (person, error) {
	p := person{subject: idToken.Subject}
	if err := p.read(idToken.Claims, o.config.GroupsClaim); err != nil || p.subject == "" {
		return person{}, refuse(badToken, err)
	}
	if o.config.Roles.of(o.config.Roles.matching(p)) == Admin || provider.UserInfoEndpoint() == "" {
		return p, nil
	}
	switch info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); {
	case err != nil && len(o.config.Roles.matching(p)) == 0:
		// They may well have a role, so they are not told otherwise, and their other sessions go on.
		return person{}, refuse(noUserInfo, fmt.Errorf("the ID token gives %s no role, and the user info cannot be read: %.500s", p, err.Error()))
	case err == nil && info.Subject == p.subject:
		_ = p.read(info.Claims, o.config.GroupsClaim) // UserInfo has decoded the same JSON
	}
	return p, nil
}
