// Package gateway is what every way in shares: it reads an end user's request, has the engine decide it, and reports
// the decision. The ways in are the packages below it.
package gateway

import (
	"crypto/subtle"
	"time"
	"unsafe"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Config is what a Gateway is made of. PortalURL and Observe are optional.
type Config struct {
	Engine *engine.Engine
	Now    func() time.Time
	Page   *answer.Page
	// PortalURL is where a denied caller can see its allowance.
	PortalURL string
	// Observe is told of each call to the engine, with the caller's trace headers.
	Observe func(start time.Time, decisions []engine.Decision, traceparent, tracestate []byte)
}

// Gateway is the engine as the ways in see it. It is safe for concurrent use.
type Gateway struct{ config Config }

// New makes a gateway.
func New(config Config) *Gateway { return &Gateway{config: config} }

// Now reads the gateway's clock.
func (g *Gateway) Now() time.Time { return g.config.Now() }

// Policy is the policy in force.
func (g *Gateway) Policy() *policy.Policy { return g.config.Engine.Policy() }

// RuleHeaders names the headers that the rules read. The list must not be changed.
func (g *Gateway) RuleHeaders() []string { return g.config.Engine.Headers() }

// SameToken compares what a caller sent with the check token, in a time that tells nothing of the token.
func SameToken(sent, token string) bool {
	return subtle.ConstantTimeCompare(bytesOf(sent), bytesOf(token)) == 1
}

// View is b as a string, for as long as b does not change. It lets a way in fill a request without allocating.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf is s as bytes, for a callee that only reads them.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
