// Package auth says who is acting on the admin API and what they may do. It keeps the named admins with their
// passwords, the sessions of people who signed in through an OpenID provider, and the API tokens.
package auth

import (
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// Kind names admins in the audit log and in errors.
const Kind policy.Kind = "admin"

// Role says what an admin may do.
type Role string

// An Admin may do everything. A Viewer may read, and change nothing.
const (
	Admin  Role = "admin"
	Viewer Role = "viewer"
)

// Account is a named admin, without its secrets.
type Account struct {
	Name    string    `json:"name"`
	Role    Role      `json:"role" enum:"admin,viewer"`
	Created time.Time `json:"created"`
}

// record is an account as it is stored. It does not change once it is in a Registry.
type record struct {
	Account
	Password password `json:"password"`
	Sessions sessions `json:"sessions"`
}

// fold makes names match whatever their case.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkName(name string) error {
	letterOrDigit := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' }
	if name == "" || len(name) > 64 || !letterOrDigit(rune(name[0])) ||
		strings.ContainsFunc(name, func(r rune) bool { return !letterOrDigit(r) && !strings.ContainsRune("._-+@", r) }) {
		return policy.Invalid("name", "must be 1 to 64 letters, digits and ._-+@, and start with a letter or digit")
	}
	return nil
}

func checkRole(role Role) error {
	if role != Admin && role != Viewer {
		return policy.Invalid("role", "must be %s or %s", Admin, Viewer)
	}
	return nil
}
