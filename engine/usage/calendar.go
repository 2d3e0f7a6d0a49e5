package usage

import "time"

// The lengths of the periods.
const (
	SlotSeconds = 300
	HourSeconds = 3600
	DaySeconds  = 86400
	SlotsPerDay = DaySeconds / SlotSeconds
)

// EndOfTime is greater than the number of every period.
const EndOfTime = 1<<32 - 1

// Slot, Hour, Day and Month count UTC periods from the start of 1970.
type (
	Slot  int64 // five minutes
	Hour  int64
	Day   int64
	Month int64
)

// SlotOf is the slot that t is in.
func SlotOf(t time.Time) Slot { return Slot(t.Unix() / SlotSeconds) }

// HourOf is the hour that t is in.
func HourOf(t time.Time) Hour { return Hour(t.Unix() / HourSeconds) }

// DayOf is the UTC day that t is in.
func DayOf(t time.Time) Day { return Day(t.Unix() / DaySeconds) }

// MonthOf is the UTC month that t is in.
func MonthOf(t time.Time) Month {
	year, month, _ := t.UTC().Date()
	return Month((year-1970)*12 + int(month) - 1)
}

// Time is when the slot starts.
func (s Slot) Time() time.Time { return time.Unix(int64(s)*SlotSeconds, 0).UTC() }

// Time is when the hour starts.
func (h Hour) Time() time.Time { return time.Unix(int64(h)*HourSeconds, 0).UTC() }

// Time is when the day starts.
func (d Day) Time() time.Time { return time.Unix(int64(d)*DaySeconds, 0).UTC() }

// Time is when the month starts.
func (m Month) Time() time.Time { return time.Date(1970, time.Month(m+1), 1, 0, 0, 0, 0, time.UTC) }

func (d Day) String() string   { return d.Time().Format(time.DateOnly) }
func (m Month) String() string { return m.Time().Format("2006-01") }

// Day is the day that the slot is in.
func (s Slot) Day() Day { return Day(s / SlotsPerDay) }

// FirstSlot is the slot that starts at midnight.
func (d Day) FirstSlot() Slot { return Slot(d * SlotsPerDay) }

// Month is the month that the day is in.
func (d Day) Month() Month { return MonthOf(d.Time()) }

// FirstDay is the 1st of the month.
func (m Month) FirstDay() Day { return DayOf(m.Time()) }

// Period is a Day or a Month.
type Period interface {
	String() string
	Time() time.Time
	// Days returns the first day, and the one after the last.
	Days() (first, end Day)
	// Next returns the period that follows.
	Next() Period
}

// Days implements Period.
func (d Day) Days() (first, end Day) { return d, d + 1 }

// Days implements Period.
func (m Month) Days() (first, end Day) { return m.FirstDay(), (m + 1).FirstDay() }

// Next implements Period.
func (d Day) Next() Period { return d + 1 }

// Next implements Period.
func (m Month) Next() Period { return m + 1 }
