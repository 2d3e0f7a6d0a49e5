package cli

import "context"

type usageCmd struct {
	remote
	Show      showUsage     `cmd:"" default:"withargs" help:"Show a customer's 5-minute samples, without the idle ones."`
	Breakdown showBreakdown `cmd:"" help:"Show which binding, token or log each day's requests came from."`
	Import    importUsage   `cmd:"" help:"Import history from CSV or a workbook."`
	Ingest    ingestLogs    `cmd:"" help:"Add a CDN's access logs to customers' samples."`
	Ingests   listIngests   `cmd:"" help:"List the ingests, newest first."`
	Undo      undoIngest    `cmd:"" help:"Take an ingest's requests off the samples again."`
}

func (usageCmd) Help() string {
	return `Examples:

	limiterd usage acme
	limiterd usage breakdown acme --from 7d
	limiterd usage import history.csv --dry-run
	limiterd usage acme --from 2026-02-01 --to 2026-03-01 --json`
}

type showUsage struct {
	Customer string   `arg:"" help:"The customer's id."`
	From     pastTime `placeholder:"WHEN" help:"A time, a UTC day, or a span back from now such as 6h. The last day by default."`
	To       pastTime `placeholder:"WHEN" help:"The end, which is not included."`
}

func (c *showUsage) Run(ctx context.Context, s *session) error {
	samples := newResource(customers().at(c.Customer)+"/usage", "time requests denied peak_rps")
	return s.list(ctx, samples, filter("from", string(c.From), "to", string(c.To)))
}

type showBreakdown struct {
	Customer string   `arg:"" help:"The customer's id."`
	From     pastTime `placeholder:"WHEN" help:"A UTC day, or a span back from now such as 7d. The last 30 days by default."`
	To       pastTime `placeholder:"WHEN" help:"The end, which is not included."`
}

func (c *showBreakdown) Run(ctx context.Context, s *session) error {
	origins := newResource(customers().at(c.Customer)+"/breakdown", "day kind id label requests denied")
	return s.list(ctx, origins, filter("from", string(c.From), "to", string(c.To)))
}
