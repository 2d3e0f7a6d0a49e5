package check

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Most checks hold only strings with no escapes, and small costs. BenchmarkDecodeBatch shows what reading those here
// saves. At anything else this file gives up, and the general decoder starts again. FuzzDecoder holds the two alike.

// plainJSON is a body, and how much of it has been read.
type plainJSON struct {
	body []byte
	at   uint
}

// skip takes a byte, if it is the next but for spaces.
func (p *plainJSON) skip(c byte) bool {
	for at := p.at; at < uint(len(p.body)); at++ {
		if p.body[at] == c {
			p.at = at + 1
			return true
		} else if p.body[at] != ' ' {
			break
		}
	}
	return false
}

func (p *plainJSON) atEnd() bool {
	p.skip('\n')
	return p.at == uint(len(p.body))
}

func (p *plainJSON) quoted() (string, bool) {
	if !p.skip('"') {
		return "", false
	}
	rest := p.body[p.at:]
	size := plainPrefix(rest)
	if size >= uint(len(rest)) || rest[size] != '"' {
		return "", false
	}
	p.at += size + 1
	return gateway.View(rest[:size]), true
}

// plainPrefix counts the bytes before the first quote, backslash or control character, eight at a time where it can.
// Subtracting from a byte sets its top bit if it was too small, and the borrow spoils only the bytes after it.
func plainPrefix(text []byte) (size uint) {
	const each = 0x0101010101010101
	for ; size+8 <= uint(len(text)); size += 8 {
		word := binary.LittleEndian.Uint64(text[size : size+8])
		if found := ((word - each*' ') | ((word ^ each*'"') - each) | ((word ^ each*'\\') - each)) &^ word & (each * 0x80); found != 0 {
			return size + uint(bits.TrailingZeros64(found)/8)
		}
	}
	for size < uint(len(text)) && text[size] >= ' ' && text[size] != '"' && text[size] != '\\' {
		size++
	}
	return size
}

func (p *plainJSON) cost() (int64, bool) {
	for p.skip(' ') {
	}
	text, digits := gateway.View(p.body[p.at:]), 0
	for digits < len(text) && text[digits]-'0' <= 9 {
		digits++
	}
	if digits == 0 || digits > 1 && text[0] == '0' {
		return 0, false
	}
	cost, err := strconv.ParseInt(text[:digits], 10, 64)
	p.at += uint(digits)
	return cost, err == nil && cost <= answer.MaxCost
}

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
	return p.skip('}') && p.at-before <= answer.MaxCheckBytes
}
