package cli

import "context"

type identitiesCmd struct {
	remote
	capped
	Hour     pastTime `xor:"address" placeholder:"WHEN" help:"A time in the hour to show, or a span back from now such as 3h. This hour by default."`
	Identity string   `xor:"what" placeholder:"IDENTITY" help:"Only this caller: without --hour, all its hours, oldest first."`
	Group    string   `xor:"what" placeholder:"network" help:"Rank anonymous traffic by /24 and /48, over the last day or from --from."`
	Address  string   `xor:"what,address,from,to" placeholder:"IP" help:"Show the callers at this address, with their denials."`
	From     pastTime `xor:"from" placeholder:"WHEN" help:"With --identity or --group: a time, a UTC day, or a span back from now such as 7d."`
	To       pastTime `xor:"to" placeholder:"WHEN" help:"The end, which is not included."`
}

func (identitiesCmd) Help() string {
	return `Examples:

	limiterd identities --limit 10
	limiterd identities --hour 2026-02-20T14:00:00Z --identity ip:203.0.113.7
	limiterd identities --group network --from 7d
	limiterd identities --address 203.0.113.7`
}

func (c *identitiesCmd) Run(ctx context.Context, s *session) error {
	list := newResource("/identities", "identity source hour requests denied")
	switch {
	case c.Address != "":
		list = newResource("/callers", "identity source denials last_denied last_seen")
	case c.Group != "":
		list = newResource("/identities", "network addresses requests denied").withOptional("customer")
	}
	query := filter("hour", string(c.Hour), "identity", c.Identity, "group", c.Group, "address", c.Address, "from", string(c.From), "to", string(c.To))
	return s.listFirst(ctx, list, query, c.Limit)
}

type breachesCmd struct {
	remote
	capped
	Identity  string   `placeholder:"IDENTITY" help:"Only this caller's."`
	Address   string   `placeholder:"IP" help:"Only those of the callers at this address."`
	LimitName string   `placeholder:"NAME" help:"Only this limit's, such as rule:login."`
	From      pastTime `placeholder:"WHEN" help:"A time, a UTC day, or a span back from now such as 6h."`
	To        pastTime `placeholder:"WHEN" help:"The end, which is not included."`
}

func (breachesCmd) Help() string {
	return `Examples:

	limiterd breaches --from 1h
	limiterd breaches --address 203.0.113.7
	limiterd breaches --identity customer:acme --limit 0`
}

func (c *breachesCmd) Run(ctx context.Context, s *session) error {
	breaches := newResource("/breaches", "timestamp identity source limit_name count shadow")
	query := filter("order", "desc", "identity", c.Identity, "address", c.Address, "limit_name", c.LimitName, "from", string(c.From), "to", string(c.To))
	return s.listFirst(ctx, breaches, query, c.Limit)
}

type auditCmd struct {
	remote
	capped
}

func (auditCmd) Help() string {
	return `--json also has each object as it was before and after.

Examples:

	limiterd audit --limit 10`
}

func (c *auditCmd) Run(ctx context.Context, s *session) error {
	return s.listFirst(ctx, newResource("/audit", "time actor action kind object count"), filter("order", "desc"), c.Limit)
}
