package admin

import (
	"strconv"
	"strings"
	"time"
)

// PeriodQuery picks the items that start from one time up to another.
type PeriodQuery struct {
	From string `query:"from" doc:"A time in RFC 3339, or a UTC day (2026-02-20) or month (2026-02)"`
	To   string `query:"to" doc:"Likewise, and not included"`
}

// span is the times from one up to another.
type span struct{ from, end time.Time }

func (q PeriodQuery) span() (when span, err error) {
	when = span{time.Unix(0, 0), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	if q.From != "" {
		if when.from, err = parseMoment("from", q.From); err != nil {
			return when, err
		}
	}
	if q.To != "" {
		if when.end, err = parseMoment("to", q.To); err != nil {
			return when, err
		}
		if q.From != "" && when.end.Before(when.from) {
			return when, badQuery("to", "is before from")
		}
	}
	return when, nil
}

// spanOrLast is span, but with no from it starts some length of time before its end, or before now.
func (q PeriodQuery) spanOrLast(length time.Duration, now time.Time) (span, error) {
	when, err := q.span()
	switch {
	case q.From != "":
	case q.To != "":
		when.from = when.end.Add(-length)
	default:
		when.from = now.Add(-length)
	}
	return when, err
}

func parseMoment(name, text string) (time.Time, error) {
	// An offset's + arrives as a space unless it was escaped.
	unescaped := strings.ToUpper(strings.ReplaceAll(text, " ", "+"))
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01"} {
		if t, err := time.Parse(layout, unescaped); err == nil {
			return t, nil
		}
	}
	return time.Time{}, badQuery(name, "%.80q is not a time such as 2026-02-20T14:05:00Z, a day such as 2026-02-20 or a month such as 2026-02", text)
}

// timeCursor is the key of an item in a list by time.
func timeCursor(start time.Time) string { return strconv.FormatInt(start.Unix(), 10) }

// periods gives the slots, hours, days or months that start within a span and after a page's timeCursor.
func periods[T interface {
	~int64
	Time() time.Time
}](when span, page PageQuery, periodOf func(time.Time) T) (from, end T, err error) {
	firstFrom := func(t time.Time) T {
		period := periodOf(t)
		if period.Time().Before(t) {
			period++
		}
		return max(period, 0)
	}
	from, end = firstFrom(when.from), firstFrom(when.end)
	key, err := page.after()
	if key == "" {
		return from, end, err
	}
	last, err := strconv.ParseUint(key, 10, 40)
	if err != nil {
		return 0, 0, errBadCursor()
	}
	return max(from, periodOf(time.Unix(int64(last), 0))+1), end, nil
}
