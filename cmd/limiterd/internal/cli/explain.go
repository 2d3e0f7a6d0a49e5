package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

type explainCmd struct {
	remote `json:"-"`
	Caller string `json:"-" arg:"" optional:"" help:"An address, or an identity such as publisher:12345 or customer:acme."`

	Identity     string            `json:"identity,omitempty" kong:"-"`
	IP           string            `json:"ip,omitempty" name:"ip" placeholder:"ADDRESS" help:"The peer that the app saw."`
	ForwardedFor string            `json:"forwarded_for,omitempty" placeholder:"TEXT" help:"The value of the forwarding header."`
	Token        string            `json:"token,omitempty" placeholder:"TOKEN" help:"The request's token."`
	Session      string            `json:"session,omitempty" placeholder:"TEXT" help:"The value of the session cookie."`
	Tier         string            `json:"tier,omitempty" placeholder:"ID" help:"The tier that the check names for a publisher."`
	Method       string            `json:"method,omitempty" placeholder:"METHOD" help:"The request's method."`
	Host         string            `json:"host,omitempty" placeholder:"HOST" help:"The request's host."`
	Path         string            `json:"path,omitempty" placeholder:"PATH" help:"The request's path."`
	Header       map[string]string `json:"headers,omitempty" mapsep:"none" placeholder:"NAME=VALUE" help:"A header; may be repeated."`
	Key          map[string]string `json:"keys,omitempty" mapsep:"none" placeholder:"NAME=VALUE" help:"A key of the check; may be repeated."`
	Cost         int64             `json:"cost,omitempty" placeholder:"N" help:"The check's cost."`
}

func (explainCmd) Help() string {
	return `It charges nothing.

Examples:

	limiterd explain 203.0.113.7
	limiterd explain 203.0.113.7 --method POST --path /login --key account=alice
	limiterd explain customer:acme --cost 500`
}

// explained is the part of an explanation that is told in sentences.
type explained struct {
	Allowed, Hopeless, Exempt bool
	Identity, Tier            string
	Cost                      int64
	LimitName                 string `json:"limit_name"`
	ShadowLimit               string `json:"shadow_limit"`
	RetryAfter                int64  `json:"retry_after"`
	UntrustedForward          bool   `json:"untrusted_forward"`
	Block                     *struct {
		Rule    string
		Expires *time.Time
	}
	Steps        []struct{ Detail string }
	Rules, Notes []string
	UsedUp       []string `json:"used_up"`
	Limits       []json.RawMessage
}

func (c *explainCmd) Run(ctx context.Context, s *session) error {
	if addr, isAddress := identity.ParseAddr(c.Caller); !isAddress {
		c.Identity = c.Caller
	} else if c.IP == "" {
		c.IP = addr.String()
	} else {
		return usageError("give the address once: as the argument, or with --ip")
	}
	var answer json.RawMessage
	if err := s.api.Do(ctx, http.MethodPost, "/explain", c, &answer); err != nil {
		return err
	}
	if s.json {
		return s.printJSON(answer)
	}
	var x explained
	if err := json.Unmarshal(answer, &x); err != nil {
		return fmt.Errorf("read the daemon's answer: %w", err)
	}
	if !s.csv {
		for _, sentence := range x.sentences() {
			s.say("%s", sentence)
		}
		if len(x.Limits) == 0 {
			return nil
		}
		s.say("")
	}
	return s.printItems(newResource("", "limit_name kind limit remaining reset fits").withOptional("period site shadow"), x.Limits)
}

func (x *explained) sentences() []string {
	sentences := []string{x.verdict()}
	add := func(applies bool, format string, args ...any) {
		if applies {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	add(x.ShadowLimit != "", "The shadow limit %s would deny it.", x.ShadowLimit)
	add(len(x.UsedUp) > 0, "The caller has used up %s, which denies the requests that meet it.", strings.Join(x.UsedUp, " and "))
	add(x.UntrustedForward, "The forwarding header is ignored, because the peer is not a trusted proxy.")
	for _, step := range slices.Compact(x.Steps) {
		sentences = append(sentences, step.Detail)
	}
	add(x.Identity == "", "These are the limits of a new anonymous caller.")
	add(x.Tier != "", "It is on the tier %s.", x.Tier)
	add(len(x.Rules) > 0, "These rules apply: %s.", strings.Join(x.Rules, ", "))
	add(x.Exempt, "It is exempt from the usual limits.")
	add(x.Cost != 1, "It costs %d.", x.Cost)
	return append(sentences, x.Notes...)
}

func (x *explained) verdict() string {
	switch {
	case x.Allowed:
		return "This request would be allowed."
	case x.Block != nil && x.Block.Expires != nil:
		return fmt.Sprintf("This request is blocked until %s, by rule:%s.", x.Block.Expires.UTC().Format(time.RFC3339), x.Block.Rule)
	case x.Block != nil:
		return fmt.Sprintf("This request is blocked by rule:%s, which does not expire.", x.Block.Rule)
	case x.Hopeless:
		return fmt.Sprintf("This request would be denied by %s, and waiting will not help.", x.LimitName)
	default:
		return fmt.Sprintf("This request would be denied by %s for another %s.", x.LimitName, time.Duration(x.RetryAfter)*time.Second)
	}
}
