package envoy

import (
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

// FuzzRequest holds the decoder against the generated one, and has the generated one read every answer.
func FuzzRequest(f *testing.F) {
	full := descriptorOf("user=ann", "path=/a")
	full.HitsAddend, full.IsNegativeHits = wrapperspb.UInt64(1<<63), true
	full.Limit = &common.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 9, Unit: 3, UnitMultiplier: wrapperspb.UInt32(2)}
	for _, domain := range []string{"shop", "limiterd"} {
		f.Add(encode(f, &rls.RateLimitRequest{Domain: domain, HitsAddend: 300, Descriptors: []*common.RateLimitDescriptor{full, {}, descriptorOf("user=")}}))
	}
	s := newService(f)
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = s.send(content) // it fails the test for an answer that cannot be read
		var got request
		var want rls.RateLimitRequest
		if err := got.decode(content); proto.Unmarshal(content, &want) != nil || len(content) > 2*maxDescriptors {
			return
		} else if err != nil || got.domain != want.Domain || got.hits != want.HitsAddend || len(got.descriptors) != len(want.Descriptors) {
			t.Fatalf("got %+v, %v; want %v", got, err, &want)
		}
		for i, d := range want.Descriptors {
			first := got.descriptors[i].firstEntry
			same := got.descriptors[i] == requestDescriptor{
				firstEntry: first, endEntry: first + len(d.Entries), hits: d.HitsAddend.GetValue(), hasHits: d.HitsAddend != nil, negative: d.IsNegativeHits,
				hasLimit: d.Limit != nil, requestsPerUnit: d.Limit.GetRequestsPerUnit(), unit: descriptor.Unit(d.Limit.GetUnit()),
				unitMultiplier: d.Limit.GetUnitMultiplier().GetValue(),
			}
			for j, entry := range d.Entries {
				same = same && got.entries[first+j] == descriptor.Entry{Key: entry.Key, Value: entry.Value}
			}
			if !same {
				t.Fatalf("descriptor %d: got %+v, want %v", i, got, d)
			}
		}
	})
}
