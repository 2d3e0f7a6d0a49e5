package redis

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/limiterd/limiterd/engine/policy"
)

func (s *server) newPrimary(node, installation string) *Primary {
	p := NewPrimary(PrimaryConfig{Address: s.address, Node: node, Installation: installation, Policies: policy.NewStore(policy.Default(), nil)})
	s.t.Cleanup(p.link.close)
	return p
}

func (s *server) newFollower(saved Edition) *Follower {
	f, err := NewFollower(FollowerConfig{Address: s.address, Policies: policy.NewStore(policy.Default(), nil), Copy: saved, Save: func(Edition) error { return nil }})
	must(s.t, err)
	s.t.Cleanup(f.link.close)
	return f
}

func publishTier(t *testing.T, p *Primary, id string) {
	t.Helper()
	_, err := p.config.Policies.Update("test", func(d *policy.Draft) error {
		_, err := d.PutTier(policy.Tier{ID: id, Name: id, RPS: new(1.0)})
		return err
	})
	must(t, err)
	must(t, p.Claim(t.Context(), "http://primary"))
}

func TestAFollowerNeverFallsBackToAnOlderPolicy(t *testing.T) {
	s := startServer(t, "redis-server")
	primary, stale, current := s.newPrimary("a", "ours"), s.newFollower(Edition{}), s.newFollower(Edition{})
	publishTier(t, primary, "first")
	must(t, stale.Sync(t.Context()))
	s.do("COPY", headKey, "replica")
	publishTier(t, primary, "second")

	for _, mishap := range []struct {
		name  string
		cause func()
	}{
		{"nothing", func() {}},
		{"a replica that was behind", func() { s.do("RENAME", "replica", headKey) }},
		{"a stale follower's refill", func() { s.do("FLUSHALL"); must(t, stale.Sync(t.Context())) }},
		{"another installation", func() { s.do("FLUSHALL"); must(t, s.newPrimary("b", "theirs").Claim(t.Context(), "")) }},
	} {
		mishap.cause()
		err := current.Sync(t.Context())
		if tiers := current.config.Policies.Current().Counts().Tiers; tiers != 2 || errors.Is(err, errForeign) != (mishap.name == "another installation") {
			t.Errorf("after %s: %d tiers, %v", mishap.name, tiers, err)
		}
	}
}

func TestAKilledPrimaryResumesAtOnceAndItsOldRunStops(t *testing.T) {
	s := startServer(t, "redis-server")
	old := s.newPrimary("a", "ours")
	must(t, old.Claim(t.Context(), ""))
	s.do("PERSIST", leaseKey) // so waiting cannot be what lets the next run in
	must(t, s.newPrimary("a", "ours").Claim(t.Context(), ""))
	s.do("PERSIST", leaseKey)
	if err := old.Run(t.Context(), func(error) {}); !errors.Is(err, ErrSecondPrimary) {
		t.Error(err)
	}
}

// listSpool is a Spool of the numbers from first up to end.
type listSpool struct{ first, end uint64 }

func (l *listSpool) Oldest(count, _ int) (batches [][]byte, last uint64, _ error) {
	for n := l.first; n < l.end && len(batches) < count; n++ {
		batches, last = append(batches, strconv.AppendUint(nil, n, 10)), n
	}
	return batches, last, nil
}

func (l *listSpool) Drop(last uint64) error {
	l.first = last + 1
	return nil
}

func TestADayOfUsageWaitsOnDiskAndSurvivesEveryLoss(t *testing.T) {
	const day = 24 * 3600 / 2
	s, spool := startServer(t, "redis-server"), &listSpool{end: day}
	follower, primary := courier{node: "n", spool: spool}, link{address: s.address}
	defer primary.close()
	for range 10 {
		must(t, follower.turn(t.Context(), s.client, "ours"))
	}
	if size, _ := s.do("MEMORY", "USAGE", parcelsKey("ours")).AsInt64(); size > 10*parcelBatches || spool.first != 0 {
		t.Fatalf("with the primary away, Redis holds %d bytes and the spool starts at %d", size, spool.first)
	}

	committed := make([]bool, day)
	for turn := 0; spool.first < day; turn++ {
		if turn%7 == 1 {
			s.do("FLUSHALL") // the parcel
		}
		err := collect(context.Background(), &primary, parcelsKey("ours"), func(batches [][]byte) error {
			if turn%7 == 2 {
				return errors.New("disk full")
			}
			for _, batch := range batches {
				n, _ := strconv.Atoi(string(batch))
				committed[n] = true
			}
			return nil
		})
		if (err != nil) != (turn%7 == 2) {
			t.Fatalf("turn %d: %v", turn, err)
		}
		if turn%7 == 4 {
			s.do("FLUSHALL") // the receipt
		}
		if turn%7 == 5 {
			follower = courier{node: "n", spool: spool} // a restart
		}
		if must(t, follower.turn(t.Context(), s.client, "ours")); slices.Contains(committed[:spool.first], false) {
			t.Fatalf("turn %d: a batch was dropped that the primary lacks", turn)
		}
	}
}
