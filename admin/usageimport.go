package admin

import (
	"context"
	"errors"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/admin/imports/usagefile"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

type usageImportRequest struct {
	Upload
	Replace bool `query:"replace" doc:"Also change slots that are not idle"`
}

// usageImport is what an import did, or would do.
type usageImport struct {
	DryRun    bool      `json:"dry_run"`
	Rows      int       `json:"rows"`
	Customers int       `json:"customers"`
	From      time.Time `json:"from" doc:"When the first slot starts"`
	To        time.Time `json:"to" doc:"When the last slot ends"`
	Added     int       `json:"added" doc:"Slots that were idle"`
	Replaced  int       `json:"replaced" doc:"Slots that had other counts"`
	Unchanged int       `json:"unchanged" doc:"Slots that had these counts already"`
}

func (u *usageRoutes) serveImport() {
	op := operation(auth.Usage, "import-usage", "POST /usage/import", "Set samples from a CSV file, and work out p95 again")
	uploadRoute(u.Server, op, func(ctx context.Context, in *usageImportRequest) (*reply[usageImport], error) {
		result, err := u.importFile(ctx, in)
		if refusal, ok := errors.AsType[*usage.RowError](err); ok && refusal.Conflict {
			return nil, policy.Conflict("", "%v", refusal)
		} else if ok {
			err = sheet.Errorf(refusal.Line, "%s", refusal.Cause)
		}
		return &reply[usageImport]{result}, err
	})
}

func (u *usageRoutes) importFile(ctx context.Context, in *usageImportRequest) (usageImport, error) {
	u.importing.Lock()
	defer u.importing.Unlock()
	rows, err := readUsage(in.RawBody, u.policy.Current())
	if err != nil {
		return usageImport{}, err
	}
	first, last := rows[0].Slot, rows[0].Slot
	for i := range rows {
		first, last = min(first, rows[i].Slot), max(last, rows[i].Slot)
	}
	done, err := u.ledger.Import(u.now(), rows, usage.ImportOptions{DryRun: in.DryRun, Replace: in.Replace})
	result := usageImport{in.DryRun, len(rows), done.Customers, first.Time(), (last + 1).Time(), done.Added, done.Replaced, done.Unchanged}
	if err != nil || in.DryRun || done.Added+done.Replaced == 0 {
		return result, err
	}
	return result, u.audit(ctx, "import", "usage", "", nil, result)
}

// readUsage gives at least one row.
func readUsage(file []byte, p *policy.Policy) ([]usage.Row, error) {
	written, err := usagefile.Read(file)
	if err != nil {
		return nil, err
	}
	roster, ids := sheet.NewRoster(p.Customers()), map[string]string{}
	rows := make([]usage.Row, len(written))
	for i, w := range written {
		id := ids[w.Customer]
		if id == "" {
			if id, err = roster.Find(w.Line, w.Customer); err != nil {
				return nil, err
			}
			if ids[w.Customer] = id; id == "" {
				return nil, sheet.Errorf(w.Line, "there is no customer %s; create it first", sheet.Quote(w.Customer))
			}
		}
		slot := usage.SlotOf(w.Time)
		if !slot.Time().Equal(w.Time) {
			return nil, sheet.Errorf(w.Line, "the time %s is not the start of a 5-minute slot; add the counts up into slots that start at :00, :05, :10 and so on",
				w.Time.Format(time.RFC3339Nano))
		}
		rows[i] = usage.Row{Line: w.Line, Customer: id, Sample: usage.Sample{Slot: slot, Requests: w.Requests, Denied: w.Denied, PeakRPS: w.PeakRPS}}
	}
	return rows, nil
}
