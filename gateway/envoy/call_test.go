package envoy

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type descriptors = []*common.RateLimitDescriptor

func withHits(d *common.RateLimitDescriptor, hits int64) *common.RateLimitDescriptor {
	d.HitsAddend, d.IsNegativeHits = wrapperspb.UInt64(uint64(max(hits, -hits))), hits < 0
	return d
}

func withLimit(d *common.RateLimitDescriptor, limit *common.RateLimitDescriptor_RateLimitOverride) *common.RateLimitDescriptor {
	d.Limit = limit
	return d
}

func summary(response *rls.RateLimitResponse) string {
	text := response.OverallCode.String()
	for _, s := range response.Statuses {
		if text += fmt.Sprintf("; %v %d", s.Code, s.LimitRemaining); s.CurrentLimit != nil {
			text += fmt.Sprintf(" of %d/%v%s %v", s.CurrentLimit.RequestsPerUnit, s.CurrentLimit.Unit, s.CurrentLimit.Name, s.DurationUntilReset.AsDuration())
		}
	}
	return text
}

func TestCallsAgainstConfigFiles(t *testing.T) {
	s, of := newService(t), descriptorOf
	perSecond := &common.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 5, Unit: 1}
	twoHours := &common.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 7, Unit: 3, UnitMultiplier: wrapperspb.UInt32(2)}
	for _, step := range []struct {
		name string
		wait time.Duration
		hits uint32
		call descriptors
		want string
	}{
		{"no hits means one", 0, 0, descriptors{of("user=ann")}, "OK; OK 1 of 2/MINUTEusers 15s"},
		{"a descriptor's 0 only asks", 0, 5, descriptors{withHits(of("user=ann"), 0)}, "OK; OK 1 of 2/MINUTEusers 15s"},
		{"a denial counts everywhere", 0, 3, descriptors{of("user=ann"), of("route=/"), of("other=x")},
			"OVER_LIMIT; OVER_LIMIT 0 of 2/MINUTEusers 15s; OK 97 of 100/MONTH 369h54m15s; OK 0"},
		{"a refund of less than the excess", 0, 0, descriptors{withHits(of("user=ann"), -1)}, "OVER_LIMIT; OVER_LIMIT 0 of 2/MINUTEusers 15s"},
		{"a refund stops at 0", 0, 0, descriptors{withHits(of("route=/"), -50)}, "OK; OK 100 of 100/MONTH 369h54m15s"},
		{"a replaced limit", 0, 0, descriptors{of("user=ann"), of("staff=1")}, "OK; OK 0; OK 4294967295"},
		{"the last second", 14 * time.Second, 0, descriptors{of("user=ann")}, "OVER_LIMIT; OVER_LIMIT 0 of 2/MINUTEusers 1s"},
		{"the next window, twice", time.Second, 0, descriptors{of("user=ann"), of("user=ann")}, "OK; OK 1 of 2/MINUTEusers 1m0s; OK 0 of 2/MINUTEusers 1m0s"},
		{"shadow mode", 0, 0, descriptors{of("trial=x")}, "OK; OK 0 of 0/MINUTE 1m0s"},
		{"one quota is left", 0, 0, descriptors{withHits(of("model=a"), 2), of("model=b")}, "OK; OVER_LIMIT 0 of 1/MINUTE 1m0s; OK 0 of 1/MINUTE 1m0s"},
		{"no quota is left", 0, 0, descriptors{of("model=a"), of("model=b")}, "OVER_LIMIT; OVER_LIMIT 0 of 1/MINUTE 1m0s; OVER_LIMIT 0 of 1/MINUTE 1m0s"},
		{"a limit of its own", 0, 0, descriptors{withLimit(of("other=x"), twoHours)}, "OK; OK 6 of 7/HOUR 1h54m0s"},
		{"a second that starts with the minute", 0, 0, descriptors{withLimit(of("user=ann"), perSecond)}, "OK; OK 2 of 5/SECOND 1s"},
		{"vast hits", 0, 0, descriptors{withHits(of("user=bo"), 1<<63-1)}, "OVER_LIMIT; OVER_LIMIT 0 of 2/MINUTEusers 1m0s"},
		{"the next second", time.Second, 0, descriptors{withLimit(of("user=ann"), perSecond)}, "OK; OK 4 of 5/SECOND 1s"},
	} {
		s.now = s.now.Add(step.wait)
		if got := summary(s.ask("shop", step.hits, step.call...)); got != step.want {
			t.Errorf("%s: got %s, want %s", step.name, got, step.want)
		}
	}
	if got := summary(s.ask("unknown", 0, withLimit(of("user=ann"), twoHours))); got != "OK; OK 0" || s.call.server.UnknownDomain() != 1 {
		t.Errorf("an unknown domain: %s", got)
	}
}

