package descriptor

import (
	"strings"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"go.yaml.in/yaml/v3"
)

// limitNamePrefix sets these limits apart from a policy's in metrics and breaches.
const limitNamePrefix = "envoy:"

// maxLimitName keeps a limit's name short enough for a label, however deep or long its descriptors are.
const maxLimitName = 200

// File is one config file.
type File struct {
	Name    string
	Content []byte
}

// Parse reads a set of files. An error names the file and the line.
func Parse(files []File) (*Config, error) {
	config := &Config{domains: map[string]*Domain{}}
	if len(files) == 0 {
		config.Warnings = []string{"the folder has no config file, so every domain but " + CheckDomain + " is unlimited"}
	}
	for _, file := range files {
		r := reader{file: file.Name, itemsLeft: len(file.Content) + aliasItems}
		if r.domain(r.document(file.Content), config); r.err != nil {
			return nil, r.err
		}
		config.Warnings = append(config.Warnings, r.warnings...)
	}
	return config, nil
}

func (r *reader) domain(n *yaml.Node, config *Config) {
	d := &Domain{file: r.file}
	var descriptors *yaml.Node
	r.mapping(n, "the top level", fields{"domain": &d.name, "descriptors": &descriptors})
	switch other := config.domains[d.name]; {
	case d.name == "":
		r.fail(n, "the file has no domain")
	case d.name == CheckDomain:
		r.fail(n, "the domain %q is limiterd's own, and follows its policy: choose another name", d.name)
	case other != nil:
		r.fail(n, "the domain %q is already defined in %s", d.name, other.file)
	}
	d.OverrideName = limitName(d.name + ".(override)")
	r.descriptors(descriptors, &d.root, d.name)
	config.domains[d.name] = d
}

func (r *reader) descriptors(list *yaml.Node, parent *node, parentPath string) {
	r.list(list, "descriptors", func(n *yaml.Node) {
		var (
			child               node
			limit               Limit
			value               string
			rateLimit, children *yaml.Node
		)
		r.mapping(n, "a descriptor", fields{
			"key": &child.name, "value": &value, "rate_limit": &rateLimit, "descriptors": &children,
			"shadow_mode": &limit.Shadow, "quota_mode": &limit.Quota, "share_threshold": &child.shared,
			// These change no answer of envoyproxy/ratelimit's under its defaults.
			"detailed_metric": new(bool), "value_to_metric": new(bool), "metadata": nil,
		})
		if child.name == "" {
			r.fail(n, "a descriptor has no key")
		}
		if value != "" {
			child.name += "_" + value
		}
		path := shorten(parentPath + "." + shorten(child.name))
		if parent.children[child.name] != nil {
			r.fail(n, "the descriptor %q is given twice", path)
		}
		if child.shared && !strings.Contains(child.name, "*") {
			r.fail(n, "share_threshold needs a value with a *")
		}
		if !isNull(rateLimit) {
			limit.LimitName, child.limit = limitName(path), &limit
			r.rateLimit(rateLimit, &limit)
		}
		r.descriptors(children, &child, path)
		parent.add(&child)
	})
}

func (r *reader) rateLimit(n *yaml.Node, limit *Limit) {
	var unit string
	var count, replaces *yaml.Node
	r.mapping(n, "a rate_limit", fields{
		"unit": &unit, "requests_per_unit": &count, "unlimited": &limit.Unlimited, "name": &limit.Name, "replaces": &replaces,
	})
	if !isNull(count) {
		r.value("requests_per_unit", count, &limit.RequestsPerUnit)
	} else if !limit.Unlimited {
		r.warn(n, "a rate_limit with no requests_per_unit denies every request")
	}
	limit.Unit = Unit(rls.RateLimitResponse_RateLimit_Unit_value[strings.ToUpper(unit)])
	switch known := Seconds(limit.Unit) != 0; {
	case limit.Unlimited && known:
		r.fail(n, "an unlimited rate_limit takes no unit")
	case !limit.Unlimited && !known:
		r.fail(n, "the unit %q is not second, minute, hour, day, week, month or year", unit)
	}
	r.list(replaces, "replaces", func(item *yaml.Node) {
		var name string
		r.mapping(item, "an item of replaces", fields{"name": &name})
		switch name {
		case "":
			r.fail(item, "an item of replaces has no name")
		case limit.Name:
			r.fail(item, "the limit %q replaces itself", name)
		}
		limit.Replaces = append(limit.Replaces, name)
	})
}

func limitName(path string) string { return limitNamePrefix + strings.ToValidUTF8(shorten(path), "?") }

func shorten(text string) string { return text[:min(len(text), maxLimitName)] }
