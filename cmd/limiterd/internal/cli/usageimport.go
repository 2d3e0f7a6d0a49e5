package cli

import (
	"context"
	"encoding/json"
	"strconv"
)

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
