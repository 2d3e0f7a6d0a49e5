package tables

import (
	"errors"

	"github.com/limiterd/limiterd/engine/usage"
)

// jumpDays is the longest step forward of the date that is believed at once, and also for how long a longer step is
// doubted. A clock that is years ahead would otherwise make retention delete all that customers are billed on.
const jumpDays = 7

const (
	lastDayTotal = "last day" // the date when ClockJump was last called
	jumpDayTotal = "leap day" // the date after the latest jump
)

// ClockJump is the date to which the clock last jumped forward, or 0.
type ClockJump usage.Day

// Doubts reports whether the jump is so recent that nothing may be deleted or refused for its age.
func (j ClockJump) Doubts(today usage.Day) bool {
	return usage.Day(j) <= today && today < usage.Day(j)+jumpDays
}

// LastClockJump returns the latest jump that ClockJump has noted.
func (tx *Tx) LastClockJump() (ClockJump, error) {
	day, err := tx.Total(jumpDayTotal)
	return ClockJump(day), err
}

// ClockJump notes today's date, and returns the latest jump, also of earlier runs. It logs a new one.
func (tx *Tx) ClockJump(today usage.Day) (ClockJump, error) {
	jump, jumpErr := tx.LastClockJump()
	lastDay, lastErr := tx.Total(lastDayTotal)
	last := usage.Day(lastDay)
	if err := errors.Join(jumpErr, lastErr); err != nil || last == today {
		return jump, err
	}
	if last != 0 && today > last+jumpDays {
		jump = ClockJump(today)
		tx.AfterCommit(func() {
			tx.db.Log.Warn().Str("event", "date_leapt").Stringer("from", last).Stringer("to", today).
				Msg("the date has leapt forward: check the clock; in case it is wrong, no customer's usage is deleted for a week")
		})
	}
	return jump, errors.Join(tx.PutTotal(lastDayTotal, int64(today)), tx.PutTotal(jumpDayTotal, int64(jump)))
}

// DoubtsDate reports whether the clock has jumped so recently that nothing may be deleted for its age.
func (db *DB) DoubtsDate(today usage.Day) (bool, error) {
	var jump ClockJump
	err := db.Update(func(tx *Tx) (err error) {
		jump, err = tx.ClockJump(today)
		return err
	})
	return err != nil || jump.Doubts(today), err
}
