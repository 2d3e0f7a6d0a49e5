package main

import "fmt"

// planFile is a plan of three limits and two keyed rules, all out of the load's reach.
const planFile = `
tiers:
  - name: pro
    rps: 1000000
    burst: 1000000000
    limits:
      hourly: {count: 1000000000, seconds: 3600}
      monthly: {count: 1000000000000, period: month}
rules:
  - {id: account, limit: {count: 1000000000, seconds: 3600, per: ["key:account"]}}
  - {id: model, path: "/models/{model}", limit: {count: 1000000000, seconds: 3600, per: [caller, "param:model"]}}
`

func onThePlan(i int) (check, want string) {
	return fmt.Sprintf(`{"publisher":"%d","tier":"pro","path":"/models/large","keys":{"account":"a%d"}}`, i, i), fmt.Sprintf(`"publisher:%d"`, i)
}

func (b *bench) plans() {
	d := b.limiterd()
	b.cli(d, "policy", "apply", b.file("plan.yaml", planFile))
	nginx, planned := b.nginx(), d.trial("a plan of three limits, and two keyed rules", checks(identities, onThePlan))
	b.compare(nginx, planned)
	expect(d.metric("limiterd_keys_tracked") == 2*identities, "the keyed rules did not count every caller")
	b.AtMost("a check on a plan, CPU over nginx's", planned.cpu.Over(nginx.cpu), 1.2)
}
