package usage_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

func FuzzSamples(f *testing.F) {
	f.Add(usage.EncodeSamples([]usage.Sample{{Requests: 1}, {Slot: 1, Requests: 1e12, Denied: 1e12, PeakRPS: 3}, {Slot: 287, Requests: 5, PeakRPS: 5}}, 0))
	f.Add([]byte{0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		samples, err := usage.DecodeSamples(nil, data, 0)
		if err != nil || slices.ContainsFunc(samples, func(s usage.Sample) bool { return !s.Valid() || s.Requests == 0 }) {
			return
		}
		if again, err := usage.DecodeSamples(nil, usage.EncodeSamples(samples, 0), 0); err != nil || !slices.Equal(again, samples) {
			t.Errorf("%v came back as %v, %v", samples, again, err)
		}
	})
}

func seedBatch() *usage.Batch {
	r := record.NewRecorder(1000)
	for _, id := range []identity.ID{
		{Kind: identity.KindIPv4, Lo: 1 << 31}, {Kind: identity.KindIPv6, Bits: 64, Hi: 1 << 61}, {Kind: identity.KindSession, Lo: 1 << 63},
		identity.Publisher("p"), identity.Customer("acme"),
	} {
		r.Record(time.Unix(1e9, 0), []engine.Decision{{
			Identity: id, Source: served(id, 1).Source, Cost: 3, Addr: netip.MustParseAddr("192.0.2.1"), Origin: token("t"),
		}})
	}
	r.AddBreach(engine.Breach{Time: time.Unix(1e9, 0), Identity: identity.Publisher("p")})
	batch := r.Drain()
	batch.Node, batch.Number = "node", 1
	return batch
}

func FuzzCounts(f *testing.F) {
	for _, part := range seedBatch().Counts {
		f.Add(part.Encoded)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		counts, err := usage.DecodeCounts(nil, data)
		if err != nil {
			return
		}
		if again, err := usage.DecodeCounts(nil, usage.EncodeCounts(counts)); err != nil || !slices.Equal(again, counts) {
			t.Errorf("%v came back as %v, %v", counts, again, err)
		}
	})
}

func FuzzBatch(f *testing.F) {
	data, err := seedBatch().Encode()
	if _, decodeErr := usage.DecodeBatch(data); err != nil || decodeErr != nil {
		f.Fatal(err, decodeErr)
	}
	f.Add(data)
	f.Add(data[:len(data)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, err := usage.DecodeBatch(data)
		if err != nil {
			return
		}
		for _, part := range batch.Counts {
			counts, err := part.Counts()
			if err != nil || slices.ContainsFunc(counts, func(c usage.Count) bool { return c.Source.String() == "" }) {
				t.Errorf("an accepted batch has the counts %v, %v", counts, err)
			}
		}
	})
}

func FuzzSightings(f *testing.F) {
	address := usage.SightingAddress(netip.MustParseAddr("192.0.2.1"))
	for _, part := range seedBatch().Sightings {
		f.Add(part.Encoded)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		found, err := usage.SightingsAt(nil, address, data)
		if err != nil {
			return
		}
		var again []byte
		for _, s := range found {
			again = s.Append(again)
		}
		if read, err := usage.SightingsAt(nil, address, again); err != nil || !slices.Equal(read, found) {
			t.Errorf("%v came back as %v, %v", found, read, err)
		}
	})
}

func TestBatchesCarryTheirFormat(t *testing.T) {
	data := must(seedBatch().Encode())
	equal(t, "this format", usage.BatchFormat(data), usage.CurrentBatchFormat)

	// Format 1 is a bare gob of these fields, and its reader decodes nothing else.
	type traffic struct {
		Customer string
		Samples  []usage.Sample
	}
	type format1 struct {
		Node    string
		Number  uint64
		Traffic []traffic
	}
	equal(t, "a reader of format 1 refuses it", gob.NewDecoder(bytes.NewReader(data)).Decode(&format1{}) != nil, true)
	var old bytes.Buffer
	equal(t, "encoding", gob.NewEncoder(&old).Encode(format1{"old", 1, []traffic{{"acme", []usage.Sample{{Slot: 9, Requests: 4}}}}}), nil)
	equal(t, "the old format", usage.BatchFormat(old.Bytes()), 1)
	equal(t, "its requests", must(usage.DecodeBatch(old.Bytes())).Traffic[0].Samples[0].Requests, 4)

	data[1]++
	_, err := usage.DecodeBatch(data)
	equal(t, "a later format is refused", errors.Is(err, usage.ErrUnknownFormat), true)
}
