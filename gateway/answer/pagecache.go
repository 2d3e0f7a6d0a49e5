package answer

import (
	"bytes"
	"crypto/rand"
	"regexp"
	"strings"
	"sync/atomic"
)

// Running the template for each of a flood of browsers would cost more than all the rest of the request. From one
// denial to the next little changes but the caller and the wait, so the template is run once with a marker for each of
// those, and the text between the markers is kept.

// maxRenderings is room for each limit that is denying at the same time.
const maxRenderings = 16

// pageCache keeps the latest renderings of one template.
type pageCache struct {
	marker     string
	renderings atomic.Pointer[[]*rendering]
}

// rendering is the page for all the denials that differ only in their caller and their wait.
type rendering struct {
	of    Result
	parts []pagePart // nil if a marker stands where it is not escaped as text
}

type pagePart struct {
	text string
	then byte // identityHole, waitHole, or 0 at the end
}

const (
	identityHole = 'I'
	waitHole     = 'W'
	// A marker ends in characters that each of html/template's contexts escapes in its own way.
	markerEnd, markerEndAsText = "< ", "&lt; "
)

// newPageCache gives nil for a template that may do more with a changing value than print it, or ask if it is empty.
func newPageCache(templateText string) *pageCache {
	plainUse := regexp.MustCompile(`\{\{-?\s*((else\s+)?if\s+(not\s+)?)?\.(Identity|Wait)\s*-?\}\}`)
	anyUse := regexp.MustCompile(`\.(Identity|Wait|RetryAfter|Reset|Remaining|Result|LimitHeaders)\b`)
	if anyUse.MatchString(plainUse.ReplaceAllString(templateText, "")) {
		return nil
	}
	cache := &pageCache{marker: rand.Text()}
	cache.renderings.Store(new([]*rendering))
	return cache
}

// find gives the parts of the page for a denial, or nil.
func (c *pageCache) find(p *Page, r *Result) []pagePart {
	like := *r
	if like.Reset, like.RetryAfter, like.Remaining = 0, 0, 0; like.Identity != "" {
		like.Identity = c.marker
	}
	known := *c.renderings.Load()
	for _, rendering := range known {
		if rendering.of == like {
			return rendering.parts
		}
	}
	made := &rendering{of: like, parts: c.render(p, like)}
	c.renderings.Store(new(append([]*rendering{made}, known[:min(len(known), maxRenderings-1)]...)))
	return made.parts
}

func (c *pageCache) render(p *Page, r Result) (parts []pagePart) {
	if r.Identity != "" {
		r.Identity = c.marker + string(identityHole) + markerEnd
	}
	var page bytes.Buffer
	if p.execute(&page, &r, c.marker+string(waitHole)+markerEnd) != nil || strings.Contains(page.String(), "ZgotmplZ") {
		return nil // that word is html/template's for a value that it has filtered out
	}
	for rest := page.String(); ; {
		text, marked, found := strings.Cut(rest, c.marker)
		if !found {
			return append(parts, pagePart{text: text})
		}
		if len(marked) == 0 || !strings.HasPrefix(marked[1:], markerEndAsText) {
			return nil
		}
		parts, rest = append(parts, pagePart{text, marked[0]}), marked[1+len(markerEndAsText):]
	}
}

func appendParts(dst []byte, parts []pagePart, r *Result) []byte {
	for _, part := range parts {
		switch dst = append(dst, part.text...); part.then {
		case identityHole:
			dst = appendHTML(dst, r.Identity)
		case waitHole:
			dst = appendWait(dst, r.RetryAfter)
		}
	}
	return dst
}

// appendHTML escapes text as html/template does.
func appendHTML(dst []byte, text string) []byte {
	for i := range len(text) {
		switch c := text[i]; c {
		case 0:
			dst = append(dst, "\uFFFD"...)
		case '&':
			dst = append(dst, "&amp;"...)
		case '<':
			dst = append(dst, "&lt;"...)
		case '>':
			dst = append(dst, "&gt;"...)
		case '"', '\'', '+':
			dst = append(dst, '&', '#', '0'+c/10, '0'+c%10, ';')
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
