package cli

import (
	"fmt"

	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/engine/policy"
)

type validatePolicy struct {
	File  string `arg:"" predictor:"file" help:"The policy file, or - for standard input."`
	Force bool   `help:"Accept a binding or a trusted proxy wider than /8, as serve --policy-force does."`
}

// Run applies the file to the policy of a new installation.
func (c *validatePolicy) Run(t *terminal, parent *policyCmd) error {
	content, err := t.readAll(c.File)
	if err != nil {
		return err
	}
	draft := policy.Default().Edit()
	if c.Force {
		draft.Force()
	}
	file, err := policyfile.Read(content)
	if err == nil {
		err = file.Manage(draft)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	counts := draft.Counts()
	if parent.JSON {
		return t.printJSON(counts)
	}
	t.say("%s is valid. Tiers: %d, customers: %d, bindings: %d, rules: %d.", c.File, counts.Tiers, counts.Customers, counts.Bindings, counts.Rules)
	return nil
}
