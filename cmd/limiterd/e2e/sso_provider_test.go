package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/zitadel/oidc/v3/example/server/exampleop"
	opstorage "github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

const oidcClientID, oidcClientSecret, providerPassword = "limiterd", "a secret of the client", "provider password"

// provider is a real OpenID provider on loopback. Any name can sign in there, and the name says what it is told:
// "operator" is in the group ops, "viewer" and "unverified" have a listed email, and "wrong-CLAIM" gets a spoilt ID token.
type provider struct {
	*opstorage.Storage
	issuer string

	down, userInfoDown atomic.Bool
}

func startProvider(t *testing.T) *provider {
	p := &provider{Storage: opstorage.NewStorageWithClients(anyUser{}, map[string]*opstorage.Client{oidcClientID: opstorage.WebClient(oidcClientID, oidcClientSecret)})}
	server := httptest.NewUnstartedServer(nil)
	// To a browser, localhost is another site than 127.0.0.1, as a real provider is.
	p.issuer = "http://localhost:" + portOf(server.Listener.Addr().String())
	routes := exampleop.SetupServer(p.issuer, p, slog.New(slog.DiscardHandler), false)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case p.down.Load(), p.userInfoDown.Load() && strings.HasSuffix(r.URL.Path, "/userinfo"):
			http.Error(w, "down", http.StatusServiceUnavailable)
		case strings.HasSuffix(r.URL.Path, "/token"):
			answer := httptest.NewRecorder()
			routes.ServeHTTP(answer, r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(answer.Code)
			_, _ = w.Write(p.spoilIDToken(t, answer.Body.Bytes()))
		default:
			routes.ServeHTTP(w, r)
		}
	})
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func (p *provider) daemonConfig(args ...string) rig.Config {
	return rig.Config{
		Args: append([]string{
			"--oidc-issuer", p.issuer, "--oidc-client-id", oidcClientID, "--oidc-admins", "ops", "--oidc-viewers", "Viewer@example.com, unverified@example.com",
		}, args...),
		Env: []string{"LIMITERD_OIDC_CLIENT_SECRET=" + oidcClientSecret},
	}
}

// spoilIDToken signs a wrong claim with the provider's real key.
func (p *provider) spoilIDToken(t *testing.T, answer []byte) []byte {
	var tokens struct {
		ID string `json:"id_token"`
	}
	claims := jwt.MapClaims{}
	if json.Unmarshal(answer, &tokens) != nil || tokens.ID == "" {
		return answer
	}
	token, _, parseErr := jwt.NewParser().ParseUnverified(tokens.ID, claims)
	claim, spoil := strings.CutPrefix(claims["sub"].(string), "wrong-")
	if !spoil {
		return answer
	}
	if claims[claim] = "http://other.example"; claim == "exp" {
		claims[claim] = 1
	}
	key, keyErr := p.SigningKey(context.Background())
	spoilt, signErr := token.SignedString(key.Key())
	if err := errors.Join(parseErr, keyErr, signErr); err != nil {
		t.Error(err)
	}
	return bytes.ReplaceAll(answer, []byte(tokens.ID), []byte(spoilt))
}

func (p *provider) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, token, subject, origin string) error {
	if subject == "operator" || strings.HasPrefix(subject, "wrong-") {
		info.AppendClaims("groups", []string{"staff", "ops"})
	}
	return p.Storage.SetUserinfoFromToken(ctx, info, token, subject, origin)
}

func (p *provider) AuthRequestByCode(ctx context.Context, code string) (op.AuthRequest, error) {
	request, err := p.Storage.AuthRequestByCode(ctx, code)
	if err == nil && request.GetSubject() == "slow" {
		return nil, errors.New("the code has expired")
	}
	return request, err
}

func (p *provider) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	client, err := p.Storage.GetClientByClientID(ctx, id)
	return anyPortClient{client}, err
}

type anyPortClient struct{ op.Client }

func (anyPortClient) RedirectURIGlobs() []string {
	return []string{"http://127.0.0.1:*/api/v1/sso/callback"}
}
func (anyPortClient) PostLogoutRedirectURIGlobs() []string { return nil }

type anyUser struct{}

func (anyUser) GetUserByID(name string) *opstorage.User {
	return &opstorage.User{ID: name, Username: name, Password: providerPassword, Email: name + "@example.com", EmailVerified: name != "unverified"}
}
func (u anyUser) GetUserByUsername(name string) *opstorage.User { return u.GetUserByID(name) }
func (anyUser) ExampleClientID() string                         { return "service" }
