package rules

import "slices"

// readings holds, for one condition, the rules that pass it in each way that the request can be read.
type readings struct {
	sets   []bitset
	free   bitset   // the rules that lack the condition
	buffer []uint64 // holds the sets
}

// reset forgets the last request. If no rule has the condition, it adds the only reading and reports true.
func (r *readings) reset(x *Index, c condition) (done bool) {
	r.sets, r.buffer, r.free = r.sets[:0], r.buffer[:0], x.free[c]
	if r.free == nil {
		r.sets = append(r.sets, x.all)
	}
	return r.free == nil
}

// begin starts a reading. The caller includes the rules whose condition it meets, and calls end.
func (r *readings) begin() bitset {
	r.buffer = append(r.buffer, r.free...)
	return r.buffer[len(r.buffer)-len(r.free):]
}

// end keeps the reading unless it repeats an earlier one, so that no request has more readings than the rules can tell apart.
func (r *readings) end() {
	start := len(r.buffer) - len(r.free)
	set := bitset(r.buffer[start:])
	if slices.ContainsFunc(r.sets, func(earlier bitset) bool { return slices.Equal(earlier, set) }) {
		r.buffer = r.buffer[:start]
		return
	}
	r.sets = append(r.sets, set)
}
