package policy

import "strings"

// UpgradeRule returns a rule of format 1 as a rule of format 2 that makes the same decisions. It must not be given a
// rule of format 2.
func UpgradeRule(old *Rule) *Rule {
	r := *old
	// In format 1, matching ended at the first rule that was not a shadow. On a shadow, last changes no decision, but
	// it keeps a rule with no other effect valid.
	r.Last = !r.Shadow || !r.hasEffect()
	// These characters stood for themselves.
	r.Path = strings.NewReplacer("*", "%2A", "{", "%7B", "}", "%7D").Replace(r.Path)
	r.fillDefaults()
	return &r
}

// The records of format 1 lack the newer fields. fillDefaults gives them the values that a Put would.

func (t *Tier) fillDefaults() {
	if t.Unit == "" {
		t.Unit = UnitCost
	}
	if t.Limits == nil {
		t.Limits = map[string]*Limit{}
	}
}

func (c *Customer) fillDefaults() {
	if c.Emails == nil {
		c.Emails = []string{}
	}
}

func (r *Rule) fillDefaults() {
	if r.Tiers == nil {
		r.Tiers = []string{}
	}
	if r.Callers == nil {
		r.Callers = []string{}
	}
	if r.Headers == nil {
		r.Headers = map[string]string{}
	}
}
