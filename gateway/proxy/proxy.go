// Package proxy is the reverse proxy: it decides each request, and forwards those that are allowed.
package proxy

import (
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway"
)

// Config is what a Proxy is made of.
type Config struct {
	Upstream *Upstream
	Gateway  *gateway.Gateway
	Log      zerolog.Logger
}

// Proxy is an http.Handler for end users.
type Proxy struct {
	config    Config
	forwarder *Forwarder
	scratches sync.Pool
}

// New makes a proxy.
func New(config Config) *Proxy {
	return &Proxy{
		config:    config,
		forwarder: NewForwarder(config.Upstream, config.Log),
		scratches: sync.Pool{New: func() any { return config.Gateway.NewDecider() }},
	}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	now, policy := p.config.Gateway.Now(), p.config.Gateway.Policy()
	out := newPassage(w, r)
	out.trusted, out.clientIPHeader = policy.Trusts(out.peer), policy.Settings().ClientIPHeader

	s := p.scratches.Get().(*gateway.Decider)
	out.result = *s.Decide(now, &engine.Request{Evidence: identity.Evidence{Peer: out.peer}, Method: r.Method, Host: r.Host, Path: out.target}, r.Header)
	if !out.result.Allowed {
		hurry(w)
		body := s.AppendDenial(nil, &out.result, r.Header, w.Header().Set)
		out.result.SetHeaders(w.Header())
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = w.Write(body)
		p.scratches.Put(s)
		return
	}
	out.result.Identity = "" // it is part of the scratch
	p.scratches.Put(s)
	p.forwarder.forward(out)
}

// denialTimeout is how long a denied client gets to send the rest of its request, and as long again to read the answer.
const denialTimeout = 5 * time.Second

// hurry keeps a denied client from holding its connection for ever, which no limit would stop it doing again and again.
func hurry(w http.ResponseWriter) {
	control, now := http.NewResponseController(w), time.Now()
	_ = control.SetReadDeadline(now.Add(denialTimeout)) // these fail only on a connection that has gone
	_ = control.SetWriteDeadline(now.Add(2 * denialTimeout))
}
