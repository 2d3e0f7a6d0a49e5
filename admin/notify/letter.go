package notify

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"text/template"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"

	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
)

//go:embed letters.txt
var letterTexts string

var letters = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Option("missingkey=error").Funcs(template.FuncMap{
		"number": func(n any) string {
			return message.NewPrinter(language.English).Sprint(number.Decimal(n, number.MaxFractionDigits(3)))
		},
		"day":    func(text string) string { return reformat(text, "2 January 2006", time.RFC3339) },
		"moment": func(text string) string { return reformat(text, "2 January 2006 at 15:04 UTC", time.RFC3339) },
		"period": func(text string) string {
			return reformat(reformat(text, "January 2006", "2006-01"), "2 January 2006", time.DateOnly)
		},
		"trimPrefix": strings.TrimPrefix,
	}).Parse(letterTexts))
})

// reformat leaves a text that is not in the layout from as it is.
func reformat(text, to, from string) string {
	if t, err := time.Parse(from, text); err == nil {
		return t.UTC().Format(to)
	}
	return text
}

// letter is what the templates know. Data is the event's, by its JSON names.
type letter struct {
	Customer, Tier          string
	Data                    map[string]any
	Link, ActionURL, Sender string
}

// writeLetter gives the plain text of the mail about an event. A template's first line is its subject.
func writeLetter(p *policy.Policy, e event.Event, sender, link string) (subject, body string, _ error) {
	l := letter{Customer: e.Customer, Link: link, ActionURL: p.Settings().ActionURL, Sender: sender}
	if err := json.Unmarshal(e.Data, &l.Data); err != nil {
		return "", "", err
	}
	if customer, ok := p.Customer(e.Customer); ok {
		l.Customer = oneLine(customer.Name)
	}
	// A figure has the name that its tier had then.
	id, _ := l.Data["tier"].(string)
	name, _ := l.Data["tier_name"].(string)
	if tier, ok := p.Tier(id); ok && name == "" {
		name = tier.Name
	}
	l.Tier = oneLine(cmp.Or(name, id))

	var text strings.Builder
	err := errors.Join(letters().ExecuteTemplate(&text, string(e.Type), l), letters().ExecuteTemplate(&text, "closing", l))
	subject, body, _ = strings.Cut(strings.TrimSpace(text.String()), "\n")
	// A reader decodes =?…?= in a subject, so a name could otherwise show as something else.
	return strings.ReplaceAll(subject, "=?", "= ?"), "Hello,\n\n" + strings.TrimSpace(body) + "\n", err
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
