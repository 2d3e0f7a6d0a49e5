package billing

import (
	"cmp"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
)

// Ingest is one access log that was added to customers' samples. Its fields are stored under these names.
type Ingest struct {
	ID     uint64    `json:"id"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Source string    `json:"source"`
	File   string    `json:"file"`
	Reason string    `json:"reason"`
	All    bool      `json:"all"`

	// These are totals of its parts. From and To are zero if it added no request.
	Lines    int64     `json:"lines"`
	Requests int64     `json:"requests"`
	Denied   int64     `json:"denied"`
	From     time.Time `json:"from"` // when its first slot starts
	To       time.Time `json:"to"`   // when its last slot ends
}

// IngestPart is some lines of an ingest. A large log comes in several parts, so that memory is bounded.
type IngestPart struct {
	Head  [16]byte // what IngestMarks finds the log by; the same for all its parts
	Mark  []byte   // says how far the log has been read with this part, in a form that only its reader knows
	Lines int64
	Rows  []Row // each slot of a customer at most once; their peaks are ignored
}

// AddIngestPart adds a part's rows to their slots, closes their periods again, and replaces the ingest's mark, all
// in one transaction: so after a kill, the mark says exactly which lines were counted. An ingest with no ID is new, and
// gets one. A refusal is a *RowError.
func (l *Ledger) AddIngestPart(now time.Time, ingest *Ingest, part IngestPart) ([]FigureChange, error) {
	rows, err := l.arrange(now, part.Rows)
	if err != nil {
		return nil, err
	}
	var record ingestRecord
	changes, err := l.editHistory(now, Ingested, ingest.Reason, func(e *historyEdit) (err error) {
		if record, err = e.openIngest(ingest, part.Head); err != nil {
			return err
		}
		record.Lines += part.Lines
		return cmp.Or(e.addIngested(&record.Ingest, rows), e.saveIngest(&record, part.Mark))
	})
	if err == nil {
		*ingest = record.Ingest
	}
	return changes, err
}

// PreviewIngest returns the final figures that adding some rows would change. It sorts rows in place.
func (l *Ledger) PreviewIngest(now time.Time, rows []Row) ([]FigureChange, error) {
	arranged, err := l.arrange(now, rows)
	if err != nil {
		return nil, err
	}
	return l.editHistory(now, Ingested, "", func(e *historyEdit) error { return cmp.Or(e.addIngested(&Ingest{}, arranged), errPreview) })
}

func (e *historyEdit) addIngested(ingest *Ingest, rows rowsByCustomer) error {
	return e.editCustomers(rows.customers(), func(s *billingState) error {
		return rows.eachDay(s, func(day usage.Day, rows []Row) error {
			var added []usage.Sample
			for _, row := range rows {
				if row.Requests > 0 {
					added = append(added, usage.Sample{Slot: row.Slot, Requests: row.Requests, Denied: row.Denied})
				}
			}
			if len(added) == 0 {
				return nil
			}
			total := totalOf(day, usage.OriginIngest, ingest.Source, added)
			ingest.add(total, added[0].Slot.Time(), (added[len(added)-1].Slot + 1).Time())
			return cmp.Or(
				e.addToArchive(s, counted, day, added),
				e.addOrigins(s.customer, day, []usage.OriginCount{total}, counted),
				e.editIngested(ingest.ID, s.customer, day, func(earlier []usage.Sample) []usage.Sample {
					return usage.Combine(slices.Concat(earlier, added))
				}),
			)
		})
	})
}

func (i *Ingest) add(total usage.OriginCount, from, to time.Time) {
	i.Requests += total.Requests
	i.Denied += total.Denied
	if i.From.IsZero() || from.Before(i.From) {
		i.From = from
	}
	if to.After(i.To) {
		i.To = to
	}
}
