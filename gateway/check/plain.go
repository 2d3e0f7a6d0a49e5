package check

import (
	"strconv"
	"strings"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Most batches hold only strings with no escapes, and small costs. BenchmarkDecodeBatch shows what reading those here
// saves. At anything else this file gives up, and the general decoder starts again. FuzzDecoder holds the two alike.

// plainJSON is the text that is still to be read.
type plainJSON string

// skip takes a byte, if it is the next but for spaces.
func (p *plainJSON) skip(c byte) bool {
	text := *p
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	if len(text) == 0 || text[0] != c {
		return false
	}
	*p = text[1:]
	return true
}

func (p *plainJSON) quoted() (string, bool) {
	if !p.skip('"') {
		return "", false
	}
	text := string(*p)
	for i := range len(text) {
		if c := text[i]; c == '"' {
			*p = plainJSON(text[i+1:])
			return text[:i], true
		} else if c == '\\' || c < ' ' {
			break
		}
	}
	return "", false
}

func (p *plainJSON) cost() (int64, bool) {
	text := strings.TrimLeft(string(*p), " ")
	digits := 0
	for digits < len(text) && text[digits]-'0' <= 9 {
		digits++
	}
	if digits == 0 || digits > 1 && text[0] == '0' {
		return 0, false
	}
	cost, err := strconv.ParseInt(text[:digits], 10, 64)
	*p = plainJSON(text[digits:])
	return cost, err == nil && cost <= answer.MaxCost
}

// readPlainBatch says whether it has read the whole body.
func (d *checkDecoder) readPlainBatch(body []byte) bool {
	p := plainJSON(gateway.View(body))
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
	return p.skip(']') && p.skip('}') && (p == "" || p == "\n")
}

func (d *checkDecoder) readPlainCheck(p *plainJSON) bool {
	r, before := d.beginCheck(), len(*p)
	if !p.skip('{') {
		return false
	}
	for more := true; more; more = p.skip(',') {
		name, ok := p.quoted()
		if !ok || !p.skip(':') {
			return false
		}
		if to := d.textField(name); to != nil {
			*to, ok = p.quoted()
		} else if ok = name == "cost"; ok {
			d.costValue, ok = p.cost()
			d.check.Cost = &d.costValue
		}
		if !ok {
			return false
		}
	}
	d.endCheck(r, nil)
	return p.skip('}') && before-len(*p) <= answer.MaxCheckBytes
}
