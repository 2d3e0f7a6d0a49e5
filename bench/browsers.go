package main

import "net/http"

// browsers floods forward-auth with callers that have spent their allowance, and that each get the 429 page.
func (b *bench) browsers() {
	open, spent := b.limiterd(), b.limiterd()
	spent.admin("PATCH", "/settings", `{"anonymous_hourly": 1, "action_message": "Ask for a larger allowance.", "action_url": "https://example.com/plans"}`)
	spent.play(batches(identities, byAddress))
	headers := []string{"Accept: text/html,application/xhtml+xml,*/*;q=0.8", "X-Forwarded-Method: GET", "X-Forwarded-Uri: /"}

	allowed := open.trial("/v1/auth, allowed", forwarded(identities, address, "/v1/auth", headers...))
	pages := forwarded(identities, address, "/v1/auth", headers...)
	pages.Status, pages.Verdict = http.StatusTooManyRequests, "Please come back in"
	denied := spent.trial("/v1/auth, denied with the page", pages)
	b.compare(allowed, denied)
	b.AtMost("flood of browsers, CPU over an allowed check's", denied.cpu.Over(allowed.cpu), 1.3)
}
