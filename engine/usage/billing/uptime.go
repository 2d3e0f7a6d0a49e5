package billing

import (
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// installedTotal is the first slot in which a node ran.
const installedTotal = "installed"

// uptime has a bit for each slot of a day in which some node ran.
type uptime [usage.SlotsPerDay / 8]byte

func (u *uptime) has(slot usage.Slot) bool { return u[slot%usage.SlotsPerDay/8]&(1<<(slot%8)) != 0 }
func (u *uptime) set(slot usage.Slot)      { u[slot%usage.SlotsPerDay/8] |= 1 << (slot % 8) }

func (tx *ledgerTx) uptime(day usage.Day) (*uptime, error) {
	if u := tx.uptimes[day]; u != nil {
		return u, nil
	}
	data, err := tx.Get(uptimeTable, tables.TimeKey(day, 0))
	if err != nil {
		return nil, err
	}
	u := &uptime{}
	copy(u[:], data)
	tx.uptimes[day] = u
	return u, nil
}

// addUptime notes that a node ran in some slots. Where that is news about a past day, the day is closed again.
func (tx *ledgerTx) addUptime(from, end usage.Slot, today usage.Day) error {
	if from >= end {
		return nil
	}
	installed, err := tx.Total(installedTotal)
	if err == nil && installed == 0 {
		err = tx.PutTotal(installedTotal, int64(from))
	}
	if err != nil {
		return err
	}
	var past []usage.Day
	for day := from.Day(); day.FirstSlot() < end; day++ {
		u, err := tx.uptime(day)
		if err != nil {
			return err
		}
		before := *u
		for slot := max(from, day.FirstSlot()); slot < min(end, (day+1).FirstSlot()); slot++ {
			u.set(slot)
		}
		if *u == before {
			continue
		}
		if err := tx.Put(uptimeTable, tables.TimeKey(day, 0), u[:]); err != nil {
			return err
		}
		if day < today && (day+1).FirstSlot() > usage.Slot(installed) {
			past = append(past, day)
		}
	}
	return tx.markStaleForAll(past)
}

// markStaleForAll has some days closed again, for every customer that has closed them.
func (tx *ledgerTx) markStaleForAll(days []usage.Day) error {
	for group := 0; group < usage.GroupCount && len(days) > 0; group++ {
		tx.ledger.groups[group].noteChange(days[0])
		states, err := tx.states(group)
		if err != nil {
			return err
		}
		for _, s := range states {
			for _, day := range days {
				if s.activeOn(day) && day < s.Next {
					s.Stale = append(s.Stale, day)
				}
			}
			if err := tx.saveState(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// slotsDown counts the slots since the installation in which no node ran.
func (tx *ledgerTx) slotsDown(from, end usage.Slot) (down int64, err error) {
	installed, err := tx.Total(installedTotal)
	if err != nil || installed == 0 {
		return 0, err
	}
	var u *uptime
	for slot := max(from, usage.Slot(installed)); slot < end; slot++ {
		if u == nil || slot%usage.SlotsPerDay == 0 {
			if u, err = tx.uptime(slot.Day()); err != nil {
				return 0, err
			}
		}
		if !u.has(slot) {
			down++
		}
	}
	return down, nil
}
