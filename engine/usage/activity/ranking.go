package activity

import "slices"

// ranking keeps the first limit of the items that it is offered, in little more room than that.
type ranking[T any] struct {
	compare func(a, b *T) int
	after   *T // if not nil, only later items are kept
	limit   int

	items        []T
	firstLeftOut *T // an item that is known not to be among the first
}

func (r *ranking[T]) offer(item *T) {
	if r.firstLeftOut != nil && r.compare(item, r.firstLeftOut) > 0 || r.after != nil && r.compare(item, r.after) <= 0 {
		return
	}
	if r.items = append(r.items, *item); len(r.items)/2 > r.limit {
		r.sorted()
	}
}

// sorted returns the first items so far, in order.
func (r *ranking[T]) sorted() []T {
	slices.SortFunc(r.items, func(a, b T) int { return r.compare(&a, &b) })
	if len(r.items) > r.limit {
		r.firstLeftOut, r.items = new(r.items[r.limit]), r.items[:r.limit]
	}
	return r.items
}
