package usagefile

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// A moment is a cell's date and time. For "03/04/2026" it has both readings; one that is impossible is zero.
type moment struct {
	dayFirst, monthFirst time.Time
	dateOnly             bool
}

func certain(t time.Time) moment { return moment{dayFirst: t.UTC(), monthFirst: t.UTC()} }

var (
	dateAndClock = regexp.MustCompile(`^(.+?)(?:(?:T|,? |_)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(.*))?$`)
	dayNumber    = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)
	unixTime     = regexp.MustCompile(`^\d{10}(\d{3})?$`)

	errNotATime = errors.New("is not a date and time; write it like 2026-02-20T14:05:00Z")
)

// parseMoment's error continues a sentence that starts with the value. A time with no zone is UTC.
func parseMoment(cell string) (moment, error) {
	if t, err := time.Parse(time.RFC3339, cell); err == nil {
		return certain(t), nil
	}
	cell = strings.ToUpper(strings.Join(strings.Fields(norm.NFKC.String(cell)), " "))
	if t, ok := parseNumericTime(cell); ok {
		m := certain(t)
		m.dateOnly = len(cell) == len("46073")
		return m, nil
	}
	parts := dateAndClock.FindStringSubmatch(cell)
	if parts == nil {
		return moment{}, errNotATime
	}
	m, ok := parseDate(parts[1])
	if !ok {
		return moment{}, errNotATime
	}
	if m.dateOnly = parts[2] == ""; m.dateOnly {
		return m, nil
	}
	sinceMidnight, err := parseClock(parts[2], parts[3], parts[4])
	for _, reading := range []*time.Time{&m.dayFirst, &m.monthFirst} {
		if !reading.IsZero() {
			*reading = reading.Add(sinceMidnight)
		}
	}
	return m, err
}

// parseNumericTime reads Unix seconds or milliseconds, and the days since 1899 that a spreadsheet shows in an unformatted cell.
func parseNumericTime(cell string) (time.Time, bool) {
	n, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	switch {
	case err != nil:
	case unixTime.MatchString(cell) && len(cell) == 10:
		return time.Unix(int64(n), 0), true
	case unixTime.MatchString(cell):
		return time.UnixMilli(int64(n)), true
	case dayNumber.MatchString(cell):
		const unixEpoch, secondsADay = 25569, 86400
		return time.Unix(int64(math.Round((n-unixEpoch)*secondsADay)), 0), true
	}
	return time.Time{}, false
}

func parseDate(date string) (moment, bool) {
	// Wherever dates are written with dots, the day comes first.
	if t := firstFit(date, "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006"); !t.IsZero() {
		return certain(t), true
	}
	m := moment{
		dayFirst:   firstFit(date, "2/1/2006", "2/1/06", "2-1-2006"),
		monthFirst: firstFit(date, "1/2/2006", "1/2/06", "1-2-2006"),
	}
	return m, !m.dayFirst.IsZero() || !m.monthFirst.IsZero()
}

// parseClock returns how long after its date's midnight in UTC a time of day is.
func parseClock(clock, half, zone string) (time.Duration, error) {
	layouts := []string{"15:04:05", "15:04"}
	if half != "" {
		layouts = []string{"3:04:05PM", "3:04PM"}
	}
	t := firstFit(clock+half, layouts...)
	if t.IsZero() {
		return 0, errNotATime
	}
	sinceMidnight := t.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC))
	offset := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(zone, "UTC"), "GMT"), " UTC")
	if offset == "" {
		return sinceMidnight, nil
	}
	zoned := firstFit(offset, "Z07:00", "Z0700", "Z07")
	if zoned.IsZero() {
		return 0, errors.New("has a time zone that is not an offset; write UTC, or an offset like -05:00")
	}
	_, east := zoned.Zone()
	return sinceMidnight - time.Duration(east)*time.Second, nil
}

// firstFit returns the zero time if no layout fits.
func firstFit(value string, layouts ...string) time.Time {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, value); err == nil {
			return t
		}
	}
	return time.Time{}
}
