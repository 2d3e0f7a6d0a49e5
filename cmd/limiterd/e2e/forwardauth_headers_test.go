package e2e

import (
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// tellHeaderStories holds for every documented proxy config and middleware in front of echoApp.
func tellHeaderStories(t *testing.T, vs *visitors, d *rig.Daemon) {
	d.Admin("PATCH", "/settings", `{"token_header":"X-Api-Key"}`).Want(200)
	d.Admin("POST", "/rules", `{"id":"old-app", "headers":{"X-App-Version":"1.*"}, "limit":{"count":1, "seconds":600}}`).Want(201)

	vs.run(t, "the app learns who called, from limiterd alone", func(v *visitor) {
		forged := []string{"X-Limiterd-Identity", "customer:acme", "x-limiterd-identity", "customer:other"}
		v.expectHeader(v.get(200, "/", forged...), "App-Saw-Identity", "ip:"+v.ip)
		v.expectHeader(v.get(200, "/health", forged...), "App-Saw-Identity", "ip:"+v.ip)
	})
	vs.run(t, "a key in the token header identifies its owner", func(v *visitor) {
		token := d.Admin("POST", "/tokens", map[string]any{"publisher": "zoë " + v.ip}).Want(201).Object()["token"].(string)
		v.expectHeader(v.get(200, "/", "X-API-Key", token), "App-Saw-Identity", "publisher:zo%C3%AB%20"+v.ip)
	})
	vs.run(t, "a rule sees the header that it names", func(v *visitor) {
		v.get(200, "/", "X-App-Version", "1.4")
		v.expectBody(v.get(429, "/", "X-App-Version", "1.5"), `"rule:old-app"`)
		v.get(200, "/", "X-App-Version", "2.0")
	})
}

func tellCacheStory(t *testing.T, vs *visitors) {
	vs.run(t, "a response that a CDN may cache has no limit headers", func(v *visitor) {
		v.expectHeader(v.get(200, "/", "Answer-Cache-Control", "public, max-age=60"), "X-RateLimit-Remaining", "")
		v.expectHeader(v.get(200, "/", "Answer-Cache-Control", "max-age=60"), "X-RateLimit-Limit", "")
		v.expectHeader(v.get(200, "/", "Answer-Cache-Control", "private, max-age=60"), "X-RateLimit-Remaining", "0")
	})
}
