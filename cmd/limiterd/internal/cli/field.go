package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// none is what a flag takes to unset its field.
const none = "none"

// number is a flag's value: a number, or none.
type number struct{ value *float64 }

func (n *number) UnmarshalText(text []byte) error {
	if string(text) == none || string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is neither a number nor %q", text, none)
	}
	n.value = &value
	return nil
}

func (n number) MarshalJSON() ([]byte, error) { return json.Marshal(n.value) }

// parseSpan reads a length of time as Go writes it, or a number of days: 90s, 12h, 30d.
func parseSpan(text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		span = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || span <= 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 90s, 12h or 30d", text)
	}
	return span, nil
}

// parseTime reads RFC 3339, a day in UTC, or a span, which counts from now in the direction given: 1 or -1.
func parseTime(text string, now time.Time, direction int) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant, nil
		}
	}
	span, err := parseSpan(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not a time such as 2026-02-20T14:05:00Z or 2026-02-20, nor a span such as 12h or 30d", text)
	}
	return now.Add(time.Duration(direction) * span).UTC().Truncate(time.Second), nil
}

// expiry is a flag's value: a time, a span from now, or none.
type expiry struct{ at *time.Time }

func (e *expiry) UnmarshalText(text []byte) error {
	if string(text) == none {
		return nil
	}
	at, err := parseTime(string(text), time.Now(), 1)
	e.at = &at
	return err
}

func (e expiry) MarshalJSON() ([]byte, error) { return json.Marshal(e.at) }

// pastTime is a flag's value, kept as RFC 3339: a time, or a span back from now.
type pastTime string

func (p *pastTime) UnmarshalText(text []byte) error {
	at, err := parseTime(string(text), time.Now(), -1)
	*p = pastTime(at.Format(time.RFC3339))
	return err
}

// names is a flag's value: a list with commas, or none. Repeating the flag adds to it.
type names []string

func (n *names) UnmarshalText(text []byte) error {
	if *n == nil || string(text) == none {
		*n = names{}
	}
	for name := range strings.SplitSeq(string(text), ",") {
		if name = strings.TrimSpace(name); name != "" && name != none {
			*n = append(*n, name)
		}
	}
	return nil
}
