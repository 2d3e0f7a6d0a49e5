package cli

import (
	"context"
	"fmt"
	"strings"
)

func rules() resource {
	return newResource("/rules", "position id host methods path cidrs identities exempt cost limit.count limit.seconds shadow expires").
		withOptional("headers callers tiers limit.period limit.rps limit.burst limit.concurrent limit.unit limit.per last managed")
}

type rulesCmd struct {
	remote
	List   listRules  `cmd:"" default:"withargs" help:"List the rules, in the order in which they are tried."`
	Add    addRule    `cmd:"" aliases:"create" help:"Add a rule."`
	Set    setRule    `cmd:"" aliases:"update" help:"Change or move a rule."`
	Remove removeRule `cmd:"" aliases:"delete" help:"Remove a rule."`
}

func (rulesCmd) Help() string {
	return `Every rule that matches applies, up to one with --last.

` + limitHelp + `

Examples:

	limiterd rules add --id login --methods POST --path /login --limit 5/1m --shadow
	limiterd rules set login --no-shadow
	limiterd rules add --id health --path /health --exempt
	limiterd rules add --cidrs 192.0.2.0/24 --limit 0/1h --expires 1d --position 1
	limiterd rules add --id accounts --path /login --limit 5/1h --per key:account
	limiterd rules add --id models --path '/models/{model}' --callers publisher --limit 100/day --per caller,param:model`
}

type ruleFields struct {
	Position   *int         `json:"position,omitempty" placeholder:"N" help:"Its place in the order, from 1. A new rule goes last by default."`
	Host       *string      `json:"host,omitempty" placeholder:"NAME" help:"Match this host; * stands for any text within a label."`
	Methods    names        `json:"methods,omitzero" placeholder:"A,B" help:"Match these methods."`
	Path       *string      `json:"path,omitempty" placeholder:"PATH" help:"Match this path and those under it; * stands for any text within a segment, and {name} for a segment."`
	CIDRs      names        `json:"cidrs,omitzero" name:"cidrs" placeholder:"A,B" help:"Match these address ranges."`
	Identities names        `json:"identities,omitzero" placeholder:"A,B" help:"Match these identities."`
	Headers    headerValues `json:"headers,omitzero" name:"header" placeholder:"NAME:VALUE" help:"Match this header, or none; repeat the flag for more. * stands for any text."`
	Callers    names        `json:"callers,omitzero" placeholder:"A,B" help:"Match these kinds of caller: anonymous, publisher, customer."`
	Tiers      names        `json:"tiers,omitzero" placeholder:"A,B" help:"Match callers on these tiers."`
	Exempt     *bool        `json:"exempt,omitempty" negatable:"" help:"Lift the caller's usual limits."`
	Cost       *number      `json:"cost,omitempty" placeholder:"N" help:"What a matching request costs, or none."`
	Limit      *limitValue  `json:"limit,omitempty" placeholder:"LIMIT" help:"A further limit, such as 5/1m, or none. A count of 0 blocks."`
	Per        names        `json:"-" placeholder:"A,B" help:"What the limit counts by: caller (the default), ip, all, key:NAME, header:NAME, param:NAME."`
	Last       *bool        `json:"last,omitempty" negatable:"" help:"Apply no later rule to a request that this one matches."`
	Shadow     *bool        `json:"shadow,omitempty" negatable:"" help:"Only report what the limit would deny."`
	Expires    *expiry      `json:"expires,omitempty" placeholder:"WHEN" help:"A time, a day, a span such as 12h, or none."`
}

// AfterApply is kong's hook for parsed flags. It moves --per into the limit.
func (f *ruleFields) AfterApply() error {
	switch {
	case f.Per == nil:
		return nil
	case f.Limit == nil:
		f.Limit = &limitValue{}
	case *f.Limit == nil:
		return usageError("--per needs a limit")
	}
	(*f.Limit)["per"] = f.Per
	return nil
}

// headerValues is a flag's value: NAME:VALUE, or none. Repeating the flag adds to it.
type headerValues map[string]string

func (h *headerValues) UnmarshalText(text []byte) error {
	if *h == nil {
		*h = headerValues{}
	}
	if string(text) == none {
		return nil
	}
	name, value, ok := strings.Cut(string(text), ":")
	if _, repeated := (*h)[name]; !ok || repeated {
		return fmt.Errorf("%q must be NAME:VALUE, such as X-Plan:free, with each name given once", text)
	}
	(*h)[name] = value
	return nil
}

type listRules struct{}

func (listRules) Run(ctx context.Context, s *session) error { return s.list(ctx, rules(), filter()) }

type addRule struct {
	ID string `json:"id,omitempty" placeholder:"SLUG" help:"Its id, which denials show as rule:ID."`
	ruleFields
}

func (c *addRule) Run(ctx context.Context, s *session) error { return s.create(ctx, rules(), c) }

type setRule struct {
	ID string `arg:"" json:"-" help:"The rule's id."`
	ruleFields
}

func (c *setRule) Run(ctx context.Context, s *session) error { return s.change(ctx, rules(), c.ID, c) }

type removeRule struct {
	ID string `arg:"" help:"The rule's id."`
}

func (c *removeRule) Run(ctx context.Context, s *session) error { return s.remove(ctx, rules(), c.ID) }
