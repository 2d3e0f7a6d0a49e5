package cli

import "context"

type eventsCmd struct {
	remote
	capped
	Customer string `placeholder:"ID" help:"Only this customer's."`
	Type     string `placeholder:"TYPE" help:"Only this type, such as month.closed."`
}

func (eventsCmd) Help() string {
	return `--json also has each event's data.

Examples:

	limiterd events --customer acme`
}

func (c *eventsCmd) Run(ctx context.Context, s *session) error {
	return s.listFirst(ctx, newResource("/events", "time type customer id"), filter("order", "desc", "customer", c.Customer, "type", c.Type), c.Limit)
}

type mailCmd struct {
	remote
	deliveryFilter
}

func (mailCmd) Help() string {
	return `Examples:

	limiterd mail --state pending`
}

func (c *mailCmd) Run(ctx context.Context, s *session) error {
	return s.listFirst(ctx, newResource("/mail/deliveries", "queued type customer to state attempts next_attempt error"), filter("state", c.State), c.Limit)
}
