package main

import (
	"fmt"
	"os"
	"strings"
)

const haproxyGlobal = "global\n\tnbthread 1\n\tmaxconn 400\n"

const haproxyAlone = `defaults
	mode http
	timeout connect 5s
	timeout client 1m
	timeout server 1m
frontend web
	bind %s
	default_backend app
backend app
	option forwardfor
	server app %s
`

// haproxySPOE runs the documented config, with HAProxy and limiterd on the server's core and the app on the load's.
func (b *bench) haproxySPOE() {
	app, aloneListen, listen, spoe := freeAddress(), freeAddress(), freeAddress(), freeAddress()
	b.startNginx(b.loadCore, app, fmt.Sprintf(`server { listen %s; return 200 "the app%s"; }`, app, strings.Repeat(".", 1017)))
	start := func(address, config string) *server {
		return b.serve([]int{b.serverCore}, address, nil, "haproxy", "-db", "-f", b.file("haproxy.cfg", haproxyGlobal+config))
	}
	alone := start(aloneListen, fmt.Sprintf(haproxyAlone, aloneListen, app))

	d := b.start(setup{args: []string{"--spoe-listen", spoe}})
	d.play(batches(identities, byAddress))
	// With a longer timeout, no request goes through unchecked when the machine stalls.
	agent := b.file("spoe.conf", strings.Replace(string(must(os.ReadFile("../docs/proxies/limiterd-spoe.conf"))), "80ms", "5s", 1))
	ours := strings.NewReplacer(":8080", listen, "127.0.0.1:3000", app, "127.0.0.1:8473", spoe, "limiterd-spoe.conf", agent)
	guarded := start(listen, ours.Replace(string(must(os.ReadFile("../docs/proxies/haproxy.cfg")))))
	guarded.proveLimit(forwarded(1, outsiderAddress, "/"), 0)

	script := forwarded(identities, address, "/v2/packages", "User-Agent: bench/1.0", "Accept: */*")
	script.Verdict = "the app"
	without, with := alone.coldTrial("HAProxy alone", script), guarded.coldTrial("HAProxy and limiterd", script)
	guarded.partner = d.server
	b.compare(without, with)
	b.AtMost("HAProxy with limiterd, CPU over HAProxy alone", with.cpu.Over(without.cpu), 3.3)
}
