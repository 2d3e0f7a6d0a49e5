package usagefile

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxCount is beyond any five minutes of traffic, and keeps a month's sum exact as a float64 in a spreadsheet.
const maxCount = 1e12

var (
	// Groups of three, or India's groups of two, then perhaps decimals. _ stands for the mark between groups.
	grouped = regexp.MustCompile(`^[1-9]\d{0,2}(_\d{2,3})*_\d{3}([.,]\d+)?$`)
	decimal = regexp.MustCompile(`^\d+([.,]\d*)?([eE][+-]?\d{1,3})?$`)
)

// parseCount reads a whole number. Its error continues a sentence that starts with the value.
func parseCount(cell string, commaGroups bool) (int64, error) {
	if n, err := strconv.ParseUint(cell, 10, 63); err == nil && n <= maxCount {
		return int64(n), nil
	}
	digits := strings.TrimPrefix(norm.NFKC.String(strings.ReplaceAll(cell, "’", "'")), "+")
	if strings.IndexAny(digits, "-−(") == 0 && strings.ContainsAny(digits, "123456789") {
		return 0, errors.New("is negative")
	}
	if at := strings.IndexAny(digits, " ',."); at >= 0 {
		if mark := digits[at : at+1]; grouped.MatchString(strings.ReplaceAll(digits, mark, "_")) {
			couldBeDecimal := mark == "." || mark == "," && !commaGroups
			if couldBeDecimal && len(digits) == at+len(".000") {
				return 0, errors.New("is ambiguous, as the mark could be for thousands or for decimals; write it with digits only")
			}
			digits = strings.ReplaceAll(digits, mark, "")
		}
	}
	if !decimal.MatchString(digits) {
		return 0, errors.New("is not a number")
	}
	n, err := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
	switch {
	case err != nil || n > maxCount:
		return 0, errors.New("is more than 1000000000000")
	case n != math.Trunc(n):
		return 0, errors.New("is not a whole number; give the count for the five minutes, not a rate")
	}
	return int64(n), nil
}
