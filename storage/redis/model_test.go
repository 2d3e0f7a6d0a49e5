package redis

import (
	"os"
	"testing"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/enginetest"
	"github.com/limiterd/limiterd/storage/redis/redistest"
)

// promptNode shows a refund at every node at once, as the model expects, rather than within half a second.
type promptNode struct {
	*node
	all []*node
}

func (p promptNode) Settle(now int64, s *counter.Settlement) error {
	for _, n := range p.all {
		for i := range s.Charges {
			n.denials.forget(stateOf(&s.Charges[i], s.Wall))
		}
	}
	return p.node.Settle(now, s)
}

func TestNodesOnRedisEqualTheModel(t *testing.T) {
	seed, steps := uint64(15), 1500
	if os.Getenv("LIMITERD_TORTURE") == "long" {
		steps = 10_000
	}
	overEachLayout(t, func(t *testing.T, servers []*redistest.Server) {
		nodes := []*node{nodeOn(t, servers), nodeOn(t, servers)}
		enginetest.Run(t, seed, steps, enginetest.Store{
			Nodes: []counter.Counters{promptNode{nodes[0], nodes}, promptNode{nodes[1], nodes}},
			Restart: func(_ int64, i int) counter.Counters {
				nodes[i].link.Close()
				nodes[i] = newNode(t, servers[0].URL(), nodes[i].table) // which then offers all its copies
				return promptNode{nodes[i], nodes}
			},
		})
	})
}
