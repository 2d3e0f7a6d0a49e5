package addresses

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

const (
	maxDepth = 32
	// maxValues is more than a provider's file of the largest size has. Each takes time, however short it is.
	maxValues = 3_000_000
)

// A document is a provider's JSON. Providers differ in their keys and change them, so every string that is
// an address is taken, wherever it is. A string in an address's place that is not one is an error.
type document struct {
	text   []byte
	tokens *json.Decoder
	list   *List

	values        int
	line, counted int // the line at offset counted

	wanted   string // the service asked for, or ""
	picked   []bool // for each entry, whether it is that service's
	services map[string]bool
}

func readJSON(text []byte, service string, list *List) error {
	d := document{
		text: text, tokens: json.NewDecoder(bytes.NewReader(text)), list: list,
		line: 1, wanted: service, services: map[string]bool{},
	}
	d.tokens.UseNumber()
	for d.tokens.More() {
		if _, err := d.value("", 0); err != nil {
			return err
		}
	}
	if _, err := d.tokens.Token(); !errors.Is(err, io.EOF) {
		return sheet.Errorf(d.here(), "the JSON has more after its end")
	}
	if service == "" {
		return nil
	}
	kept := list.Entries[:0]
	for i, entry := range list.Entries {
		if i < len(d.picked) && d.picked[i] {
			entry.Service = service
			kept = append(kept, entry)
		}
	}
	if list.Entries = kept; len(kept) == 0 {
		return sheet.Errorf(0, "the file has no service %s; it has %s", sheet.Quote(service), abridge(slices.Sorted(maps.Keys(d.services))))
	}
	return nil
}

// abridge lists names from a file in a message.
func abridge(names []string) string {
	const most = 40
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, sheet.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}

// here returns the line of the last token read.
func (d *document) here() int {
	offset := int(d.tokens.InputOffset())
	d.line += bytes.Count(d.text[d.counted:offset], []byte("\n"))
	d.counted = offset
	return d.line
}

func (d *document) token() (json.Token, error) {
	token, err := d.tokens.Token()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, sheet.Errorf(d.here(), "the JSON stops short; fetch the file again")
	}
	if err != nil {
		return nil, sheet.Errorf(d.here(), "the JSON is malformed: %v", err)
	}
	return token, nil
}

// value reads one value. If it is a string but not an address, it returns that string.
func (d *document) value(key string, depth int) (string, error) {
	if depth > maxDepth {
		return "", sheet.Errorf(d.here(), "the JSON is nested more than %d deep", maxDepth)
	}
	if d.values++; d.values > maxValues {
		return "", sheet.Errorf(d.here(), "the JSON has more than %d values; split it", maxValues)
	}
	token, err := d.token()
	switch text, isString := token.(string); {
	case token == json.Delim('{'):
		return "", d.object(depth)
	case token == json.Delim('['):
		return "", d.array(key, depth)
	case !isString || text == "" || isLabel(key) || !strings.ContainsAny(text, ".:") && !namesAddresses(key):
		return text, err
	default:
		prefixes, err := parseCell(strings.TrimSpace(text))
		if err == nil {
			return "", d.list.add(Entry{Line: d.here()}, prefixes)
		}
		if namesAddresses(key) {
			return "", sheet.Errorf(d.here(), "%s %v", sheet.Quote(text), err)
		}
		return text, nil
	}
}

func (d *document) array(key string, depth int) error {
	first, mixed := len(d.list.Entries), false
	var stray error
	for d.tokens.More() {
		text, err := d.value(key, depth+1)
		if err != nil {
			return err
		}
		if text != "" && (stray == nil || !mixed && addressLike.MatchString(text)) {
			_, cause := parseCell(text)
			stray, mixed = sheet.Errorf(d.here(), "%s %v", sheet.Quote(text), cause), addressLike.MatchString(text)
		}
	}
	if stray != nil && (mixed || len(d.list.Entries) > first) {
		return stray
	}
	_, err := d.token()
	return err
}

func (d *document) object(depth int) error {
	first := len(d.list.Entries)
	labels := map[string]string{}
	for d.tokens.More() {
		token, err := d.token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		before := len(d.list.Entries)
		text, err := d.value(key, depth+1)
		if err != nil {
			return err
		}
		if isLabel(key) && text != "" {
			labels[key] = text
		}
		if depth == 0 { // GitHub and CloudFront have a key for each service
			d.belong(before, key)
		}
	}
	for i := first; i < len(d.list.Entries) && len(labels) > 0; i++ {
		entry := &d.list.Entries[i]
		entry.Name = cmp.Or(entry.Name, labels["customer"])
		entry.Note = cmp.Or(entry.Note, labels["note"])
		entry.Service = cmp.Or(entry.Service, labels["service"], labels["name"])
	}
	d.belong(first, cmp.Or(labels["service"], labels["name"]))
	_, err := d.token()
	return err
}

// belong records that the entries from first on are a service's.
func (d *document) belong(first int, service string) {
	if d.wanted == "" || service == "" || first == len(d.list.Entries) {
		return
	}
	d.services[service] = true
	if strings.EqualFold(service, d.wanted) {
		d.picked = append(d.picked, make([]bool, len(d.list.Entries)-len(d.picked))...)
		for i := first; i < len(d.picked); i++ {
			d.picked[i] = true
		}
	}
}

// isLabel reports whether a key describes the addresses beside it. AWS and Google say service, Azure name.
func isLabel(key string) bool {
	return key == "service" || key == "name" || key == "customer" || key == "note" || key == "id"
}

func namesAddresses(key string) bool {
	for _, ending := range []string{"prefix", "prefixes", "cidr", "cidrs", "addresses", "ip_list"} {
		if strings.HasSuffix(strings.ToLower(key), ending) {
			return true
		}
	}
	return false
}
