package policyfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

// applyRules saves the rules first and orders them afterwards, since moving one rule moves others.
func applyRules(d *policy.Draft, entries []entry, prune bool) error {
	var floating []string      // the rules that give no position, in the file's order
	pinned := map[int]string{} // the others, by position
	listed, err := putAll(entries, func(e entry) (string, error) {
		id := cmp.Or(e.text("id"), ruleID(e))
		existing, _ := d.Rule(id)
		_, err := put(e, existing, func(r policy.Rule) (*policy.Rule, error) {
			switch _, given := e.fields["position"]; {
			case !given:
				floating = append(floating, id)
			case r.Position < 1:
				return nil, policy.Invalid("position", "must be 1 or more")
			case pinned[r.Position] != "" && pinned[r.Position] != id:
				return nil, policy.Invalid("position", "%d is given to rule %s too", r.Position, pinned[r.Position])
			default:
				pinned[r.Position] = id
			}
			r.ID, r.Position = id, 0
			return d.PutRule(r)
		})
		return id, err
	})
	if err != nil {
		return err
	}
	if prune {
		if err := deleteUnlisted(slices.Values(d.Rules()), func(r *policy.Rule) string { return r.ID }, listed, d.DeleteRule); err != nil {
			return err
		}
	}
	return reorder(d, arrange(d.Rules(), floating, pinned), listed)
}

// ruleID names a rule that has no id after what it matches, so that applying the file again finds it.
func ruleID(e entry) string {
	hash := sha256.New()
	for _, field := range []string{"host", "methods", "path", "cidrs", "identities", "shadow"} {
		hash.Write(e.fields[field])
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// arrange returns the rules in their new order. Pinned rules get their positions. Floating ones share the
// places that they hold, in the order given. The rest stay where they are, or as near as there is room.
func arrange(current []*policy.Rule, floating []string, pinned map[int]string) []policy.Rule {
	byID, isFloating, isPinned := map[string]*policy.Rule{}, map[string]bool{}, map[string]bool{}
	for _, r := range current {
		byID[r.ID] = r
	}
	for _, id := range floating {
		isFloating[id] = true
	}
	var arranged []policy.Rule
	place := func(id string, position int) {
		arranged = append(arranged, *byID[id])
		arranged[len(arranged)-1].Position = position
	}
	for position, id := range pinned {
		isPinned[id] = true
		place(id, position)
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
		place(id, position)
	}
	slices.SortFunc(arranged, func(a, b policy.Rule) int { return cmp.Compare(a.Position, b.Position) })
	return arranged
}

// reorder takes the rules out from the last and puts them back from the first, so that none shifts another.
// The draft records only the net change.
func reorder(d *policy.Draft, arranged []policy.Rule, lines map[string]int) error {
	current, settled := d.Rules(), 0
	for settled < len(current) && current[settled].ID == arranged[settled].ID && current[settled].Position == arranged[settled].Position {
		settled++
	}
	for _, r := range slices.Backward(current[settled:]) {
		if err := d.DeleteRule(r.ID); err != nil {
			return err
		}
	}
	for _, r := range arranged[settled:] {
		if _, err := d.PutRule(r); err != nil {
			return sheet.OnLine(lines[r.ID], err)
		}
	}
	return nil
}
