package billing

import (
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// dateFault is what is wrong with the date of some live usage.
type dateFault int

const (
	dateIsFine dateFault = iota
	beforeCreation
	afterDeletion
	pastRetention
	// inTheFuture is only logged, since it may be the primary's clock that is wrong.
	inTheFuture
)

// dateCheck keeps usage from a node with a wrong clock away from the bills. Imports and ingests do not pass through it.
type dateCheck struct {
	today     usage.Day
	keep      usage.Month // 0 while the date is in doubt
	jump      tables.ClockJump
	installed usage.Day
	faults    [inTheFuture + 1]faultyUsage
}

// faultyUsage sums up one kind of fault for the log, and names the first case.
type faultyUsage struct {
	customer string
	day      usage.Day
	requests int64
}

// newDateCheck writes: it notes today's date.
func (tx *ledgerTx) newDateCheck(now time.Time) (*dateCheck, error) {
	_, jumpErr := tx.ClockJump(usage.DayOf(now))
	d, err := tx.readDateCheck(now)
	return d, errors.Join(jumpErr, err)
}

func (tx *ledgerTx) readDateCheck(now time.Time) (*dateCheck, error) {
	jump, jumpErr := tx.LastClockJump()
	installed, err := tx.Total(installedTotal)
	d := &dateCheck{today: usage.DayOf(now), jump: jump, installed: usage.Slot(installed).Day()}
	if !jump.Doubts(d.today) {
		d.keep = tx.ledger.cutoffsAt(now).keep
	}
	return d, errors.Join(jumpErr, err)
}

func (d *dateCheck) fault(s *billingState, day usage.Day) dateFault {
	created := s.created()
	if jump := usage.Day(d.jump); d.today < jump && jump <= created {
		created = d.installed // it was created under a clock that had jumped ahead, and has since been set right
	}
	switch {
	case day < created:
		return beforeCreation
	case s.deletedBefore(day):
		return afterDeletion
	case day.Month() < d.keep || s.sealed(day.Month()):
		return pastRetention
	case day > d.today+1:
		return inTheFuture
	}
	return dateIsFine
}

func (f dateFault) refuses() bool { return f != dateIsFine && f != inTheFuture }

// accept reports whether a customer's samples of one day may be stored, and notes any fault for the log.
func (d *dateCheck) accept(s *billingState, day usage.Day, samples []usage.Sample) bool {
	fault := d.fault(s, day)
	d.note(fault, s.customer, day, samples)
	return !fault.refuses()
}

func (d *dateCheck) note(fault dateFault, customer string, day usage.Day, samples []usage.Sample) {
	sum := &d.faults[fault]
	if sum.customer == "" {
		sum.customer, sum.day = customer, day
	}
	for _, sample := range samples {
		sum.requests += sample.Requests
	}
}

func (d *dateCheck) log(log zerolog.Logger) {
	for fault, line := range [...]struct{ event, message string }{
		beforeCreation: {"usage_wrong_date", "usage is dated before its customer was created, and was not counted: check the nodes' clocks"},
		afterDeletion:  {"usage_wrong_date", "usage is dated after its customer was deleted, and was not counted"},
		pastRetention:  {"usage_too_late", "usage arrived for a month that is past retention, and was not counted"},
		inTheFuture:    {"usage_wrong_date", "usage is dated in the future, and will count on that date: check the nodes' clocks"},
	} {
		if sum := d.faults[fault]; sum.customer != "" && line.event != "" {
			log.Warn().Str("event", line.event).Str("customer", sum.customer).Stringer("period", sum.day).Int64("requests", sum.requests).Msg(line.message)
		}
	}
}
