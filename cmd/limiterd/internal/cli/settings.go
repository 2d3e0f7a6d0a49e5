package cli

import (
	"context"
	"encoding"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type settingsCmd struct {
	remote
	Show          showSettings  `cmd:"" default:"withargs" help:"Show the settings."`
	Set           setSettings   `cmd:"" aliases:"update" help:"Change settings, all or none, from the next request on."`
	ImportProxies importProxies `cmd:"" help:"Fill trusted_proxies from a CDN's published list."`
}

func (settingsCmd) Help() string {
	return `Examples:

	limiterd settings set anonymous_hourly=1000 shadow=true
	limiterd settings set publisher_hourly=none
	limiterd settings set trusted_proxies=127.0.0.1,10.0.0.0/8
	limiterd settings set auto_enforce.days_above=3 auto_enforce.grace_days=14`
}

type showSettings struct{}

func (showSettings) Run(ctx context.Context, s *session) error {
	return s.show(ctx, http.MethodGet, "/settings", nil, nil)
}

type setSettings struct {
	Changes []string `arg:"" name:"name=value" help:"A setting and its value. A list has commas, and none lifts a limit."`
}

func (c *setSettings) Run(ctx context.Context, s *session) error {
	var current map[string]any
	if err := s.api.Do(ctx, http.MethodGet, "/settings", nil, &current); err != nil {
		return err
	}
	delete(current, "managed_fields")
	changes := map[string]any{}
	for _, change := range c.Changes {
		name, text, hasValue := strings.Cut(change, "=")
		if !hasValue {
			return usageError(fmt.Sprintf("%q must be NAME=VALUE", change))
		}
		name, member, nested := strings.Cut(name, ".")
		old, known := current[name]
		if !known {
			return usageError(fmt.Sprintf("there is no setting %q; there are %s", name, strings.Join(slices.Sorted(maps.Keys(current)), ", ")))
		}
		value, err := parseLike(old, text)
		if err != nil {
			return usageError(name + ": " + err.Error())
		}
		if nested {
			members, _ := changes[name].(map[string]any)
			if members == nil {
				members = map[string]any{}
			}
			members[member] = value
			value = members
		}
		changes[name] = value
	}
	return s.show(ctx, http.MethodPatch, "/settings", changes, nil)
}

// parseLike reads text as a value of the same type as old, so that the cookie name "1" stays a string.
func parseLike(old any, text string) (any, error) {
	var value encoding.TextUnmarshaler
	switch old.(type) {
	case string:
		return text, nil
	case bool:
		on, err := strconv.ParseBool(strings.NewReplacer("yes", "true", "no", "false").Replace(text))
		if err != nil {
			return nil, fmt.Errorf("%q is neither true nor false", text)
		}
		return on, nil
	case []any:
		value = new(names)
	default:
		value = new(number)
	}
	return value, value.UnmarshalText([]byte(text))
}
