package answer

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

//go:embed page.html
var defaultPage string

// Page is the 429 that a browser gets. It is safe for concurrent use.
type Page struct {
	template *template.Template
	cache    *pageCache // nil if the template must run for each denial
}

// pageData is what a template sees: the fields of the Result, and these.
type pageData struct {
	*Result
	// Wait is RetryAfter in words, such as "29 minutes". It is empty where waiting cannot help.
	Wait         string
	ActionIsMail bool
}

// DefaultPage is the built-in page, which loads nothing and runs no script.
func DefaultPage() *Page {
	return &Page{template.Must(template.New("page").Parse(defaultPage)), newPageCache(defaultPage)}
}

// ParsePage reads an operator's html/template. Some mistakes show only when a template runs, so it is tried on
// each kind of denial.
func ParsePage(text string) (*Page, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the template is empty")
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("the template is not UTF-8 text")
	}
	parsed, err := template.New("page").Parse(text)
	if err != nil {
		return nil, err
	}
	page := &Page{parsed, newPageCache(text)}
	usual := Result{Identity: "ip:203.0.113.7", Source: "IP", LimitName: "anonymous_hourly", Limit: 3600, Reset: 60, RetryAfter: 60}
	linked, blocked := usual, usual
	linked.Message, linked.ActionURL, linked.PortalURL = "Ask for more.", "https://example.com", "https://portal.example.com"
	blocked.Hopeless, blocked.Message, blocked.ActionURL = true, "Blocked.", "mailto:help@example.com"
	for _, sample := range []Result{usual, linked, blocked} {
		if err := page.Render(io.Discard, &sample); err != nil {
			return nil, err
		}
	}
	return page, nil
}

// Render writes the page for a denial. The message stays text, and a link that is not http, https or mailto is dead.
func (p *Page) Render(w io.Writer, r *Result) error {
	return p.execute(w, r, string(appendWait(nil, r.RetryAfter)))
}

func (p *Page) execute(w io.Writer, r *Result, wait string) error {
	data := pageData{Result: r, ActionIsMail: strings.HasPrefix(strings.ToLower(r.ActionURL), "mailto:")}
	if !r.Hopeless {
		data.Wait = wait
	}
	return p.template.Execute(w, &data)
}

// append writes what Render does, from the cache if it can.
func (p *Page) append(dst []byte, r *Result) ([]byte, error) {
	if p.cache != nil {
		if parts := p.cache.find(p, r); parts != nil {
			return appendParts(dst, parts, r), nil
		}
	}
	page := bytes.NewBuffer(dst)
	err := p.Render(page, new(*r)) // a copy, so that r can stay on its caller's stack
	return page.Bytes(), err
}

// appendWait writes a wait in words. It rounds up, so that whoever waits that long is let in.
func appendWait(dst []byte, seconds int64) []byte {
	const minute, hour, day = 60, 3600, 86400
	size, unit := int64(day), "day"
	switch {
	case seconds < 2*minute:
		size, unit = 1, "second"
	case seconds < 2*hour:
		size, unit = minute, "minute"
	case seconds < 2*day:
		size, unit = hour, "hour"
	}
	n := (seconds + size - 1) / size
	if dst = append(append(strconv.AppendInt(dst, n, 10), ' '), unit...); n != 1 {
		dst = append(dst, 's')
	}
	return dst
}
