package envoy

import (
	"context"
	"strings"
	"testing"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

const shopFile = `
domain: shop
descriptors:
  - {key: user, rate_limit: {name: users, unit: minute, requests_per_unit: 2}}
  - {key: route, rate_limit: {unit: month, requests_per_unit: 100}}
  - {key: trial, shadow_mode: true, rate_limit: {unit: minute, requests_per_unit: 0}}
  - {key: staff, rate_limit: {unlimited: true, replaces: [{name: users}]}}
  - {key: model, quota_mode: true, rate_limit: {unit: minute, requests_per_unit: 1}}
`

// service answers calls without a network, on a clock that the test moves. Anonymous callers get 2 an hour.
type service struct {
	t    testing.TB
	call *call
	now  time.Time
}

func newService(t testing.TB) *service {
	draft, settings := policy.Default().Edit(), *policy.DefaultSettings()
	settings.AnonymousHourly, settings.SessionCookie = new(int64(2)), "sid"
	_, err := draft.PutSettings(settings)
	domains, parseErr := descriptor.Parse([]descriptor.File{{Name: "shop.yaml", Content: []byte(shopFile)}})
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	p, _ := draft.Finish()
	s := &service{t: t, now: time.Date(2026, 2, 20, 14, 5, 45, 0, time.UTC)}
	e := engine.New(engine.Config{Policy: p, Counters: counter.NewTable(100_000, counter.NewSeed())})
	g := gateway.New(gateway.Config{Engine: e, Now: func() time.Time { return s.now }, Page: answer.DefaultPage()})
	server := &Server{config: Config{Gateway: g, Counter: e, Domains: func() *descriptor.Config { return domains }}}
	s.call = &call{server: server, decider: g.NewDecider()}
	return s
}

// descriptorOf takes entries such as "user=ann".
func descriptorOf(entries ...string) *common.RateLimitDescriptor {
	d := new(common.RateLimitDescriptor)
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "=")
		d.Entries = append(d.Entries, &common.RateLimitDescriptor_Entry{Key: key, Value: value})
	}
	return d
}

func encode(t testing.TB, request *rls.RateLimitRequest) []byte {
	content, err := proto.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (s *service) send(message []byte) (*rls.RateLimitResponse, error) {
	s.call.message = message
	if err := s.call.answer(context.Background()); err != nil {
		return nil, err
	}
	response := new(rls.RateLimitResponse)
	if err := proto.Unmarshal(s.call.response.content, response); err != nil {
		panic("the answer cannot be read: " + err.Error()) // a fuzz target may not fail through its F
	}
	return response, nil
}

func (s *service) ask(domain string, hits uint32, descriptors ...*common.RateLimitDescriptor) *rls.RateLimitResponse {
	s.t.Helper()
	response, err := s.send(encode(s.t, &rls.RateLimitRequest{Domain: domain, HitsAddend: hits, Descriptors: descriptors}))
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}
