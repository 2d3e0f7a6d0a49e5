package jwt

import (
	"slices"

	gojwt "github.com/golang-jwt/jwt/v5"
)

// ed25519Algorithms are two names of one algorithm: RFC 9864 replaces the first with the second.
func ed25519Algorithms() []string { return []string{"EdDSA", "Ed25519"} }

func isEd25519(algorithm string) bool { return slices.Contains(ed25519Algorithms(), algorithm) }

// ed25519Method gives the library's EdDSA the newer name, which the library does not know.
type ed25519Method struct{ *gojwt.SigningMethodEd25519 }

func (ed25519Method) Alg() string { return "Ed25519" }

func init() {
	method := ed25519Method{gojwt.SigningMethodEdDSA}
	gojwt.RegisterSigningMethod(method.Alg(), func() gojwt.SigningMethod { return method })
}
