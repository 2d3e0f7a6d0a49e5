package auth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Roles names the groups and the email addresses that get each role.
type Roles struct{ Admins, Viewers []string }

// person is what the provider says of someone.
type person struct {
	subject, username, email string
	emailVerified            bool
	groups                   []string
}

// read adds the claims that decode gives.
func (p *person) read(decode func(any) error, groupsClaim string) error {
	var claims map[string]any
	if err := decode(&claims); err != nil {
		return err
	}
	// An address and the word that it is verified must come from the same place. Some providers send "true" as text.
	if email, _ := claims["email"].(string); email != "" && !p.emailVerified {
		p.email, p.emailVerified = email, claims["email_verified"] == true || claims["email_verified"] == "true"
	}
	username, _ := claims["preferred_username"].(string)
	p.username = cmp.Or(p.username, username)
	groups, isList := claims[groupsClaim].([]any)
	if !isList {
		groups = []any{claims[groupsClaim]}
	}
	for _, group := range groups {
		if name, ok := group.(string); ok {
			p.groups = append(p.groups, name)
		}
	}
	return nil
}

// name stands for the person in the audit log. One that they could have chosen is marked, and so is no admin's.
func (p person) name() string {
	if p.emailVerified && strings.Contains(p.email, "@") {
		return p.email
	}
	return "sso:" + cmp.Or(p.username, p.subject)
}

// String describes the person for the log.
func (p person) String() string {
	return fmt.Sprintf("%.200q (email %.200q, groups %.100q)", p.name(), p.email, p.groups[:min(len(p.groups), 20)])
}

// matching returns the entries of both lists that name a person.
func (r Roles) matching(p person) []string {
	return slices.DeleteFunc(slices.Concat(r.Admins, r.Viewers), func(entry string) bool {
		return !slices.Contains(p.groups, entry) && (!p.emailVerified || !sameEmail(entry, p.email))
	})
}

// of is the highest role among some entries, or "" if none of them has one.
func (r Roles) of(entries []string) Role {
	anyIn := func(list []string) bool {
		return slices.ContainsFunc(entries, func(entry string) bool { return slices.Contains(list, entry) })
	}
	switch {
	case anyIn(r.Admins):
		return Admin
	case anyIn(r.Viewers):
		return Viewer
	}
	return ""
}

// sameEmail ignores case. The lengths are compared because Unicode folds some other letters, such as the Kelvin sign, to ASCII's.
func sameEmail(entry, email string) bool {
	return strings.Contains(entry, "@") && len(entry) == len(email) && strings.EqualFold(entry, email)
}
