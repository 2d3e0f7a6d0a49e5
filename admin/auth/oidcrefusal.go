package auth

// Refusal is why a sign-in through the OpenID provider failed.
type Refusal struct {
	// Code travels in the address of the sign-in page. Text would let any link put words there.
	Code string
	// Cause is for the log, and may be nil.
	Cause error
}

func refuse(code string, cause error) error { return &Refusal{Code: code, Cause: cause} }

func (r *Refusal) Error() string { return RefusalMessage(r.Code) }

const (
	providerUnavailable = "unavailable"
	providerRefused     = "refused"
	wrongState          = "state"
	wrongNonce          = "nonce"
	wrongIssuer         = "issuer"
	wrongAudience       = "audience"
	wrongClient         = "client"
	badCode             = "code"
	badToken            = "token"
	unverifiedEmail     = "unverified_email"
	noRole              = "no_role"
	noUserInfo          = "user_info"
)

// RefusalMessage tells a person what happened and what to do. It is empty for an unknown code.
func RefusalMessage(code string) string {
	const askOperator = "Ask whoever runs limiterd to "
	return map[string]string{
		providerUnavailable: "The identity provider does not answer. Try again in a moment. If it stays down, an admin can get in with `limiterd admins sign-in-link`.",
		providerRefused:     "The identity provider did not sign you in. Try again, or ask its administrator to give you access to limiterd.",
		wrongState:          "This sign-in was not started in this browser, was used already, or took more than 10 minutes. Start it again from this page.",
		wrongNonce:          "The identity provider's answer belongs to another sign-in. Start it again from this page.",
		wrongIssuer:         "The answer came from another issuer than the one that limiterd trusts. " + askOperator + "check --oidc-issuer; its log has the details.",
		wrongAudience:       "The identity provider's answer was meant for another application. " + askOperator + "check --oidc-client-id.",
		wrongClient:         "The identity provider does not accept limiterd's credentials. " + askOperator + "check --oidc-client-id and LIMITERD_OIDC_CLIENT_SECRET.",
		badCode:             "The identity provider's code has expired or was used already. Start the sign-in again from this page.",
		badToken:            "The identity provider's answer could not be verified. " + askOperator + "read its log, and to check the machine's clock.",
		unverifiedEmail:     "Your email address is not verified. Verify it at the identity provider, and then sign in again.",
		noRole:              "Your account has no role in limiterd. " + askOperator + "add your group or email address to --oidc-admins or --oidc-viewers.",
		noUserInfo:          "The identity provider did not say which groups you are in. Try again in a moment. If that fails too, ask whoever runs limiterd to read its log.",
	}[code]
}
