package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/addresses"
)

// upload is the arguments of every command that sends a file.
type upload struct {
	File   string `arg:"" predictor:"file" help:"The file, or - for standard input."`
	DryRun bool   `help:"Show what would change, and change nothing."`
}

// send posts the file and has show describe the answer, unless JSON is wanted.
func send[Answer any](ctx context.Context, s *session, u upload, path string, query url.Values, show func(Answer) error) error {
	file, err := s.open(u.File)
	if err != nil {
		return err
	}
	defer file.Close()
	return sendContent(ctx, s, u, file, path, query, show)
}

func sendContent[Answer any](ctx context.Context, s *session, u upload, content io.Reader, path string, query url.Values, show func(Answer) error) error {
	query.Set("dry_run", strconv.FormatBool(u.DryRun))
	var raw json.RawMessage
	if err := s.api.Do(ctx, http.MethodPost, path+"?"+query.Encode(), content, &raw); err != nil {
		return err
	}
	if s.json {
		return s.printJSON(raw)
	}
	var answer Answer
	if err := json.Unmarshal(raw, &answer); err != nil {
		return fmt.Errorf("read the daemon's answer: %w", err)
	}
	if err := show(answer); err != nil {
		return err
	}
	if u.DryRun {
		s.say("This was a dry run: nothing has changed.")
	}
	return nil
}

// sayEach prints a line for each item of a sample, and says how many it lacks.
func sayEach[T any](s *session, sample []T, total int, line func(T) string) {
	for _, item := range sample {
		s.say("%s", line(item))
	}
	if total > len(sample) {
		s.say("  and %d more", total-len(sample))
	}
}

func sayTitles(s *session, titles []addresses.Title) {
	for _, title := range titles {
		s.say("line %d was taken for a title: %s", title.Line, title.Text)
	}
}

type importBindings struct {
	upload
	Customer string `placeholder:"ID" help:"Give every range to this customer. Without it, a column of the file names the customers."`
	Replace  bool   `help:"Also remove the bindings of those customers that the file lacks."`
	Service  string `placeholder:"NAME" help:"Take only this service of a provider's JSON."`
	Force    bool   `help:"Accept a range wider than /8, or /16 in IPv6."`
}

func (importBindings) Help() string {
	return `The file is a list of addresses, CIDRs or ranges, a spreadsheet's CSV, or a cloud provider's JSON.
It is imported whole or not at all, and a repeat adds nothing.

Examples:

	limiterd bindings import ranges.txt --customer acme --dry-run
	limiterd bindings import customers.csv
	limiterd bindings import meta.json --customer github --service hooks --replace`
}

func (c *importBindings) Run(ctx context.Context, s *session) error {
	query := filter("customer", c.Customer, "service", c.Service, "replace", strconv.FormatBool(c.Replace), "force", strconv.FormatBool(c.Force))
	return send(ctx, s, c.upload, "/bindings/import", query, func(r addresses.BindingsReport) error {
		sayEach(s, r.NewCustomers, r.CustomersCreated, func(c addresses.CreatedCustomer) string {
			return fmt.Sprintf("+ customer %s (%s)", c.ID, c.Name)
		})
		sayEach(s, r.AddedBindings, r.Added, func(b addresses.ImportedBinding) string {
			return strings.TrimSpace(fmt.Sprintf("+ %s  %s  %s", b.CIDR, b.Customer, b.Note))
		})
		sayEach(s, r.RemovedBindings, r.Removed, func(b addresses.RemovedBinding) string {
			return fmt.Sprintf("- %s  %s", b.CIDR, b.Customer)
		})
		sayEach(s, r.NestedBindings, r.Nested, func(b addresses.NestedBinding) string {
			return fmt.Sprintf("line %d: %s takes addresses from %s of customer %s (%s)", b.Line, b.CIDR, b.InsideCIDR, b.InsideCustomer, b.InsideName)
		})
		sayTitles(s, r.Titles)
		s.say("%d added, %d removed, %d unchanged; duplicates: %d, new customers: %d", r.Added, r.Removed, r.Unchanged, r.Duplicates, r.CustomersCreated)
		return nil
	})
}

type importProxies struct {
	upload
	Replace bool   `help:"Also remove the public ranges that the file lacks. Loopback and private ones stay."`
	Service string `placeholder:"NAME" help:"Take only this service of a provider's JSON."`
	Force   bool   `help:"Accept a range wider than /8."`
}

func (importProxies) Help() string {
	return `Examples:

	limiterd settings import-proxies cloudflare.json --replace
	limiterd settings import-proxies ip-ranges.json --service CLOUDFRONT_ORIGIN_FACING --dry-run`
}

func (c *importProxies) Run(ctx context.Context, s *session) error {
	query := filter("service", c.Service, "replace", strconv.FormatBool(c.Replace), "force", strconv.FormatBool(c.Force))
	return send(ctx, s, c.upload, "/settings/trusted_proxies/import", query, func(r addresses.ProxiesReport) error {
		sayEach(s, r.AddedCIDRs, r.Added, func(cidr string) string { return "+ " + cidr })
		sayEach(s, r.RemovedCIDRs, r.Removed, func(cidr string) string { return "- " + cidr })
		sayTitles(s, r.Titles)
		s.say("%d added, %d removed, %d unchanged", r.Added, r.Removed, r.Unchanged)
		return nil
	})
}

type importUsage struct {
	upload
	Replace bool `help:"Overwrite slots that have other counts already."`
}

func (importUsage) Help() string {
	return `The file is CSV with the columns customer, time and requests, and optionally denied. Each row is five minutes.
It is imported whole or not at all, and a repeat changes nothing.

Examples:

	limiterd usage import history.csv --dry-run
	limiterd usage import corrections.csv --replace`
}

func (c *importUsage) Run(ctx context.Context, s *session) error {
	return send(ctx, s, c.upload, "/usage/import", filter("replace", strconv.FormatBool(c.Replace)), func(answer json.RawMessage) error {
		fields, err := decodeRecord(answer)
		if err != nil {
			return err
		}
		delete(fields, "dry_run")
		return s.table(fields.fields(nil))
	})
}
