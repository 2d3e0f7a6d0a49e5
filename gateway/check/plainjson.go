package check

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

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

func (p *plainJSON) skipTrue() bool {
	if !p.skip('t') || !bytes.HasPrefix(p.body[p.at:], []byte("rue")) {
		return false
	}
	p.at += uint(len("rue"))
	return true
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
