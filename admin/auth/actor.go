package auth

import (
	"slices"
	"strings"
)

// Permission is a set of things that an actor may do. A route names those of which it needs any one.
type Permission uint8

// The first four are the scopes of API tokens.
const (
	// Read shows the policy, the usage and the state of the limits.
	Read Permission = 1 << iota
	// Customers changes customers, with their bindings, tokens and links.
	Customers
	// Policy changes the rest of the policy, and resets limits.
	Policy
	// Usage imports and ingests usage.
	Usage
	// Staff shows who the admins are. Viewers and admins have it, and no API token does.
	Staff
	// Administer covers admins, API tokens, webhooks and backups. No API token has it.
	Administer
	// SignedIn is what every known actor has.
	SignedIn
	// Anyone is what a stranger has too. A route that needs no more checks credentials itself.
	Anyone
)

// scopeNames are in the order of their bits.
var scopeNames = []string{"read", "customers", "policy", "usage"}

// scopes names the scopes among p.
func (p Permission) scopes() (names []string) {
	for bit, name := range scopeNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// permissionOfScopes ignores a name that is not a scope's.
func permissionOfScopes(names []string) (p Permission) {
	for bit, name := range scopeNames {
		if slices.Contains(names, name) {
			p |= 1 << bit
		}
	}
	return p
}

// Method is how an actor proved who they are.
type Method string

// A stranger's method is empty.
const (
	ByPassword   Method = "password"
	ByOIDC       Method = "oidc"
	ByAdminToken Method = "admin_token"
	ByAPIToken   Method = "api_token"
)

// Actor says who is acting and what they may do. The zero Actor is a stranger.
type Actor struct {
	// Name stands for the actor in the audit log.
	Name   string
	Method Method
	// Role is empty for an API token.
	Role    Role
	granted Permission
}

// AdminTokenActor is whoever has the admin token. No admin can have its name.
func AdminTokenActor() Actor { return Admin.actor("(token)", ByAdminToken) }

func (r Role) actor(name string, method Method) Actor {
	a := Actor{Name: name, Method: method, Role: r, granted: SignedIn | Read | Staff}
	if r == Admin {
		a.granted |= Customers | Policy | Usage | Administer
	}
	return a
}

// May reports whether the actor has any of the permissions.
func (a Actor) May(needs Permission) bool { return (a.granted|Anyone)&needs != 0 }

// Scopes names the scopes that the actor has.
func (a Actor) Scopes() []string { return a.granted.scopes() }

// Lacks says why a known actor may not do what needs one of the permissions.
func (a Actor) Lacks(needs Permission) string {
	switch {
	case a.Method != ByAPIToken:
		return "this needs the role admin, and " + a.Name + " is a viewer"
	case needs.scopes() == nil:
		return "no API token can do this: sign in as an admin, or use the admin token"
	}
	return "this needs the scope " + strings.Join(needs.scopes(), " or ") + ", and this API token has only " + strings.Join(a.Scopes(), ", ")
}
