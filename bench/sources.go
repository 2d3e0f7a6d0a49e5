package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// unreachableRates keeps every limit in force, but out of the load's reach.
	unreachableRates = `{"publisher_hourly": 1000000000, "publisher_rps": 1000000, "publisher_burst": 1000000000, "safety_valve_rps": 1000000}`
	jwtSecret        = "bench-jwt-secret-0123456789abcdef0123456789"
)

// sources uses batches, in which the kernel's share is too small to hide a difference.
func (b *bench) sources() {
	d := b.start(setup{env: []string{"LIMITERD_JWT_SECRET=" + jwtSecret}})
	d.admin("PATCH", "/settings", unreachableRates)
	const customers = 10_000
	d.admin("POST", "/bindings/import", bindingList(identities, customers))

	plain := d.trial("IPv4", batches(identities, byAddress))
	session := d.trial("session", batches(identities, func(i int) (string, string) {
		return fmt.Sprintf(`{"ip":%q,"session":"%032x"}`, address(i), i), `"SESSION"`
	}))
	token := d.trial("1,000 tokens", batches(1000, d.byToken()))
	customer := d.trial("100,000 bindings of 10,000 customers", batches(identities, byBinding(customers)))
	b.compare(
		plain, session, token, customer,
		d.trial("IPv4, through two proxies", batches(identities, func(i int) (string, string) {
			return `{"ip":"127.0.0.1","forwarded_for":"` + address(i) + `, 127.0.0.2"}`, address(i)
		})),
		d.trial("IPv6", batches(identities, func(i int) (string, string) {
			return fmt.Sprintf(`{"ip":"3fff:%x:%x:1:8a2e:370:7334:1"}`, i>>8, i&0xff), `:1::/64"`
		})),
		d.trial("publisher", batches(identities, func(i int) (string, string) {
			return fmt.Sprintf(`{"publisher":"%d"}`, i), fmt.Sprintf(`"publisher:%d"`, i)
		})),
		d.trial("10,000 JWTs", batches(10_000, byJWT)),
	)
	b.AtMost("a session in a batch, CPU over an address's", session.cpu.Over(plain.cpu), 1.7)
	b.AtMost("a token in a batch, CPU over an address's", token.cpu.Over(plain.cpu), 1.7)
	b.AtMost("a customer in a batch, CPU over an address's", customer.cpu.Over(plain.cpu), 1.7)
}

// boundPrefix is the first three bytes of the i-th binding's /24. No other caller is in one.
func boundPrefix(i int) string { return fmt.Sprintf("%d.%d.%d.", 248+i>>16, i>>8&0xff, i&0xff) }

// bindingList is a file that spreads bindings over customers named c0, c1 and so on.
func bindingList(bindings, customers int) string {
	return "customer,cidr\n" + joined(0, bindings, "\n", func(i int) string {
		return fmt.Sprintf("c%d,%s0/24", i%customers, boundPrefix(i))
	})
}

func byBinding(customers int) caller {
	return func(i int) (string, string) {
		return `{"ip":"` + boundPrefix(i) + `7"}`, fmt.Sprintf(`"customer:c%d"`, i%customers)
	}
}

func byTokenOf(token string, publisher int) (check, want string) {
	return `{"ip":"` + outsider + `","token":"` + token + `"}`, fmt.Sprintf(`"publisher:%d"`, publisher)
}

// byToken makes each caller's token when it is first asked for.
func (d *daemon) byToken() caller {
	secrets := map[int]string{}
	return func(i int) (string, string) {
		if secrets[i] == "" {
			var made struct{ Token string }
			check(json.Unmarshal([]byte(d.admin("POST", "/tokens", fmt.Sprintf(`{"publisher": "%d"}`, i))), &made))
			secrets[i] = made.Token
		}
		return byTokenOf(secrets[i], i)
	}
}

func byJWT(i int) (check, want string) {
	claims := jwt.MapClaims{"sub": fmt.Sprint(i), "exp": time.Now().Add(24 * time.Hour).Unix()}
	return byTokenOf(must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))), i)
}

// ruleFile is a policy file of n rules, which match on each kind of field in turn. A tenth have a wildcard.
func ruleFile(n int) string {
	return "rules:\n" + joined(0, n, "\n", func(i int) string {
		match := [...]string{
			"path: /v2/packages/group-%d",
			"path: /v2/packages/group-%d, methods: [POST, PUT]",
			"host: tenant-%d.example.com",
			"cidrs: ['2001:db8:%x::/48']",
			"identities: ['publisher:%d']",
		}[i%5]
		if i%10 == 1 {
			match = [...]string{"path: '/v2/*/group-%d'", "path: '/v2/packages/{name}/*-%d'", "host: '*.tenant-%d.example.com'"}[i%3]
		}
		return fmt.Sprintf("  - {id: r%d, "+match+", limit: {count: 1000000000, seconds: 3600}}", i, i)
	})
}

func (b *bench) rules() {
	none, many := b.limiterd(), b.limiterd()
	b.cli(many, "policy", "apply", b.file("rules.yaml", ruleFile(1000)))
	asking := func(path string) caller {
		return func(i int) (string, string) {
			check, want := byAddress(i)
			return strings.TrimSuffix(check, "}") + `,"method":"GET","host":"example.com","path":"` + path + `"}`, want
		}
	}
	base := none.trial("no rules", batches(identities, asking("/v2/packages/other/1.0")))
	miss := many.trial("1,000 rules, none matches", batches(identities, asking("/v2/packages/other/1.0")))
	late := many.trial("1,000 rules, the 996th matches", batches(identities, asking("/v2/packages/group-995/1.0")))
	b.compare(base, miss, late)
	b.AtMost("µs that 1,000 rules add, none matching", miss.cpu.Minus(base.cpu), 1)
	b.AtMost("µs that 1,000 rules add, a late one matching", late.cpu.Minus(base.cpu), 1)
}

func (b *bench) socket() {
	tcp, unix := b.limiterd(), b.start(setup{socket: true})
	single, batch := checks(identities, byAddress), batches(identities, byAddress)
	b.compare(tcp.trial("checks, TCP", single), unix.trial("checks, unix socket", single))
	b.compare(tcp.trial("batches, TCP", batch), unix.trial("batches, unix socket", batch))
}
