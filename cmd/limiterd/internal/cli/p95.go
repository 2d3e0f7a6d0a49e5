package cli

import "context"

const p95Columns = "period p95_rps p95_offered_rps requests denied slots slots_down tier state final revision"

type p95Cmd struct {
	remote
	Customer  string `arg:"" help:"The customer's id."`
	Daily     bool   `xor:"daily" help:"Show days instead of months."`
	From      string `xor:"from" placeholder:"PERIOD" help:"The first month (2026-02) or day (2026-02-20)."`
	To        string `xor:"to" placeholder:"PERIOD" help:"The end, which is not included."`
	Revisions string `xor:"daily,from,to" placeholder:"PERIOD" help:"Show every revision of this month or day, with its cause. Give all for every month, and every day that was revised."`
}

func (p95Cmd) Help() string {
	return `P95_RPS ranks what was served, and is what a customer pays for. P95_OFFERED_RPS counts denied requests too.

Examples:

	limiterd p95 acme
	limiterd p95 acme --daily --from 2026-02-01
	limiterd p95 acme --revisions 2026-02`
}

func (c *p95Cmd) Run(ctx context.Context, s *session) error {
	path := customers().at(c.Customer) + "/p95/"
	span := filter("from", c.From, "to", c.To)
	revisions := newResource(path+"revisions", "period revision time cause p95_rps p95_offered_rps requests denied reason")
	switch {
	case c.Revisions == "all":
		return s.list(ctx, revisions, filter())
	case c.Revisions != "":
		return s.list(ctx, revisions, filter("period", c.Revisions))
	case c.Daily:
		return s.list(ctx, newResource(path+"daily", p95Columns), span)
	}
	return s.list(ctx, newResource(path+"monthly", p95Columns).withOptional("partial price currency"), span)
}

type reportCmd struct {
	remote
	Period string `arg:"" optional:"" help:"A month, such as 2026-02. By default, the last that has ended."`
}

func (reportCmd) Help() string {
	return `COVERING_TIER is the lowest tier that covered P95_OFFERED_RPS. PRICE is that of the customer's own tier.

Examples:

	limiterd report 2026-02
	limiterd api GET '/reports/monthly?period=2026-02&format=csv&bom=true' > february.csv`
}

func (c *reportCmd) Run(ctx context.Context, s *session) error {
	rows := newResource("/reports/monthly", "customer "+p95Columns).withOptional("partial covering_tier price currency contact deleted")
	return s.list(ctx, rows, filter("period", c.Period))
}
