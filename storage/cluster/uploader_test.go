package cluster

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/storage/redis"
)

var ourPrimary = PublishedPolicy{Installation: "ours", Version: "2-RUN/1"}

func newUploader(spool Spool) *uploader {
	return &uploader{UploadConfig: UploadConfig{Node: "n", Spool: spool, BatchFormat: func(batch []byte) int {
		if string(batch) == "new" {
			return 2
		}
		return 1
	}}}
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
	s, spool := startServer(t), &listSpool{end: day}
	follower, primary := newUploader(spool), redis.NewLink(s.address)
	defer primary.Close()
	for range 10 {
		must(t, follower.send(t.Context(), s.Client, ourPrimary))
	}
	if size, _ := s.Do("MEMORY", "USAGE", uploadsKey("ours")).AsInt64(); size > 10*uploadBatches || spool.first != 0 {
		t.Fatalf("with the primary away, Redis holds %d bytes and the spool starts at %d", size, spool.first)
	}

	committed := make([]bool, day)
	for turn := 0; spool.first < day; turn++ {
		if turn%7 == 1 {
			s.Do("FLUSHALL") // the upload
		}
		err := collect(t.Context(), primary, uploadsKey("ours"), func(batch []byte) error {
			if turn%7 == 2 {
				return errors.New("disk full")
			}
			n, _ := strconv.Atoi(string(batch))
			committed[n] = true
			return nil
		})
		if (err != nil) != (turn%7 == 2) {
			t.Fatalf("turn %d: %v", turn, err)
		}
		if turn%7 == 4 {
			s.Do("FLUSHALL") // the receipt
		}
		if turn%7 == 5 {
			follower = newUploader(spool) // a restart
		}
		if must(t, follower.send(t.Context(), s.Client, ourPrimary)); slices.Contains(committed[:spool.first], false) {
			t.Fatalf("turn %d: a batch was dropped that the primary lacks", turn)
		}
	}
}

func TestUsageWaitsForAPrimaryThatCanReadIt(t *testing.T) {
	s := startServer(t)
	spool, err := openDB(t).OpenSpool()
	must(t, err)
	batches := []string{"old", "older", "new", quotaBatchPrefix}
	for _, batch := range batches {
		must(t, spool.Add(time.Now(), []byte(batch)))
	}
	follower, link := newUploader(spool), redis.NewLink(s.address)
	defer link.Close()
	s.Do("CONFIG", "SET", "maxmemory", "1") // nor does a Redis that is full hold it up
	var committed []string
	for _, primary := range []struct {
		version Version
		takes   int
	}{{"OLDRUN/1", 2}, {"spare", 2}, {"2-RUN/1", 4}} {
		for range 3 {
			must(t, follower.send(t.Context(), s.Client, PublishedPolicy{Installation: "ours", Version: primary.version}))
			must(t, collect(t.Context(), link, uploadsKey("ours"), func(batch []byte) error {
				committed = append(committed, string(batch))
				return nil
			}))
		}
		if waiting, _ := spool.Backlog(time.Now()); !slices.Equal(committed, batches[:primary.takes]) || waiting != len(batches)-primary.takes {
			t.Errorf("%s got %q, and %d wait", primary.version, committed, waiting)
		}
	}
}

func TestQuotaTotalsTakeEachBatchOnceAndFollowResets(t *testing.T) {
	db, end := openDB(t), time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	for i, step := range []struct {
		run    string
		number uint64
		use    counter.QuotaUse
		want   int64
	}{
		{"a", 1, counter.QuotaUse{Amount: -5, Since: 10}, -5},
		{"b", 1, counter.QuotaUse{Amount: 30, Since: 9}, 25},
		{"b", 1, counter.QuotaUse{Amount: 30, Since: 9}, 25},
		{"a", 2, counter.QuotaUse{Amount: 2, Since: 20, Reset: true}, 2},
		{"b", 2, counter.QuotaUse{Amount: 40, Since: 19}, 2},
		{"b", 3, counter.QuotaUse{Amount: 7, Since: 21}, 9},
	} {
		step.use.Key, step.use.End = "key", end.UnixMicro()
		_, err := db.AddQuotaUse(step.run, step.number, []counter.QuotaUse{step.use})
		must(t, errors.Join(err, db.DropQuotaTotals(end)))
		if totals, err := db.QuotaTotals(counter.QuotaTotal{}, 10); err != nil || len(totals) != 1 || totals[0].Total != step.want {
			t.Fatalf("step %d: %+v, %v", i, totals, err)
		}
	}
	must(t, db.DropQuotaTotals(end.Add(time.Second)))
	if totals, err := db.QuotaTotals(counter.QuotaTotal{}, 10); err != nil || len(totals) != 0 {
		t.Errorf("after the period: %+v, %v", totals, err)
	}
}
