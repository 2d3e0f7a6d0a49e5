package admin

import (
	"context"
	"slices"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// BlockQuery names one caller.
type BlockQuery struct {
	Identity string `query:"identity" required:"true" maxLength:"300" doc:"Such as ip:203.0.113.7 or customer:acme"`
	IP       string `query:"ip" maxLength:"60" doc:"Where a session, a publisher or a customer calls from"`
}

// block is a rule that admits nothing, as one caller meets it.
type block struct {
	Rule       string     `json:"rule"`
	Expires    *time.Time `json:"expires" doc:"null for never"`
	RetryAfter int64      `json:"retry_after" doc:"Seconds until it expires, by the server's clock; 0 for never"`
	Removable  bool       `json:"removable" doc:"DELETE /blocks can lift it: it names this caller, and is not from the policy file"`
}

type blockState struct {
	Identity string `json:"identity" doc:"The caller that is counted: an address may stand for its subnet, or for a customer"`
	Block    *block `json:"block" doc:"What a check by that caller would meet now; null for none"`
}

type newBlock struct {
	Identity string `json:"identity" maxLength:"300" doc:"An IPv6 address stands for its subnet"`
	Seconds  int64  `json:"seconds,omitempty" minimum:"0" maximum:"3155760000" doc:"How long it lasts; with none, until it is lifted"`
}

func (s *Server) serveBlocks() {
	route(s, operation(policyReaders, "get-block", "GET /blocks", "Say whether a caller is blocked now"),
		func(_ context.Context, in *BlockQuery) (*reply[blockState], error) {
			x, err := s.explainCaller(in)
			if err != nil {
				return nil, err
			}
			return &reply[blockState]{blockState{x.Caller.String(), s.showBlock(&x)}}, nil
		})
	route(s, creating(operation(auth.Policy, "create-block", "POST /blocks", "Block a caller, with a rule before all others")), s.addBlock)
	route(s, operation(auth.Policy, "delete-block", "DELETE /blocks", "Take one caller out of the rules that block it"), s.liftBlock)
	allowNull[blockState](s, "block")
}

func (s *Server) explainCaller(in *BlockQuery) (engine.Explanation, error) {
	q, err := s.counterQuery(&CounterQuery{Identity: in.Identity, IP: in.IP})
	if err != nil {
		return engine.Explanation{}, err
	}
	return s.limits.ExplainAs(s.now(), q.Identity, engine.Request{Evidence: identity.Evidence{Peer: q.Addr, Tier: q.Tier}}), nil
}

// showBlock describes the block that lasts longest, or gives nil.
func (s *Server) showBlock(x *engine.Explanation) *block {
	if len(x.Blocks) == 0 {
		return nil
	}
	rule := x.Blocks[0]
	shown := &block{Rule: rule.ID, Expires: rule.Expires, Removable: whyNotRemovable(x) == nil}
	if rule.Expires != nil {
		shown.RetryAfter = max(int64((rule.Expires.Sub(s.now())+time.Second-1)/time.Second), 1)
	}
	return shown
}

func (s *Server) addBlock(ctx context.Context, in *struct{ Body newBlock }) (*reply[*policy.Rule], error) {
	id, err := parseCaller(s.policy.Current(), in.Body.Identity)
	if err != nil {
		return nil, policy.Invalid("identity", "%v", err)
	}
	x, err := s.explainCaller(&BlockQuery{Identity: in.Body.Identity})
	switch {
	case err != nil:
		return nil, err
	case x.Caller.Kind != id.Kind:
		return nil, conflict("%s is counted as %s, so a block on it would not hold; block that customer, or add a rule with the address in its cidrs", id, x.Caller)
	case s.policy.Current().Settings().Shadow:
		return nil, conflict("the shadow setting is on, so a block would deny nothing")
	}
	// It is not last, so that a short block does not hide a longer one behind it.
	rule := policy.Rule{Position: 1, Identities: []string{x.Caller.String()}, Limit: policy.Window(0, 0)}
	if in.Body.Seconds > 0 {
		rule.Expires = new(s.now().Add(time.Duration(in.Body.Seconds) * time.Second).Round(time.Second))
	}
	added, err := edit(ctx, s, false, func(d *policy.Draft) (*policy.Rule, error) { return d.PutRule(rule) })
	return &reply[*policy.Rule]{added}, err
}

func (s *Server) liftBlock(ctx context.Context, in *BlockQuery) (*none, error) {
	// A block that ends the matching hides any behind it, so lift until none is met.
	for {
		x, err := s.explainCaller(in)
		if err == nil {
			err = whyNotRemovable(&x)
		}
		if err != nil || len(x.Blocks) == 0 {
			return nil, err
		}
		if lifted, err := edit(ctx, s, false, func(d *policy.Draft) (*bool, error) { return leaveBlocks(d, &x) }); err != nil || !*lifted {
			return nil, err
		}
	}
}

// leaveBlocks takes a caller out of the blocks that it meets, and says whether that changed any.
func leaveBlocks(d *policy.Draft, x *engine.Explanation) (*bool, error) {
	changed := false
	for _, met := range x.Blocks {
		rule, exists := d.Rule(met.ID)
		if !exists {
			continue
		}
		after := *rule
		after.Identities = slices.DeleteFunc(slices.Clone(rule.Identities), namesPartOf(x.Caller))
		var err error
		switch len(after.Identities) {
		case len(rule.Identities):
			continue
		case 0:
			err = d.DeleteRule(rule.ID)
		default:
			_, err = d.PutRule(after)
		}
		if changed = true; err != nil {
			return nil, err
		}
	}
	return &changed, nil
}

// whyNotRemovable is nil if each block that a caller meets can be lifted for it alone.
func whyNotRemovable(x *engine.Explanation) error {
	for _, rule := range x.Blocks {
		wider := slices.ContainsFunc(rule.Identities, func(text string) bool {
			id, _ := identity.Parse(text)
			return x.Caller.Anonymous() && id.Prefix().Contains(x.Client) && !namesPartOf(x.Caller)(text)
		})
		switch {
		case wider || !slices.ContainsFunc(rule.Identities, namesPartOf(x.Caller)):
			return conflict("rule %q blocks %s together with others around it; change or delete that rule", rule.ID, x.Caller)
		case rule.Managed:
			return conflict("rule %q comes from the policy file; change it there", rule.ID)
		}
	}
	return nil
}

// namesPartOf says whether an identity of a rule is the caller, or an address inside its subnet.
func namesPartOf(caller identity.ID) func(text string) bool {
	return func(text string) bool {
		id, _ := identity.Parse(text)
		return id == caller || id.Kind == identity.KindIPv6 && id.Bits > caller.Bits && caller.Prefix().Contains(id.Prefix().Addr())
	}
}
