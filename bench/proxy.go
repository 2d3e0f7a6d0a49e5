package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/bench/load"
)

// nginxProxy takes the app's address, the lines before the server, its address, and the lines that guard its location.
const nginxProxy = `upstream app { server %s; keepalive 128; keepalive_requests 1000000000; }
	proxy_http_version 1.1;
	proxy_set_header Connection "";
	proxy_set_header Host $host;
	proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
	%s
	server { listen %s; location / { proxy_pass http://app; %s } }`

// nginxAuthRequest is the least that asks limiterd and passes on its three limit headers.
const nginxAuthRequest = `auth_request /limiterd;
		auth_request_set $limit $upstream_http_x_ratelimit_limit;
		auth_request_set $remaining $upstream_http_x_ratelimit_remaining;
		auth_request_set $reset $upstream_http_x_ratelimit_reset;
		add_header X-RateLimit-Limit $limit;
		add_header X-RateLimit-Remaining $remaining;
		add_header X-RateLimit-Reset $reset;
	}
	location = /limiterd {
		internal;
		proxy_pass http://limiterd/v1/auth-nginx;
		proxy_pass_request_body off;
		proxy_set_header Connection "";
		proxy_set_header Content-Length "";
		proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
		proxy_set_header X-Forwarded-Method $request_method;
		proxy_set_header X-Forwarded-Host $host;
		proxy_set_header X-Forwarded-Uri $request_uri;`

// proxy measures all the CPU in front of an app. The app is nginx with a fixed answer of 1 KB, on the load's core.
func (b *bench) proxy() {
	app := freeAddress()
	b.startNginx(b.loadCore, app, fmt.Sprintf(`server { listen %s; return 200 "the app%s"; }`, app, strings.Repeat(".", 1017)))
	traffic := func() *load.Script {
		script := forwarded(identities, address, "/v2/packages", "User-Agent: bench/1.0", "Accept: */*")
		script.Verdict = "the app"
		return script
	}
	nginxBefore := func(lines, guard string, slack int) *server {
		listen := freeAddress()
		s := b.startNginx(b.serverCore, listen, fmt.Sprintf(nginxProxy, app, lines, listen, guard))
		s.proveLimit(forwarded(1, outsiderAddress, "/"), slack)
		return s
	}

	nginx := nginxBefore("limit_req_zone $http_x_forwarded_for zone=callers:64m rate=60r/m; limit_req_log_level info;",
		fmt.Sprintf("limit_req zone=callers burst=%d nodelay;", allowance), refillSlack).trial("nginx proxy_pass with limit_req", traffic())

	listen := freeAddress()
	d := b.start(setup{args: []string{"--upstream", "http://" + app, "--proxy-listen", listen}})
	d.address = listen
	d.proveLimit(forwarded(1, outsiderAddress, "/"), 0)
	ours := d.trial("limiterd --upstream", traffic())

	asked := b.limiterd()
	asking := nginxBefore(fmt.Sprintf("upstream limiterd { server %s; keepalive 128; keepalive_requests 1000000000; }", asked.address),
		nginxAuthRequest, 0).trial("nginx with auth_request: nginx's share", traffic())
	share := &trial{name: "nginx with auth_request: limiterd's share", server: asked.server, work: asking.work}
	// The two rows have turns of their own, in which both programs work. Each is charged only for its own turn.
	asking.ownTurnsOnly, share.ownTurnsOnly = true, true

	b.compare(nginx, ours, asking, share)
	b.AtMost("reverse proxy, CPU over nginx's with proxy_pass and limit_req", ours.cpu.Over(nginx.cpu), 1.3)
	both := slices.Clone(asking.cpu)
	for round := range both {
		both[round] += share.cpu[round]
	}
	b.Note("nginx with auth_request and limiterd together: %v µs, and %v times nginx with limit_req", both, both.Over(nginx.cpu))
}
