package answer

// Limits on what the check listener accepts.
const (
	MaxHeaderBytes = 64 << 10
	MaxCheckBytes  = 64 << 10
	MaxBatchBytes  = 4 << 20
	MaxBatchChecks = 1000
	MaxCost        = 1_000_000_000
	// MaxEntries and MaxEntryBytes bound a check's headers and keys, and each name and value in them.
	MaxEntries    = 32
	MaxEntryBytes = 1 << 10
)

// TokenHeader carries the check listener's own token.
const TokenHeader = "X-Limiterd-Token"

// Check is the body of POST /v1/check. An empty field is absent.
type Check struct {
	// IP is the peer that the app saw. It is required unless Customer, Publisher or Token identifies the caller.
	IP string `json:"ip,omitempty"`
	// ForwardedFor is the raw value of the request's forwarding header.
	ForwardedFor string `json:"forwarded_for,omitempty"`
	// Customer is the id of a customer that the app has authenticated. It comes before Publisher.
	Customer string `json:"customer,omitempty"`
	// Publisher is a user that the app has authenticated.
	Publisher string `json:"publisher,omitempty"`
	// Tier is the id of the tier that a publisher is on.
	Tier    string `json:"tier,omitempty"`
	Token   string `json:"token,omitempty"`
	Session string `json:"session,omitempty"`
	Method  string `json:"method,omitempty"`
	Host    string `json:"host,omitempty"`
	Path    string `json:"path,omitempty"`
	// Headers and Keys are what rules match on and count by.
	Headers map[string]string `json:"headers,omitempty"`
	Keys    map[string]string `json:"keys,omitempty"`
	// RawHeaders is all the request's headers, as a name, its value, the next name, and so on. limiterd reads them as
	// its reverse proxy would.
	RawHeaders []string `json:"raw_headers,omitempty"`
	// Cost is nil for the default. 0 asks whether a cost of 1 would pass, and changes nothing.
	Cost *int64 `json:"cost,omitempty"`
	// Settle asks for a ticket, with which to set the cost afterwards.
	Settle bool `json:"settle,omitempty"`
}

// TextField is one of a check's fields that hold a string.
type TextField struct {
	Name  string
	Value *string
}

// TextFields lets the client's encoder and the daemon's decoder do without reflection. The commonest come first.
func (c *Check) TextFields() [10]TextField {
	return [...]TextField{
		{"ip", &c.IP}, {"path", &c.Path}, {"method", &c.Method}, {"host", &c.Host}, {"token", &c.Token}, {"publisher", &c.Publisher},
		{"session", &c.Session}, {"forwarded_for", &c.ForwardedFor}, {"customer", &c.Customer}, {"tier", &c.Tier},
	}
}
