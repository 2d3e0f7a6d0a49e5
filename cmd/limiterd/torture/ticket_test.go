package torture

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// finalCost is what each request of the settling customer is settled at. Its check costs 1.
const finalCost = 3

func addSettlingCustomer(d *rig.Daemon) {
	d.Admin("POST", "/tiers", `{"name":"slots","limits":{"slots":{"concurrent":100000},"monthly":{"count":1000000000,"period":"month"}}}`).Want(201)
	d.Admin("POST", "/customers", `{"name":"settling","tier":"slots","state":"ENFORCEMENT"}`).Want(201)
}

// A ticket is one that the settling customer was given.
type ticket struct {
	text     string
	answered time.Time // its check or, if that came, its settle
	settling bool      // a settle was sent
	settled  bool      // and was answered
}

func settlement(ticket string) string {
	return fmt.Sprintf(`{"ticket":%q,"cost":%d}`, ticket, finalCost)
}

// takeTicket makes a check. It settles every other ticket at once, and leaves the rest for the next life.
func (l *life) takeTicket(ctx context.Context, daemon string) error {
	body, err := fetch(ctx, "POST", daemon+"/v1/check", `{"customer":"settling"}`)
	if err != nil {
		return err
	}
	var answer struct{ Ticket string }
	if err := json.Unmarshal(body, &answer); err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	taken := &ticket{text: answer.Ticket, answered: time.Now(), settling: len(l.tickets)%2 == 0}
	if l.tickets = append(l.tickets, taken); taken.settling {
		err = send(ctx, "POST", daemon+"/v1/settle", settlement(taken.text))
		taken.answered, taken.settled = time.Now(), err == nil
	}
	return err
}

// checkTickets settles what the last life left open. A ticket that had been saved counts once, and no ticket twice.
func (v *victim) checkTickets(p plan, l *life) {
	savedBefore := l.snapshotAt
	switch {
	case p.clean:
		savedBefore = time.Now()
	case p.newDay: // a day's step may count as time away, after which tickets are forgotten
		savedBefore = time.Time{}
	case !p.hurried:
		savedBefore = l.ended.Add(-lossBounds()[limitState])
	}
	// A caller sends no settle again that was answered. That would be safe only once it has been saved.
	sent := slices.DeleteFunc(slices.Clone(l.tickets), func(k *ticket) bool { return k.settled && !k.answered.Before(savedBefore) })
	for part := range slices.Chunk(sent, 1000) {
		body := `{"settles":[` + joined(len(part), ",", func(i int) string { return settlement(part[i].text) }) + `]}`
		var first, second struct{ Results []struct{ Settled *bool } }
		rig.Call(v.t, "POST", v.URL("/v1/settle/batch"), body).Want(200).Decode(&first)
		rig.Call(v.t, "POST", v.URL("/v1/settle/batch"), body).Want(200).Decode(&second)
		for i, k := range part {
			if first.Results[i].Settled == nil || *second.Results[i].Settled {
				v.t.Fatalf("after the start, the ticket %+v is refused, or counts twice", k)
			}
			if k.answered.Before(savedBefore) && k.settling == k.settled {
				if v.savedTickets++; *first.Results[i].Settled == k.settled {
					v.t.Fatalf("the ticket %+v had been saved, and a settle after the start gives %t", k, k.settled)
				}
			}
		}
	}

	total := requestsIn(samplesOf(v.Daemon, "settling"))
	added, want := total-v.settledCost, int64(finalCost*len(l.tickets))
	if v.settledCost = total; added > want+finalCost || p.clean && added < want { // one was under way
		v.t.Fatalf("%d tickets at a cost of %d added %d to the samples", len(l.tickets), finalCost, added)
	}
}
