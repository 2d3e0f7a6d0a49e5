package check

import (
	"slices"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Most checks hold only strings with no escapes, small costs and keys. BenchmarkDecodeBatch shows what reading those here
// saves. At anything else this file gives up, and the general decoder starts again. FuzzDecoder holds the two alike.

// readPlainOne says whether it has read the whole body.
func (d *checkDecoder) readPlainOne(body []byte) bool {
	p := plainJSON{body: body}
	return d.readPlainCheck(&p) && p.atEnd()
}

// readPlainBatch says whether it has read the whole body.
func (d *checkDecoder) readPlainBatch(body []byte) bool {
	p := plainJSON{body: body}
	if !p.skip('{') {
		return false
	}
	if name, _ := p.quoted(); name != "checks" || !p.skip(':') || !p.skip('[') {
		return false
	}
	for more := true; more; more = p.skip(',') {
		if len(d.requests) == answer.MaxBatchChecks || !d.readPlainCheck(&p) {
			return false
		}
	}
	return p.skip(']') && p.skip('}') && p.atEnd()
}

func (d *checkDecoder) readPlainCheck(p *plainJSON) bool {
	r, before := d.beginCheck(), p.at
	if !p.skip('{') {
		return false
	}
	for more := true; more; more = p.skip(',') {
		name, ok := p.quoted()
		if !ok || !p.skip(':') {
			return false
		}
		switch to := d.textField(name); {
		case to != nil:
			*to, ok = p.quoted()
		case name == "cost":
			d.costValue, ok = p.cost()
			d.check.Cost = &d.costValue
		case name == "settle":
			d.check.Settle, ok = true, p.skipTrue()
		case name == "keys":
			r.Keys, ok = d.readPlainEntries(p)
		default:
			ok = false
		}
		if !ok {
			return false
		}
	}
	d.endCheck(r, nil)
	return p.skip('}') && p.at-before <= answer.MaxCheckBytes
}

func (d *checkDecoder) readPlainEntries(p *plainJSON) (entries []engine.Field, ok bool) {
	first := len(d.entries)
	for more := p.skip('{'); more; more = p.skip(',') {
		var entry engine.Field
		if entry.Name, ok = p.quoted(); !ok || !p.skip(':') {
			return nil, false
		}
		if entry.Value, ok = p.quoted(); !ok || len(d.entries)-first == answer.MaxEntries {
			return nil, false
		}
		d.entries = append(d.entries, entry)
	}
	return slices.Clip(d.entries[first:]), ok && p.skip('}')
}