func TestAMalformedCallChargesNothing(t *testing.T) {
	s, ann := newService(t), descriptorOf("user=ann")
	good := encode(t, &rls.RateLimitRequest{Domain: "shop", Descriptors: descriptors{ann, ann}})
	noUnit := withLimit(descriptorOf("a=b"), new(common.RateLimitDescriptor_RateLimitOverride))
	many := descriptorOf(slices.Repeat([]string{"a=b"}, maxEntries)...)
	for want, message := range map[string][]byte{
		"no domain":              encode(t, &rls.RateLimitRequest{Descriptors: descriptors{ann}}),
		"no descriptors":         encode(t, &rls.RateLimitRequest{Domain: "shop"}),
		"descriptor 2 needs":     encode(t, &rls.RateLimitRequest{Domain: "shop", Descriptors: descriptors{ann, noUnit}}),
		"at most 8192 entries":   encode(t, &rls.RateLimitRequest{Domain: "shop", Descriptors: descriptors{ann, many}}),
		"at most 1024":           bytes.Repeat(good, 513),
		"not a RateLimitRequest": good[:len(good)-1],
	} {
		if _, err := s.send(message); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := s.ask("shop", 0, ann).Statuses[0].LimitRemaining; got != 1 {
		t.Errorf("%d remain, want 1", got)
	}
}

func TestNoValueOfAnEndUsersLetsItThrough(t *testing.T) {
	s, user := newService(t), descriptorOf("remote_address=203.0.113.7")
	s.ask("limiterd", 2, user)
	for _, key := range []string{"authorization", "forwarded_for", "customer", "tier", "method", "host", "path", "origin", "accept", "cookie", "account"} {
		for _, value := range []string{"", "/###", strings.Repeat("###", 300_000)} {
			message := encode(t, &rls.RateLimitRequest{Domain: "limiterd", Descriptors: descriptors{user, descriptorOf(key + "=" + value)}})
			response, err := s.send(bytes.ReplaceAll(message, []byte("###"), []byte("\xff\x00%")))
			if err != nil || response.OverallCode != rls.RateLimitResponse_OVER_LIMIT {
				t.Errorf("%s of %d bytes: got %.200v, %v", key, len(value), response, err)
			}
		}
	}
}

func TestAnOriginCannotSpoilTheAnswer(t *testing.T) {
	response := newService(t).ask("limiterd", 3, descriptorOf("remote_address=203.0.113.7", "origin=https://a\r\nSet-Cookie: b"))
	if err := response.ValidateAll(); err != nil || response.OverallCode != rls.RateLimitResponse_OVER_LIMIT {
		t.Errorf("got %v, %v", response.OverallCode, err)
	}
}

func TestChecksTakeTheirCostFromHits(t *testing.T) {
	s, user := newService(t), func() *common.RateLimitDescriptor { return descriptorOf("remote_address=203.0.113.7") }
	for i, step := range []struct {
		hits uint32
		call descriptors
		want string
	}{
		{1, descriptors{withHits(user(), 0)}, "OK; OK 2"},
		{0, descriptors{withHits(user(), -1)}, "OK; OK 2"},
		{1, descriptors{user(), withHits(descriptorOf(), 1<<62)}, "OVER_LIMIT; OVER_LIMIT 2; OVER_LIMIT 2"},
		{0, descriptors{user(), descriptorOf("path=/")}, "OK; OK 1; OK 1"},
		{2, descriptors{user()}, "OVER_LIMIT; OVER_LIMIT 1"},
		{0, descriptors{descriptorOf("remote_address=junk", "forwarded_for=203.0.113.7")}, "OK; OK 1"},
	} {
		if got := summary(s.ask("limiterd", step.hits, step.call...)); got != step.want {
			t.Errorf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestACallAllocatesNothing(t *testing.T) {
	s, ctx := newService(t), t.Context()
	for _, domain := range []string{"shop", "limiterd"} {
		s.call.message = encode(t, &rls.RateLimitRequest{Domain: domain, Descriptors: descriptors{
			descriptorOf("user=ann"), descriptorOf("route=/"), descriptorOf("remote_address=203.0.113.7", "path=/a"),
		}})
		var err error
		allocations := math.Inf(1)
		for range 100 { // the best of several runs, since the race detector empties pools at random
			allocations = min(allocations, testing.AllocsPerRun(1, func() { err = s.call.answer(ctx) }))
		}
		if allocations != 0 || err != nil {
			t.Errorf("%s: %v allocations, %v", domain, allocations, err)
		}
	}
}
