package redis

import (
	"cmp"
	"slices"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// A script reaches only one slot of a Cluster. A request whose limits lie in several is charged in each, and if any
// part denies it, the others give back what they took. So it is never over-admitted. For the length of a round trip,
// what it took may deny another request.

// splitRequest is a request and its parts.
type splitRequest struct {
	whole *counter.Request
	parts []*operation
}

// byGroup divides charges by their group, keeping their order. The first group is the given one, even if it is empty.
func byGroup(first uint16, charges []counter.Charge) (groups []uint16, parts [][]counter.Charge) {
	groups, parts = []uint16{first}, [][]counter.Charge{nil}
	for _, c := range charges {
		i := slices.Index(groups, c.Group)
		if i < 0 {
			i, groups, parts = len(groups), append(groups, c.Group), append(parts, nil)
		}
		parts[i] = append(parts[i], c)
	}
	return groups, parts
}

// gather copies the results of a part's charges back to where they came from.
func gather(whole, part []counter.Charge, group uint16) {
	for i := range whole {
		if whole[i].Group == group {
			whole[i], part = part[0], part[1:]
		}
	}
}

func hasSlots(charges []counter.Charge) bool {
	return slices.ContainsFunc(charges, func(c counter.Charge) bool { return c.Limit.Kind == counter.Concurrency })
}

func split(r *counter.Request) splitRequest {
	split := splitRequest{whole: r}
	groups, parts := byGroup(r.Group, r.Charges)
	for i, charges := range parts {
		part := *r
		if part.Group, part.Charges = groups[i], charges; i > 0 && !hasSlots(charges) {
			part.Ticket = counter.Ticket{}
		}
		if len(charges) > 0 || hasTicket(&part) {
			split.parts = append(split.parts, &operation{request: &part})
		}
	}
	return split
}

// alignWaits counts the waits of windows from one moment. The parts ran a moment apart, which would otherwise break
// the tie between two windows that free up together.
func alignWaits(charges []counter.Charge) {
	var first int64
	for i := range charges {
		if c := &charges[i]; c.Limit.Kind == counter.Window && !c.Dormant && c.Wait > limit.Second && c.Wait != limit.Never {
			if first = cmp.Or(first, c.At); max(c.At-first, first-c.At) < limit.Second {
				c.Wait += c.At - first
			}
		}
	}
}

// join gives the whole its results, unless a part failed. It adds to a list what must be given back.
func (s splitRequest) join(giveBack []*operation) (_ []*operation, failed bool) {
	r := s.whole
	r.Allowed = true
	for _, o := range s.parts {
		r.Allowed, failed = r.Allowed && o.err == nil && o.request.Allowed, failed || o.err != nil
		gather(r.Charges, o.request.Charges, o.request.Group)
	}
	alignWaits(r.Charges)
	for _, o := range s.parts {
		if part := o.request; !r.Allowed && !r.Peek && o.err == nil && part.Allowed {
			taken := slices.DeleteFunc(part.Charges, func(c counter.Charge) bool { return c.Dormant || !c.Spends() })
			giveBack = append(giveBack, &operation{action: actionEnd, givesBack: r.Cost, settlement: &counter.Settlement{
				Ticket: part.Ticket, Charges: taken, Wall: r.Wall, WallNow: r.Wall, Group: part.Group,
			}})
		}
	}
	return giveBack, failed
}
