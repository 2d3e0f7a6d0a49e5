package replay

import (
	"cmp"
	"container/heap"
	"unsafe"
)

// A batch is entries with their own copy of their text, so that the readers can go on.
type batch struct {
	entries []entry
	text    []byte
}

func (b *batch) add(e *entry) {
	b.entries = append(b.entries, *e)
	r := &b.entries[len(b.entries)-1].request[0]
	for _, field := range [...]*string{&r.Method, &r.Host, &r.Path, &r.ForwardedFor, &r.Publisher} {
		b.text = append(b.text, *field...)
		*field = unsafe.String(unsafe.SliceData(b.text[len(b.text)-len(*field):]), len(*field))
	}
}

func (b *batch) isFull() bool { return len(b.entries) == 2048 || len(b.text) > 256<<10 }

// merge fills batches with the logs' entries, always from the log whose next one is the earliest.
func merge(logs []Log, config *Config, r *remarks, empty <-chan *batch, full chan<- *batch) error {
	var waiting queue
	for _, log := range logs {
		s, err := newSource(log, config, r)
		if err != nil {
			return err
		}
		if more, err := s.next(); err != nil {
			return err
		} else if more {
			heap.Push(&waiting, s)
		}
	}
	for len(waiting) > 0 {
		b := <-empty
		b.entries, b.text = b.entries[:0], b.text[:0]
		for len(waiting) > 0 && !b.isFull() {
			s := waiting[0]
			b.add(&s.entry)
			switch more, err := s.next(); {
			case err != nil:
				return err
			case more:
				heap.Fix(&waiting, 0)
			default:
				heap.Pop(&waiting)
			}
		}
		full <- b
	}
	return nil
}

// A queue is a heap of the sources that have a line waiting, earliest first.
type queue []*source

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(s any)   { *q = append(*q, s.(*source)) }

// Less never looks at the order in which the logs were given.
func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	return cmp.Or(a.entry.time.Compare(b.entry.time), a.start.Compare(b.start), cmp.Compare(a.name, b.name)) < 0
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	s := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return s
}
