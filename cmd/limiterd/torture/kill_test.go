package torture

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
)

// The long test has 1,000 kills. Each victim gets only 50, so that its history stays small and within retention.
func TestKills(t *testing.T) {
	t.Parallel()
	lanes, victimsInLane, kills := sized(1, 5), sized(1, 4), sized(6, 50)
	for lane := range lanes {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			for n := range victimsInLane {
				t.Run(fmt.Sprint("victim ", n), func(t *testing.T) { killAgainAndAgain(newVictim(t, uint64(lane*victimsInLane+n)), kills) })
			}
		})
	}
}

func killAgainAndAgain(v *victim, kills int) {
	began, slow := time.Now(), v.random.IntN(kills)
	for i := range kills {
		p := plan{length: time.Duration(v.random.Int64N(int64(800 * time.Millisecond))), hurried: true, newDay: i%3 == 1, flushed: i%25 == 2}
		if long() && i == slow {
			// Only the daemon's own timers save anything in this life, which outlasts the bounds on what may be lost.
			p = plan{length: 31*time.Second + time.Duration(v.random.Int64N(int64(20*time.Second)))}
		}
		v.live(p)
	}
	v.live(plan{length: 300 * time.Millisecond, hurried: true, clean: true})
	events := v.checkEvents()
	v.t.Logf("%d kills in %v, %d of them in a snapshot that the test began; %d acknowledged writes, %d saved tickets, %d events; the oldest loss: %v",
		kills, time.Since(began).Round(time.Second), v.inSnapshot, v.writes(), v.savedTickets, events, v.worstLoss)
}

// plan is how one life of the daemon goes.
type plan struct {
	length  time.Duration
	hurried bool // snapshots follow one another, and admins write without a pause
	newDay  bool // the clock steps on a day, which gives the p95 job work
	flushed bool // the life goes on until the flush job has run
	clean   bool // it ends with SIGTERM
}

// victim is a daemon that is killed again and again, with what it should have after each start.
type victim struct {
	*clocked
	random    *rand.Rand
	metered   string
	meters    []*meter
	registers []*register
	receiver  *rig.Receiver

	settledCost  int64 // in the settling customer's samples, at the start of this life
	savedTickets int
	inSnapshot   int
	worstLoss    map[string]time.Duration
}

func newVictim(t *testing.T, seed uint64) *victim {
	// The steps of the clock take it over the end of the month.
	d := startAt(t, "2026-02-27T12:00:00Z", rig.Config{})
	v := &victim{clocked: d, random: seeded.Rand(seed, 9), worstLoss: map[string]time.Duration{}}
	v.metered, v.meters = newMeters(d.Daemon)
	v.receiver = rig.NewReceiver(d.Daemon, func(int) int { return 200 }, deliveredTypes()...)
	v.registers = newRegisters(d.Daemon, time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC))
	addSettlingCustomer(d.Daemon)
	return v
}

func (v *victim) writes() (sum int) {
	for _, r := range v.registers {
		sum += r.acknowledged
	}
	return sum
}

func (v *victim) checkRegisters() {
	// The import of usage is last, and is read first: its figures must be right from the first moment.
	for i := range v.registers {
		r := v.registers[len(v.registers)-1-i]
		stored := r.read(v.t, v.Daemon)
		if stored != r.acknowledged && stored != r.acknowledged+1 { // one was under way
			v.t.Fatalf("%s: version %d was acknowledged, and %d is stored", r.name, r.acknowledged, stored)
		}
		r.acknowledged = stored
	}
}

func (v *victim) checkMeters(l *life) {
	answered := l.answered.Load()
	for _, m := range v.meters {
		reading := m.read(v.Daemon)
		kept := reading - m.last
		m.last = reading
		if m.monthly && l.newMonth {
			if reading > answered+1 {
				v.t.Fatalf("the quota of %s starts a month at %d, after %d requests", m.caller, reading, answered)
			}
			continue
		}
		if safe := l.safe[m.kind].Load(); kept < safe || kept > answered+1 { // one was under way
			v.t.Fatalf("%s of %s: %d of %d answered requests are counted, and %d had been saved", m.kind, m.caller, kept, answered, safe)
		}
		if kept >= answered {
			continue
		}
		age := l.ended.Sub(l.answers[kept]).Round(time.Millisecond)
		v.worstLoss[m.kind] = max(v.worstLoss[m.kind], age)
		// Only the long test has lives that outlast the bounds, and it alone needs a machine that keeps up.
		if long() && age > lossBounds()[m.kind] {
			v.t.Errorf("%s of %s: a request from %v before the kill is lost", m.kind, m.caller, age)
		}
	}
}
