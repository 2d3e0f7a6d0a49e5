package accesslog

import (
	"net/netip"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine"
)

// An Entry is one request. What its format does not log is empty, or 0.
type Entry struct {
	Time time.Time // UTC
	// ZoneAssumed says that the time was logged without a zone, and that Options.Zone gave none.
	ZoneAssumed bool

	Peer               netip.Addr // the address that connected
	ForwardedFor       string
	Method, Host, Path string
	User               string
	Status             int

	// HasCacheStatus says that the format has a field for CacheStatus, which may still be empty.
	HasCacheStatus bool
	CacheStatus    string
}

// Describe sets the fields of r that a log knows.
func (e *Entry) Describe(r *engine.Request) {
	r.Peer, r.ForwardedFor, r.Method, r.Host, r.Path = e.Peer, e.ForwardedFor, e.Method, e.Host, e.Path
}

// AnsweredAtEdge says whether a cache status means that the CDN answered without waiting for the origin.
// A revalidation asks the origin, so RefreshHit and revalidated do not count.
func AnsweredAtEdge(cacheStatus string) bool {
	// Behind a shield, Fastly lists each cache that the request passed: "HIT, MISS".
	for status := range strings.SplitSeq(strings.ToLower(cacheStatus), ",") {
		status, _, _ = strings.Cut(strings.TrimSpace(status), " ") // "Hit from cloudfront"
		status, _, _ = strings.Cut(status, "-")                    // Fastly's HIT-STALE and HIT-CLUSTER
		switch status {
		case "hit", "stale", "updating", "stream_hit", "tcp_hit", "tcp_mem_hit", "tcp_ims_hit",
			"originshieldhit", "redirect", "functiongeneratedresponse", "lambdageneratedresponse":
			return true
		}
	}
	return false
}
