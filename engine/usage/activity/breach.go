package activity

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// breachSerialTotal numbers all breaches, to tell apart those of one second. Each table's own total is its length.
const breachSerialTotal = "breach serial"

// StoredBreach is a breach with its place in the order of all. Its time is in whole seconds, and it has no address.
type StoredBreach struct {
	engine.Breach
	Position []byte
}

// breachTable gives customers, publishers and anonymous callers a table each, so that when a flood fills one, the
// others lose nothing.
func breachTable(id identity.ID) usage.Table {
	switch {
	case id.Anonymous():
		return anonymousBreachTable
	case id.Kind == identity.KindPublisher:
		return publisherBreachTable
	}
	return customerBreachTable
}

// firstBreachKey is below the key of every breach that is not before t.
func firstBreachKey(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(t.Add(time.Second-1).Unix(), 0)))
}

func encodeBreach(b *engine.Breach, serial int64) (key, data []byte) {
	key = binary.BigEndian.AppendUint64(firstBreachKey(b.Time.Truncate(time.Second)), uint64(serial))
	data = codec.AppendInts(codec.AppendBytes(nil, b.Identity.String()), int64(b.Source), b.Count, codec.Bit(b.Shadow))
	return key, codec.AppendBytes(data, b.LimitName)
}

// rawBreach is a stored breach, read only as far as a filter needs. It shares memory with its record.
type rawBreach struct {
	key, identity, limitName []byte
	source                   identity.Source
	count                    int64
	shadow                   bool
}

func readBreach(key, data []byte) (rawBreach, error) {
	r := codec.Reader{Data: data}
	b := rawBreach{key: key, identity: r.Bytes(), source: identity.Source(r.Int()), count: r.Int(), shadow: r.Int() != 0, limitName: r.Bytes()}
	return b, r.Err
}

func (b *rawBreach) time() time.Time {
	return time.Unix(int64(binary.BigEndian.Uint64(b.key)), 0).UTC()
}

func (b *rawBreach) decode() (StoredBreach, error) {
	id, err := identity.Parse(string(b.identity))
	breach := engine.Breach{Time: b.time(), Identity: id, Source: b.source, LimitName: string(b.limitName), Count: b.count, Shadow: b.shadow}
	return StoredBreach{breach, bytes.Clone(b.key)}, err
}

func addBreaches(tx *tables.Tx, breaches []engine.Breach) error {
	if len(breaches) == 0 {
		return nil
	}
	last, err := tx.AddToTotal(breachSerialTotal, int64(len(breaches)))
	added := map[usage.Table]int64{}
	for i := 0; i < len(breaches) && err == nil; i++ {
		table := breachTable(breaches[i].Identity)
		key, data := encodeBreach(&breaches[i], last-int64(len(breaches)-1-i))
		err = tx.Put(table, key, data)
		added[table]++
	}
	for table, n := range added {
		_, lengthErr := tx.AddToTotal(string(table), n)
		err = cmp.Or(err, lengthErr)
	}
	return err
}
