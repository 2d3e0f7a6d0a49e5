package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

func customers() resource {
	return newResource("/customers", "id name tier state valve_tripped last_monthly_p95.p95_rps").withOptional("enforce_at managed")
}

type customersCmd struct {
	remote
	List   listCustomers  `cmd:"" default:"withargs" help:"List the customers."`
	Show   showCustomer   `cmd:"" help:"Show one customer."`
	Add    addCustomer    `cmd:"" aliases:"create" help:"Add a customer, who starts in evaluation."`
	Set    setCustomer    `cmd:"" aliases:"update" help:"Change a customer."`
	Remove removeCustomer `cmd:"" aliases:"delete" help:"Remove a customer with its bindings and tokens. Its history stays, and its id cannot be used again."`
}

func (customersCmd) Help() string {
	return `Examples:

	limiterd customers add "Acme Corp" --id acme --contact ops@acme.example
	limiterd customers set acme --tier gold --state enforcement
	limiterd customers set acme --emails billing@acme.example
	limiterd customers --search acme`
}

// state is a flag's value: a customer's state, in any case.
type state string

func (s *state) UnmarshalText(text []byte) error {
	*s = state(strings.ToUpper(string(text)))
	return nil
}

type customerFields struct {
	Tier           *string `json:"tier,omitempty" placeholder:"ID" help:"Its tier; \"\" takes it away."`
	State          state   `json:"state,omitempty" help:"evaluation (measured only) or enforcement (held to its tier)."`
	EnforceAt      *expiry `json:"enforce_at,omitempty" placeholder:"WHEN" help:"When it switches to enforcement: a time, a day, a span such as 14d, or none."`
	SafetyValveRPS *number `json:"safety_valve_rps,omitempty" name:"safety-valve-rps" placeholder:"N" help:"Its own threshold for the safety valve, or none."`
	Contact        *string `json:"contact,omitempty" placeholder:"TEXT" help:"Whom to write to."`
	Emails         names   `json:"emails,omitzero" placeholder:"A,B" help:"The addresses that get mail about its events, or none."`
	Notes          *string `json:"notes,omitempty" placeholder:"TEXT" help:"Anything else."`
}

type listCustomers struct {
	Search string `placeholder:"TEXT" help:"Only those that match this text."`
}

func (c *listCustomers) Run(ctx context.Context, s *session) error {
	return s.list(ctx, customers(), filter("q", c.Search))
}

type showCustomer struct {
	ID string `arg:"" help:"The customer's id."`
}

func (c *showCustomer) Run(ctx context.Context, s *session) error {
	return s.get(ctx, customers(), c.ID)
}

type addCustomer struct {
	Name string `arg:"" json:"name" help:"The customer's name."`
	ID   string `json:"id,omitempty" placeholder:"SLUG" help:"Its id, which never changes. Made from the name by default."`
	customerFields
}

func (c *addCustomer) Run(ctx context.Context, s *session) error {
	return s.saveCustomer(ctx, http.MethodPost, customers().path, c)
}

type setCustomer struct {
	ID   string  `arg:"" json:"-" help:"The customer's id."`
	Name *string `json:"name,omitempty" placeholder:"TEXT" help:"A new name."`
	customerFields
}

func (c *setCustomer) Run(ctx context.Context, s *session) error {
	if c.Tier == nil {
		return s.change(ctx, customers(), c.ID, c)
	}
	return s.saveCustomer(ctx, http.MethodPatch, customers().at(c.ID), c)
}

// saveCustomer prints the saved customer, and says so if its tier does not yet limit it.
func (s *session) saveCustomer(ctx context.Context, method, path string, fields any) error {
	var answer json.RawMessage
	if err := s.api.Do(ctx, method, path, fields, &answer); err != nil {
		return err
	}
	var c policy.Customer
	if err := errors.Join(json.Unmarshal(answer, &c), s.printObject(answer, customers().columns)); err != nil {
		return err
	}
	if c.Tier != "" && c.State == policy.Evaluation {
		next := fmt.Sprintf("To enforce it: limiterd customers set %s --state enforcement", c.ID)
		if c.EnforceAt != nil {
			next = "Enforcement starts at " + c.EnforceAt.Format(time.RFC3339) + "."
		}
		if c.EnforceAutomatic {
			next += " auto_enforce calls that off if the tier covers the traffic."
		}
		fmt.Fprintf(s.err, "Tier %s is not yet enforced: %s is in EVALUATION, so it is measured and not held to the tier. %s\n", c.Tier, c.ID, next)
	}
	return nil
}

type removeCustomer struct {
	ID  string `arg:"" help:"The customer's id."`
	Yes bool   `short:"y" help:"Do not ask first."`
}

func (c *removeCustomer) Run(ctx context.Context, s *session) error {
	if !c.Yes {
		if err := s.confirm(ctx, "Remove "+c.ID+" with its bindings and tokens, for good?"); err != nil {
			return err
		}
	}
	return s.remove(ctx, customers(), c.ID)
}
