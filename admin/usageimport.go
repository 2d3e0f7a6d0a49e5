package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/admin/imports/usagefile"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage/billing"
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
		if refusal, ok := errors.AsType[*billing.RowError](err); ok && refusal.Conflict {
			return nil, policy.Conflict("", "%v; add replace=true to change it", refusal)
		} else if ok {
			err = sheet.Errorf(refusal.Line, "%s", refusal.Cause)
		}
		return &reply[usageImport]{result}, err
	})
}

func (u *usageRoutes) importFile(ctx context.Context, in *usageImportRequest) (usageImport, error) {
	file, err := usagefile.Read(in.takeFile(), sheet.NewRoster(u.policy.Current().Customers()))
	if err != nil {
		return usageImport{}, err
	}
	rows := file.Rows
	first, last := rows[0].Slot, rows[0].Slot
	for i := range rows {
		first, last = min(first, rows[i].Slot), max(last, rows[i].Slot)
	}
	if err := u.flushUsage(u.now()); err != nil {
		return usageImport{}, err
	}
	tried, err := u.ledger.Import(u.now(), rows, billing.ImportOptions{DryRun: true, Replace: in.Replace})
	fmt.Fprint(in.digest, tried)
	if err = cmp.Or(err, in.confirm(ctx, in.digest)); err != nil {
		return usageImport{}, err
	}
	done, err := u.ledger.Import(u.now(), rows, billing.ImportOptions{DryRun: in.DryRun, Replace: in.Replace})
	result := usageImport{in.DryRun, len(rows), len(done.Customers), first.Time(), (last + 1).Time(), done.Added, done.Replaced, done.Unchanged}
	if err != nil || in.DryRun || done.Added+done.Replaced == 0 {
		return result, err
	}
	return result, u.audit(ctx, "import", "usage", "", nil, result)
}
