package envoy

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

const (
	// maxHits is far above any limit, and far below what a count can hold.
	maxHits = 1 << 40
	// maxWindowSeconds is a year, the longest unit.
	maxWindowSeconds = 365 * 24 * 3600
)

// match is what applies to one descriptor of a call.
type match struct {
	limit          descriptor.Limit
	unitMultiplier uint32
	key            string
	// counted is false if no limit applies, if it is unlimited, or if another replaces it.
	counted bool
}

// answerFromFiles decides a call as envoyproxy/ratelimit would.
func (c *call) answerFromFiles() error {
	if err := c.matchDescriptors(); err != nil {
		return err
	}
	c.dropReplaced()
	now := c.server.config.Gateway.Now()
	c.listWindows(now.Unix())
	if len(c.windows) > 0 {
		c.server.config.Counter.CountFixed(now, c.windows)
	}
	c.writeStatuses(now.Unix())
	return nil
}

func (c *call) matchDescriptors() error {
	c.keys, c.matches = c.keys[:0], slices.Grow(c.matches[:0], len(c.request.descriptors))[:len(c.request.descriptors)]
	clear(c.matches)
	domain := c.server.config.Domains().Domain(c.request.domain)
	if domain == nil {
		c.server.unknownDomain.Add(1)
		return nil
	}
	for i := range c.matches {
		m, d, start := &c.matches[i], &c.request.descriptors[i], len(c.keys)
		limit := &descriptor.Limit{LimitName: domain.OverrideName, RequestsPerUnit: d.requestsPerUnit, Unit: d.unit}
		if d.hasLimit {
			c.keys, m.unitMultiplier = domain.AppendKey(c.keys, c.request.entriesOf(d)), d.unitMultiplier
		} else if c.keys, limit = domain.Match(c.keys, c.request.entriesOf(d)); limit == nil {
			continue
		}
		m.limit, m.key, m.counted = *limit, gateway.View(c.keys[start:]), !limit.Unlimited
		if m.counted && (m.seconds() == 0 || m.seconds() > maxWindowSeconds) {
			return fmt.Errorf("the limit of descriptor %d needs a unit, and a window of at most a year", i+1)
		}
	}
	return nil
}

func (m *match) seconds() int64 {
	return descriptor.Seconds(m.limit.Unit) * int64(max(m.unitMultiplier, 1))
}

// countSeconds is the length under which the current window is counted. envoyproxy/ratelimit names a count by the
// descriptor and the window's start, so windows of several units that start together share the count of the longest.
func countSeconds(window, now int64) int64 {
	start, longest := now-now%window, window
	for unit := range rls.RateLimitResponse_RateLimit_WEEK + 1 {
		if seconds := descriptor.Seconds(unit); seconds > longest && start%seconds == 0 {
			longest = seconds
		}
	}
	return longest
}

// dropReplaced leaves out each limit that another of the call names in replaces, even one that is replaced itself.
func (c *call) dropReplaced() {
	for i := range c.matches {
		for _, name := range c.matches[i].limit.Replaces {
			for j := range c.matches {
				c.matches[j].counted = c.matches[j].counted && c.matches[j].limit.Name != name
			}
		}
	}
}

func (c *call) listWindows(now int64) {
	c.windows = c.windows[:0]
	allShadow := c.server.config.Gateway.Policy().Settings().Shadow
	for i := range c.matches {
		m, d := &c.matches[i], &c.request.descriptors[i]
		if !m.counted {
			continue
		}
		hits := int64(max(c.request.hits, 1))
		if d.hasHits {
			hits = int64(min(d.hits, maxHits))
		}
		if d.negative {
			hits = -hits
		}
		c.windows = append(c.windows, engine.FixedWindow{
			Key: m.key, Name: m.limit.LimitName, Seconds: countSeconds(m.seconds(), now),
			Limit: int64(m.limit.RequestsPerUnit), Hits: hits, Shadow: m.limit.Shadow || allShadow, Addr: addressIn(c.request.entriesOf(d)),
		})
	}
}

// addressIn finds the address that a breach is filed under, if a descriptor has one.
func addressIn(entries []descriptor.Entry) (addr netip.Addr) {
	for _, entry := range entries {
		if entry.Key == "remote_address" {
			addr, _ = identity.ParseAddr(entry.Value)
		}
	}
	return addr
}

// writeStatuses denies the call if any ordinary limit is exceeded, or every limit that is in quota_mode.
func (c *call) writeStatuses(now int64) {
	var exceeded, quotas, exceededQuotas int
	windows := c.windows
	for i := range c.matches {
		m := &c.matches[i]
		var s descriptorStatus
		if m.limit.Unlimited {
			s.remaining = math.MaxUint32
		}
		if m.counted {
			w := &windows[0]
			windows = windows[1:]
			s = descriptorStatus{
				overLimit: w.Count > w.Limit && !w.Shadow, remaining: uint32(max(w.Limit-w.Count, 0)), reset: m.seconds() - now%m.seconds(),
				unit: m.limit.Unit, unitMultiplier: m.unitMultiplier, requestsPerUnit: m.limit.RequestsPerUnit, name: m.limit.Name,
			}
			if m.limit.Quota {
				quotas++
			}
		}
		if s.overLimit && m.limit.Quota {
			exceededQuotas++
		} else if s.overLimit {
			exceeded++
		}
		c.response.addStatus(&s)
	}
	c.response.setOverall(exceeded > 0 || quotas > 0 && exceededQuotas == quotas)
}
