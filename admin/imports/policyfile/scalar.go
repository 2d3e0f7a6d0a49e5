package policyfile

import (
	"math"
	"reflect"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

var (
	leadingZero = regexp.MustCompile(`^[-+]?0\d`)
	// YAML's timestamps may have blanks before the time and before the zone, which the parser reads only without a zone.
	spacedTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[Tt]|[ \t]+)([\d:.]+)[ \t]*(Z|[-+][\d:]+)$`)
)

// scalar reads a value as the type of its field. One that does not fit is returned as text.
func scalar(node *yaml.Node, as reflect.Type, name string) (any, error) {
	var (
		yes     bool
		number  float64
		instant time.Time
	)
	switch {
	case as.Kind() == reflect.String:
	case as.Kind() == reflect.Bool && node.Decode(&yes) == nil:
		return yes, nil
	case as == reflect.TypeOf(instant) && node.Decode(&instant) == nil:
		return instant, nil
	case as == reflect.TypeOf(instant):
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			if instant, err := time.Parse("2006-01-02T15:04:05"+zone, spacedTime.ReplaceAllString(node.Value, "${1}T$2$3")); err == nil {
				return instant, nil
			}
		}
	case node.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
		if leadingZero.MatchString(node.Value) {
			return nil, sheet.Errorf(node.Line, "%s: YAML reads %s as octal; remove the leading zero", name, sheet.Quote(node.Value))
		}
		return number, nil
	}
	return node.Value, nil
}
