package main

func (b *bench) singleChecks() {
	d := b.limiterd()
	d.proveLimit(checks(1, theOutsider), 0)
	nginx, gubernator, ours := b.nginx(), b.gubernator(1), d.trial("limiterd /v1/check", checks(identities, byAddress))
	b.compare(nginx, ours, b.haproxy(), b.redis(1), gubernator)
	b.AtMost("JSON check, CPU over nginx's", ours.cpu.Over(nginx.cpu), 1)
	b.AtLeast("JSON check, rate over Gubernator's", ours.rate.Over(gubernator.rate), 10)
}

func (b *bench) forwardAuth() {
	d := b.limiterd()
	d.proveLimit(forwarded(1, outsiderAddress, "/v1/auth"), 0)
	// The same facts in both forms, as a proxy and an app would send them.
	auth := d.trial("limiterd /v1/auth", forwarded(identities, address, "/v1/auth",
		"X-Forwarded-Method: GET", "X-Forwarded-Host: example.com", "X-Forwarded-Uri: /v2/packages"))
	json := d.trial("limiterd /v1/check", checks(identities, func(i int) (string, string) {
		return `{"ip":"` + address(i) + `","method":"GET","host":"example.com","path":"/v2/packages"}`, address(i)
	}))
	nginx := b.nginx()
	b.compare(nginx, auth, json)
	b.AtMost("forward-auth, CPU over nginx's", auth.cpu.Over(nginx.cpu), 1)
	b.AtMost("forward-auth, CPU over a JSON check's", auth.cpu.Over(json.cpu), 1)
}

func (b *bench) batchChecks() {
	nginx, ours := b.nginx(), b.limiterd().trial("limiterd /v1/check/batch", batches(identities, byAddress))
	nginx.name += ", one a request"
	b.compare(nginx, ours, b.redis(batchSize), b.gubernator(batchSize))
	b.AtLeast("batches of 100, rate over nginx's", ours.rate.Over(nginx.rate), 21)
}

func (b *bench) flood() {
	open, one, many := b.limiterd(), b.limiterd(), b.limiterd()
	one.proveLimit(checks(1, theOutsider), 0)
	many.admin("PATCH", "/settings", `{"anonymous_hourly": 1}`)
	crowd := batches(million, byAddress)
	many.play(crowd)

	judge := func(form string, allowed, fromOne, fromMany *trial) {
		b.compare(allowed, fromOne, fromMany)
		b.AtMost("flood of "+form+" from one identity, CPU over allowed", fromOne.cpu.Over(allowed.cpu), 1.25)
		b.AtMost("flood of "+form+" from a million, CPU over allowed", fromMany.cpu.Over(allowed.cpu), 1.25)
	}
	judge("batches",
		open.trial("batches, allowed", batches(identities, byAddress)),
		one.coldTrial("batches, one denied", denied(batches(batchSize, theOutsider))),
		many.coldTrial("batches, a million denied", denied(crowd)))
	judge("checks",
		open.coldTrial("checks, allowed", checks(identities, byAddress)),
		one.coldTrial("checks, one denied", denied(checks(1, theOutsider))),
		many.coldTrial("checks, a million denied", denied(checks(million, byAddress))))
}
