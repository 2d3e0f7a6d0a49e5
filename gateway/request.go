package gateway

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// CostFault is what is wrong with a cost that is out of range, or is no whole number.
const CostFault = "must be a whole number from 0 to 1000000000"

// ReadCheck fills in a request from a check, or says which field is wrong. The request shares the check's strings, and
// may have Headers and Keys already. RawHeaders is for the caller to give to a Decider.
func ReadCheck(r *engine.Request, c *answer.Check, p *policy.Policy) *answer.Problem {
	r.ForwardedFor, r.Customer, r.Publisher, r.Tier, r.Token, r.Session = c.ForwardedFor, c.Customer, c.Publisher, c.Tier, c.Token, c.Session
	r.Method, r.Host, r.Path, r.CanSettle, r.Settle = c.Method, c.Host, c.Path, true, c.Settle
	if c.Cost != nil {
		r.Cost, r.Peek = max(*c.Cost, 1), *c.Cost == 0
	}
	isAddress := true
	if c.IP != "" {
		r.Peer, isAddress = identity.ParseAddr(c.IP)
	}
	switch {
	case !isAddress:
		return answer.FieldProblem("ip", fmt.Sprintf("%q is not an IP address", Clip(c.IP)))
	case c.Publisher != "" && (len(c.Publisher) > identity.MaxPublisherBytes || !utf8.ValidString(c.Publisher)):
		return answer.FieldProblem("publisher", fmt.Sprintf("must be UTF-8, and at most %d bytes", identity.MaxPublisherBytes))
	case c.Customer != "" && !p.HasCustomer(c.Customer):
		return answer.FieldProblem("customer", fmt.Sprintf("there is no customer with the id %q", Clip(c.Customer)))
	case c.Tier != "" && !p.HasTier(c.Tier):
		return answer.FieldProblem("tier", fmt.Sprintf("there is no tier with the id %q", Clip(c.Tier)))
	case c.Cost != nil && (*c.Cost < 0 || *c.Cost > answer.MaxCost):
		return answer.FieldProblem("cost", CostFault)
	case len(c.Headers)+len(c.Keys)+len(r.Headers)+len(r.Keys) == 0:
		return nil
	}
	if problem := readEntries("headers", &r.Headers, c.Headers); problem != nil {
		return problem
	}
	return readEntries("keys", &r.Keys, c.Keys)
}

func readEntries(field string, entries *[]engine.Field, more map[string]string) *answer.Problem {
	if len(*entries)+len(more) > answer.MaxEntries {
		return answer.FieldProblem(field, fmt.Sprintf("may have at most %d entries", answer.MaxEntries))
	}
	if len(more) > 0 {
		for _, name := range slices.Sorted(maps.Keys(more)) {
			*entries = append(*entries, engine.Field{Name: name, Value: more[name]})
		}
	}
	for _, entry := range *entries {
		if max(len(entry.Name), len(entry.Value)) > answer.MaxEntryBytes {
			return answer.FieldProblem(field+"."+Clip(entry.Name), fmt.Sprintf("a name or value may have at most %d bytes", answer.MaxEntryBytes))
		}
	}
	*entries = slices.DeleteFunc(*entries, func(entry engine.Field) bool { return entry.Value == "" })
	return nil
}

// Clip keeps what an error repeats of the input short.
func Clip(text string) string {
	if len(text) > 64 {
		return text[:64] + "…"
	}
	return text
}
