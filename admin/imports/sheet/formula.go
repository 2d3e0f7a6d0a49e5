package sheet

import "regexp"

// formulaStart finds where a spreadsheet could see a formula begin: at a cell's start, or after a character
// that it may split cells at.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[-=+@－＝＋＠])`)

// AsText returns a cell for a CSV file that no spreadsheet will run as a formula.
func AsText(cell string) string { return formulaStart.ReplaceAllString(cell, "$1'$2") }
