package engine

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/rules"
)

// per says who shares one count of a rule's limit.
type per struct {
	parts                   []policy.PerPart
	all, onlyCaller, onlyIP bool
	byCaller, byIP          bool // alone or with other parts
}

func newPer(parts []policy.PerPart) per {
	has := func(kind policy.PerKind) bool {
		return slices.ContainsFunc(parts, func(part policy.PerPart) bool { return part.Kind == kind })
	}
	p := per{parts: parts, all: has(policy.PerAll), byCaller: has(policy.PerCaller), byIP: has(policy.PerIP)}
	p.onlyCaller, p.onlyIP = p.byCaller && len(parts) == 1, p.byIP && len(parts) == 1
	return p
}

// readValues puts in w.values the request's text for each part of a rule's per, and says whether it has them all.
// The caller and the address need no text.
func (p *compiledPolicy) readValues(index int, r *Request, w *workspace) bool {
	w.values = w.values[:0]
	for _, part := range p.rules[index].per.parts {
		var value string
		switch part.Kind {
		case policy.PerKey:
			if i := slices.IndexFunc(r.Keys, func(key Field) bool { return key.Name == part.Name }); i >= 0 {
				value = r.Keys[i].Value
			}
		case policy.PerHeader:
			value, _ = rules.HeaderValue(r.Headers, part.Name)
		case policy.PerParam:
			value, _ = w.matcher.Param(p.index, index, part.Name)
		default:
		}
		if value == "" && part.Name != "" || part.Kind == policy.PerIP && !w.caller.Addr.IsValid() {
			return false
		}
		w.values = append(w.values, value)
	}
	return true
}

// readLastHeaders replaces each header among the values with its last value, and says whether that changed any.
func (p *per) readLastHeaders(headers []Field, values []string) (changed bool) {
	for i, part := range p.parts {
		if part.Kind != policy.PerHeader {
			continue
		}
		for _, header := range slices.Backward(headers) {
			if strings.EqualFold(header.Name, part.Name) {
				last := strings.TrimSpace(header.Value)
				values[i], changed = last, changed || last != values[i]
				break
			}
		}
	}
	return changed
}

// chargeValues charges a rule's limit to w.values. Where that counts by caller or address, the ceiling is charged to
// the same values with the site in their place.
func (p *compiledPolicy) chargeValues(rule *compiledRule, w *workspace) {
	addr := w.caller.Addr
	var address, site owner
	if rule.per.byIP {
		address = ownerOf(new(identity.Address(addr, p.policy.IPv6Prefix())))
	}
	under := rule.per.byCaller && w.underCeiling || rule.per.byIP && (w.preflight || addr.Is6())
	if under {
		site = siteOwner(addr)
	}
	own := address
	if !rule.per.onlyIP {
		own = w.ownerOfValues(&rule.per, w.owner, address)
		if caller := w.owner; under {
			if w.caller.ID.Anonymous() {
				caller = site
			}
			site = w.ownerOfValues(&rule.per, caller, site).asCeiling()
		}
	}
	w.chargeUnderCeiling(rule, rule.evictable, own, site, under)
}

// ownerOfValues hashes w.values with their parts' names. That text is part of the stored format.
func (w *workspace) ownerOfValues(p *per, caller, address owner) owner {
	w.text = w.text[:0]
	for i, part := range p.parts {
		switch part.Kind {
		case policy.PerCaller:
			w.text = appendKey(w.text, caller.key)
		case policy.PerIP:
			w.text = appendKey(w.text, address.key)
		default:
			w.text = appendText(appendText(w.text, part.Name), w.values[i])
		}
	}
	return keyedOwner(w.text)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
