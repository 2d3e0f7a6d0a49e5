package policyfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/engine/policy"
)

// applyRules saves the rules first and orders them afterwards, since moving one rule moves others.
func (a *applier) applyRules(entries entries) error {
	var floating []string      // the rules that give no position, in the file's order
	pinned := map[int]string{} // the others, by position
	listed, err := putAll(entries, func(e entry) (string, error) {
		id := cmp.Or(e.text("id"), ruleID(e))
		existing, _ := a.Rule(id)
		_, err := put(e, baseOf(a, existing), func(r policy.Rule) (*policy.Rule, error) {
			switch _, given := e.fields["position"]; {
			case !given:
				floating = append(floating, id)
			case r.Position < 1 || r.Position > limit.MaxCount:
				return nil, policy.Invalid("position", "must be from 1 to %d", limit.MaxCount)
			case pinned[r.Position] != "" && pinned[r.Position] != id:
				return nil, policy.Invalid("position", "%d is given to rule %s too", r.Position, pinned[r.Position])
			default:
				pinned[r.Position] = id
			}
			r.ID, r.Position, r.Managed = id, 0, a.manage
			return a.PutRule(r)
		})
		return id, err
	})
	if err != nil {
		return err
	}
	if err := deleteUnlisted(a, slices.Values(a.Rules()), func(r *policy.Rule) (string, bool) { return r.ID, r.Managed }, listed, a.DeleteRule); err != nil {
		return err
	}
	return a.MoveRules(arrange(a.Rules(), floating, pinned))
}

// ruleID names a rule that has no id after what it matches, so that applying the file again finds it.
func ruleID(e entry) string {
	hash := sha256.New()
	for _, field := range []string{"host", "methods", "path", "cidrs", "identities", "shadow"} {
		hash.Write(e.fields[field])
		hash.Write([]byte{0})
	}
	// These count only when they are given, so that a rule without them keeps the id that it is stored under.
	for _, field := range []string{"headers", "callers", "tiers"} {
		if raw, given := e.fields[field]; given {
			hash.Write(append([]byte(field), raw...))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// arrange returns each rule's new position. Pinned rules get theirs. Floating ones share the places that they hold,
// in the order given. The rest stay where they are, or as near as there is room.
func arrange(current []*policy.Rule, floating []string, pinned map[int]string) map[string]int {
	positions, isFloating, isPinned := map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, id := range floating {
		isFloating[id] = true
	}
	for position, id := range pinned {
		positions[id], isPinned[id] = position, true
	}
	position := 0
	for _, r := range current {
		id := r.ID
		if isPinned[id] {
			continue
		}
		if isFloating[id] {
			id, floating = floating[0], floating[1:]
		}
		position = max(position+1, r.Position)
		for pinned[position] != "" {
			position++
		}
		positions[id] = position
	}
	return positions
}
