package portal

import (
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/gateway/answer"
)

const (
	callsPerSecond = 5
	callBurst      = 150
	// downloadCost is the calls that a CSV file counts as, since it has no pages.
	downloadCost = 5
	maxCallers   = 100_000
)

// throttle limits the portal's callers, in a table of its own: reading the portal uses none of a caller's allowance.
// A bearer is counted apart from its address, so that a flood from a shared address cannot lock a customer out.
type throttle struct {
	calls, files *counter.Limit
	table        *counter.Table
	now          func() time.Time
	start        time.Time
}

func newThrottle(now func() time.Time) *throttle {
	bucket := limit.Bucket{Rate: limit.RateOf(callsPerSecond), Burst: callBurst}
	return &throttle{
		calls: counter.NewBucket("portal calls", bucket), files: counter.NewBucket("portal files", bucket),
		table: counter.NewTable(maxCallers, counter.NewSeed()), now: now, start: now(),
	}
}

// chargeCall counts a call of the API against a customer or publisher, or else against the site of its address.
func (t *throttle) chargeCall(w http.ResponseWriter, id identity.ID, addr netip.Addr, isDownload bool) error {
	if id.Kind != identity.KindCustomer && id.Kind != identity.KindPublisher {
		id = identity.SiteOf(addr)
	}
	if isDownload {
		return t.charge(w, t.calls, id, downloadCost)
	}
	return t.charge(w, t.calls, id, 1)
}

func (t *throttle) chargeFile(w http.ResponseWriter, addr netip.Addr) error {
	return t.charge(w, t.files, identity.SiteOf(addr), 1)
}

func (t *throttle) charge(w http.ResponseWriter, l *counter.Limit, id identity.ID, cost int64) error {
	hi, lo, _ := id.Digest()
	requests := []counter.Request{{Charges: []counter.Charge{{Key: counter.Key{Hi: hi, Lo: lo, Tag: uint16(id.Kind) << 8}, Limit: l}}, Cost: cost}}
	t.table.Charge(t.start.UnixMicro()+t.now().Sub(t.start).Microseconds(), requests)
	if requests[0].Allowed {
		return nil
	}
	wait := requests[0].Charges[0].WaitSeconds()
	w.Header().Set("Retry-After", strconv.FormatInt(wait, 10))
	return answer.NewProblem(http.StatusTooManyRequests, fmt.Sprintf("too many requests to the portal; try again in %d s", wait))
}
