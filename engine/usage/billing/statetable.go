package billing

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
)

func stateKey(customer string) []byte {
	return append([]byte{byte(usage.GroupOf(customer))}, customer...)
}

func decodeState(customer string, data []byte) (*billingState, error) {
	s := &billingState{customer: customer, stored: data}
	if data == nil {
		return s, nil
	}
	return s, json.Unmarshal(data, s)
}

// state returns an empty state for a customer that has none.
func (tx *ledgerTx) state(customer string) (*billingState, error) {
	data, err := tx.Get(statesTable, stateKey(customer))
	if err != nil {
		return nil, err
	}
	return decodeState(customer, data)
}

func (tx *ledgerTx) states(group int) (states []*billingState, err error) {
	scanErr := tx.Scan(statesTable, []byte{byte(group)}, false, func(key, data []byte) bool {
		if key[0] != byte(group) {
			return false
		}
		var s *billingState
		s, err = decodeState(string(key[1:]), data)
		states = append(states, s)
		return err == nil
	})
	return states, errors.Join(scanErr, err)
}

func (tx *ledgerTx) saveState(s *billingState) error {
	slices.Sort(s.Stale)
	s.Stale = slices.Compact(s.Stale)
	data, err := json.Marshal(s)
	if err != nil || bytes.Equal(data, s.stored) {
		return err
	}
	s.stored = data
	return tx.Put(statesTable, stateKey(s.customer), data)
}

func (tx *ledgerTx) editState(customer string, edit func(*billingState) error) error {
	s, err := tx.state(customer)
	if err == nil {
		err = edit(s)
	}
	if err != nil {
		return err
	}
	return tx.saveState(s)
}
