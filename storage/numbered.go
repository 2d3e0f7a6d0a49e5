package storage

import "encoding/binary"

// numberKey is the key of a record in a log, such as the audit log, whose numbers rise from 1.
func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// lastNumber is that of a log's last record, or 0 if it has none.
func (b bucket) lastNumber() (last uint64, _ error) {
	err := b.scanBack(nil, nil, func(key, _ []byte) error {
		last = binary.BigEndian.Uint64(key)
		return errStop
	})
	return last, err
}

// scanNumbered visits a log's records that follow the number after in the chosen order, or all if that is 0.
func (b bucket) scanNumbered(after uint64, newestFirst bool, visit func(n uint64, value []byte) error) error {
	each := func(key, value []byte) error {
		if n := binary.BigEndian.Uint64(key); n != after {
			return visit(n, value)
		}
		return nil
	}
	switch {
	case !newestFirst:
		return b.scan(numberKey(after), nil, each)
	case after == 0:
		return b.scanBack(nil, nil, each)
	}
	return b.scanBack(nil, numberKey(after), each)
}
