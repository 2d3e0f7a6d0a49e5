package accesslog

import (
	"errors"
	"strings"
)

var errEnvoyAddress = errors.New("it has no client address, which Envoy logs only with use_remote_address")

// readHAProxy reads the format of `option httplog`:
//
//	client:port [time] frontend backend/server timers status bytes cookies… {headers} "request"
func readHAProxy(line string, f *fields) error {
	client, rest := word(line, 0)
	accepted, rest, closed := strings.Cut(rest[1:], "] ")
	status, rest := word(rest, 3)
	_, request, quoted := strings.Cut(rest, ` "`) // HAProxy encodes a quote in a captured header or a path
	if !closed || !quoted {
		return errFormat
	}
	f[peerField], f[timeField], f[statusField] = withoutPort(client), accepted, status
	return f.splitRequest(strings.TrimSuffix(request, `"`))
}

// readEnvoy reads Envoy's default format, and Istio's, which has the parts in parentheses too:
//
//	[time] "request" status flags (details "failure") sizes… "forwarded" "agent" "id" "host" "upstream" (cluster local local peer …)
func readEnvoy(line string, f *fields) error {
	started, rest, _ := strings.Cut(line[1:], `] "`)
	if err := f.splitRequest(rest); err != nil {
		return err
	}
	f[timeField] = started
	f[statusField], rest = word(rest, 3)
	forwarded, rest, _ := cutQuoted(rest)
	if !strings.HasPrefix(rest, ` "`) { // that was Istio's failure
		forwarded, rest, _ = cutQuoted(rest)
	}
	// Envoy escapes no quote in the agent, so the fields after it are found from the end.
	upstream := strings.LastIndex(rest, `" "`)
	host := strings.LastIndex(rest[:max(upstream, 0)], `" "`)
	if host < 0 {
		return errCutOff
	}
	f[hostField] = rest[host+len(`" "`) : upstream]
	if forwarded == "-" {
		if f[peerField], _ = word(rest[upstream+len(`" `):], 4); f[peerField] == "" {
			return errEnvoyAddress
		}
		return nil
	}
	comma := strings.LastIndexByte(forwarded, ',') // Envoy has put the peer last
	f[peerField], f[forwardedField] = forwarded[comma+1:], forwarded[:max(comma, 0)]
	return nil
}

// readALB reads what follows the type in a line of AWS's Application Load Balancer:
//
//	time balancer client:port target:port timer timer timer status status bytes bytes "request" …
func readALB(line string, f *fields) error {
	f[timeField], line = word(line, 0)
	client, rest := word(line, 1)
	f[peerField] = withoutPort(client)
	f[statusField], rest = word(rest, 4)
	if _, rest = word(rest, 2); !strings.HasPrefix(rest, `"`) {
		return errFormat
	}
	return f.splitRequest(rest[1:])
}
