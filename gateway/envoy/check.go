package envoy

import (
	"context"
	"math"
	"strconv"

	"google.golang.org/grpc/peer"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/socket"
)

// answerCheck decides a call in the domain limiterd. No value causes an error, since Envoy would let the request through.
func (c *call) answerCheck(ctx context.Context) {
	c.readEntries()
	c.readHits()
	if !c.check.Peer.IsValid() {
		// As in forward-auth, a proxy that names no peer is itself the client.
		c.check.Peer, c.check.ForwardedFor = socket.UnixPeer(), ""
		if envoy, found := peer.FromContext(ctx); found {
			c.check.Peer = socket.Peer(envoy.Addr.String())
		}
	}
	c.writeResult(c.decider.Decide(c.server.config.Gateway.Now(), &c.check, &c.headers))
}

// readEntries merges the entries of all descriptors.
func (c *call) readEntries() {
	r := &c.check
	*r = engine.Request{Keys: r.Keys[:0]}
	c.headers.Reset()
	for _, entry := range c.request.entries {
		switch entry.Key {
		case "remote_address":
			r.Peer, _ = identity.ParseAddr(entry.Value)
		case "forwarded_for":
			r.ForwardedFor = entry.Value
		case "authorization":
			c.headers.Add(entry.Key, entry.Value)
		case "session":
			r.Session = entry.Value
		case "publisher":
			r.Publisher = entry.Value
		case "customer":
			r.Customer = entry.Value
		case "tier":
			r.Tier = entry.Value
		case "method":
			r.Method = entry.Value
		case "host":
			r.Host = entry.Value
		case "path":
			r.Path = entry.Value
		default:
			// Envoy sends a header only as an entry, so any other entry is both a key and a header.
			r.Keys = append(r.Keys, engine.Field{Name: entry.Key, Value: entry.Value})
			c.headers.Add(entry.Key, entry.Value)
		}
	}
}

// readHits takes the cost from the descriptors that have hits of their own, and otherwise from the call.
// A check cannot give anything back, so a refund only asks, as hits of 0 do.
func (c *call) readHits() {
	var hits uint64
	explicit := false
	for i := range c.request.descriptors {
		d := &c.request.descriptors[i]
		if explicit = explicit || d.hasHits || d.negative; !d.negative {
			hits = max(hits, d.hits)
		}
	}
	if !explicit {
		hits = uint64(c.request.hits)
	}
	c.check.Cost, c.check.Peek = int64(min(hits, engine.MaxCost)), explicit && hits == 0
}

func (c *call) writeResult(result *answer.Result) {
	w := &c.response
	w.setOverall(!result.Allowed)
	each := descriptorStatus{overLimit: !result.Allowed, remaining: uint32(min(result.Remaining, math.MaxUint32)), reset: result.Reset}
	for range c.request.descriptors {
		w.addStatus(&each)
	}
	for name, value := range result.LimitHeaders {
		c.text = strconv.AppendInt(c.text[:0], value, 10)
		w.addHeader(fieldResponseHeaders, name, gateway.View(c.text))
	}
	if result.Allowed {
		c.text = answer.AppendIdentity(c.text[:0], result.Identity)
		w.addHeader(fieldRequestHeaders, answer.HeaderIdentity, gateway.View(c.text))
		return
	}
	c.text = c.decider.AppendDenial(c.text[:0], result, &c.headers, func(name, value string) { w.addHeader(fieldResponseHeaders, name, value) })
	w.setBody(c.text)
}
