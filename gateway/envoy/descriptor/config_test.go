package descriptor

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
)

const shop = `
domain: shop
descriptors:
  - {key: plan, value: "pro*", rate_limit: {unit: minute, requests_per_unit: 1}}
  - {key: plan, value: "p*l*s", rate_limit: {unit: minute, requests_per_unit: 2}}
  - {key: plan, value: pro, rate_limit: &hourly {unit: Hour, requests_per_unit: 3}}
  - key: plan
    rate_limit: {<<: *hourly, requests_per_unit: 4}
    descriptors:
      - {key: user, rate_limit: {unit: day, requests_per_unit: 5}}
  - key: file
    value: "img/*"
    share_threshold: true
    descriptors:
      - {key: user, shadow_mode: yes, rate_limit: {unit: year, requests_per_unit: 6}}
  - {key: port, value: 0443, rate_limit: {unit: week, requests_per_unit: 7}}
  - {key: open, rate_limit: ~, metadata: {anything: [1, 2]}}
`

func parse(content string) (*Config, error) { return Parse([]File{{"a.yaml", []byte(content)}}) }

func TestMatch(t *testing.T) {
	config, err := parse(shop)
	if err != nil || config.Warnings != nil {
		t.Fatal(err, config)
	}
	for entries, want := range map[string]string{
		"plan=pro":             "3 envoy:shop.plan_pro shop_plan_pro",
		"plan=proplus":         "1 envoy:shop.plan_pro* shop_plan_proplus",
		"plan=plus":            "2 envoy:shop.plan_p*l*s shop_plan_plus",
		"plan=free":            "4 envoy:shop.plan shop_plan_free",
		"plan=":                "4 envoy:shop.plan shop_plan_",
		"plan=free user=ann":   "5 envoy:shop.plan.user shop_plan_free_user_ann",
		"file=img/a user=ann":  "6 envoy:shop.file_img/*.user shop_file_img/*_user_ann",
		"file=img/b user=ann":  "6 envoy:shop.file_img/*.user shop_file_img/*_user_ann",
		"port=0443":            "7 envoy:shop.port_0443 shop_port_0443",
		"plan=pro user=ann":    "", // the exact value matched, and there is no going back
		"plan=free user=a b=c": "",
		"file=img/a":           "",
		"open=x":               "",
		"":                     "",
	} {
		var list []Entry
		for entry := range strings.FieldsSeq(entries) {
			key, value, _ := strings.Cut(entry, "=")
			list = append(list, Entry{key, value})
		}
		got := ""
		if key, limit := config.Domain("shop").Match(nil, list); limit != nil {
			got = fmt.Sprint(limit.RequestsPerUnit, " ", limit.LimitName, " ", string(key))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entries, got, want)
		}
	}
}

func TestWildcardsAgreeWithARegularExpression(t *testing.T) {
	random := seeded.Rand(1, 2)
	word := func(letters string) (text string) {
		for range random.IntN(6) {
			text += string(letters[random.IntN(len(letters))])
		}
		return text
	}
	for range 5000 {
		wildcard, text := &node{name: word("ab*") + "*" + word("ab")}, word("ab")+word("ab")
		new(node).add(wildcard)
		if want := regexp.MustCompile("^" + strings.ReplaceAll(wildcard.name, "*", ".*") + "$").MatchString(text); wildcard.fits([]byte(text)) != want {
			t.Fatalf("%q against %q: want %v", wildcard.name, text, want)
		}
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const head = "domain: d\ndescriptors:\n"
	bomb := head + "- &a0 {key: a}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("- &a%d {key: k%[1]d, descriptors: [{key: x, descriptors: [*a%d]}, {key: y, descriptors: [*a%[2]d]}]}\n", i+1, i)
	}
	for content, want := range map[string]string{
		"":                                      "line 1: the file has no domain",
		"domain: limiterd":                      "line 1: the domain \"limiterd\" is limiterd's own",
		"domain: [a]":                           "line 1: domain must be text",
		"domain: d\n\tx: y":                     "line 2",
		"domain: d\n7: x":                       `line 2: the key "7" is not supported`,
		head + "  key: a":                       "line 3: descriptors must be a list",
		head + "- text":                         "line 3: a descriptor must be a mapping",
		head + "- value: v":                     "line 3: a descriptor has no key",
		head + "- {key: a}\n- {key: a}":         `line 4: the descriptor "d.a" is given twice`,
		head + "- key: a\n  ratelimit: {}":      `line 4: the key "ratelimit" is not supported`,
		head + "- {key: a, shadow_mode: maybe}": "line 3: shadow_mode must be true or false",
		head + "- {key: a, value: b, share_threshold: true}":                           "line 3: share_threshold needs",
		head + "- key: a\n  rate_limit: {unit: minutes}":                               `line 4: the unit "minutes"`,
		head + "- key: a\n  rate_limit: {unit: day, unlimited: true}":                  "line 4: an unlimited rate_limit takes no unit",
		head + "- key: a\n  rate_limit: {unit: day, requests_per_unit: -1}":            "line 4: requests_per_unit must be a whole number",
		head + "- key: a\n  rate_limit: {unit: day, requests_per_unit: 1.500}":         "line 4: requests_per_unit must be a whole number",
		head + "- key: a\n  rate_limit: {unit: day, requests_per_unit: 4294967296}":    "line 4: requests_per_unit must be a whole number",
		head + "- key: a\n  rate_limit: {unit: day, replaces: [{}]}":                   "line 4: an item of replaces has no name",
		head + "- key: a\n  rate_limit: {unit: day, name: me, replaces: [{name: me}]}": `line 4: the limit "me" replaces itself`,
		head + "- &loop {key: a, descriptors: [*loop]}":                                "nested more than",
		bomb: "aliases stand for more than",
	} {
		if _, err := parse(content); err == nil || !strings.HasPrefix(err.Error(), "a.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q", content, err, want)
		}
	}
	_, err := Parse([]File{{"a.yaml", []byte("domain: d")}, {"b.yaml", []byte("\ndomain: d")}})
	if want := `b.yaml: line 2: the domain "d" is already defined in a.yaml`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWhatHasNoEffectIsAcceptedWithAWarning(t *testing.T) {
	config, err := parse("\ufeffdomain: x\r\ndomain: d\r\ndescriptors:\r\n- key: a\r\n  rate_limit: {unit: day, shadow_mode: true}\r\n---\r\ndomain: e\r\n")
	if err != nil {
		t.Fatal(err)
	}
	want := "a.yaml: line 6: only the first document of a file is read; a.yaml: line 2: domain is given twice, and the later one counts; " +
		"a.yaml: line 5: shadow_mode has no effect in a rate_limit; a.yaml: line 5: a rate_limit with no requests_per_unit denies every request"
	if _, limit := config.Domain("d").Match(nil, []Entry{{"a", "b"}}); limit.Shadow || strings.Join(config.Warnings, "; ") != want {
		t.Errorf("got %+v, with the warnings %q", limit, config.Warnings)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shop, "plan", "pro")
	f.Fuzz(func(t *testing.T, content, key, value string) {
		config, err := parse(content)
		if err != nil {
			return
		}
		for _, domain := range config.domains {
			if _, limit := domain.Match(nil, []Entry{{key, value}}); limit != nil && limit.Unlimited == (Seconds(limit.Unit) > 0) {
				t.Errorf("accepted %+v", limit)
			}
		}
	})
}
