package redis

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/storage/redis/redistest"
)

// epoch is a whole hour in 2027, so that the script meets numbers as large as real ones.
const epoch = 1_798_884_000 * limit.Second

// slack keeps keys from expiring by the server's clock, while a test moves its own.
const slack = 3600 * 1000

var must, eventually = redistest.Must, redistest.Eventually

type server struct {
	*redistest.Server
	t testing.TB
}

func startServer(t testing.TB, program string) *server {
	t.Helper()
	return &server{redistest.Start(t, program), t}
}

func (s *server) scriptRuns() int { return s.calls("evalsha") }

// calls counts the calls of a command so far.
func (s *server) calls(command string) int {
	info := s.Text("INFO", "commandstats")
	_, rest, _ := strings.Cut(info, "cmdstat_"+command+":calls=")
	text, _, _ := strings.Cut(rest, ",")
	runs, _ := strconv.Atoi(text)
	return runs
}

func (s *server) cpuSeconds() (sum float64) {
	for _, match := range regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`).FindAllStringSubmatch(s.Text("INFO", "cpu"), -1) {
		seconds, _ := strconv.ParseFloat(match[1], 64)
		sum += seconds
	}
	return sum
}

// node is Counters on a clock that the test moves.
type node struct {
	*Counters
	time atomic.Int64
}

func (s *server) newNode() *node {
	return newNode(s.t, s.URL(), counter.NewTable(10_000, counter.NewSeed()))
}

// newNode passes its time to the script, and waits long for answers, as on a busy machine it must.
func newNode(t testing.TB, url string, table *counter.Table) *node {
	t.Helper()
	address, err := Access{URL: url}.Address()
	must(t, err)
	n := new(node)
	n.time.Store(epoch)
	n.Counters = NewCounters(CountersConfig{Address: address, Timeout: time.Minute, Table: table, Now: n.time.Load, Changed: func(error) {}, Primary: true})
	n.clock = testClock{passed: true, slack: slack}
	t.Cleanup(n.link.Close)
	eventually(t, "the node to share", func() bool { return n.Sync(context.Background()) == nil })
	n.time.Add(1)
	return n
}

func (n *node) charge(cost int64, limits ...*counter.Limit) counter.Request {
	requests := []counter.Request{requestOf(1, cost, limits...)}
	n.Charge(n.time.Load(), requests)
	return requests[0]
}

func requestOf(caller uint64, cost int64, limits ...*counter.Limit) counter.Request {
	r := counter.Request{Cost: max(cost, 1), Peek: cost == 0, Group: uint16(caller), Wall: epoch}
	for _, l := range limits {
		r.Charges = append(r.Charges, counter.Charge{Key: counter.Key{Lo: caller}, Limit: l, Group: r.Group})
	}
	return r
}

func hourly(count int64) *counter.Limit {
	return counter.NewWindow("hourly", limit.Window{Count: count, Seconds: 3600})
}

func bucket(rps float64, burst, since int64) *counter.Limit {
	return counter.NewBucket("bucket", limit.Bucket{Rate: limit.RateOf(rps), Burst: burst, Since: since})
}

// evaluation is the limits of a customer with a valve and no tier.
func evaluation(threshold int64) []*counter.Limit {
	held := bucket(float64(threshold), threshold, 0)
	held.WhileTripped, held.Pinned = true, true
	return []*counter.Limit{counter.NewValve("valve", limit.Valve{Threshold: limit.RateOf(float64(threshold))}), held}
}
