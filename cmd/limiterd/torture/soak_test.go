package torture

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// soak is a daemon with every feature in use.
type soak struct {
	*rig.Daemon
	t         *testing.T
	metered   string
	registers []*register
	envoy     envoyCaller
	portal    string
}

func startSoak(t *testing.T) *soak {
	rig.ProbedBinary(t)
	// No hour turns, which would free memory and so hide a leak. The tables and the breach log fill within the first quarter.
	start := time.Date(2026, 3, 10, 12, 1, 0, 0, time.UTC)
	d := startProxy(t, rig.Config{
		Probed: true, Env: []string{"BENCH_WALL_STEP=" + time.Until(start).String()},
		Args: append(envoyArgs(t), "--max-identities", "4000", "--portal-listen", "127.0.0.1:0", "--portal-url", "https://usage.example.com"),
	})
	s := &soak{Daemon: d, t: t, envoy: dialEnvoy(t, d), portal: d.AwaitLog("ready")["portal_listen"].(string)}
	s.metered, _ = newMeters(d)
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":3600}`).Want(200)
	rig.NewReceiver(d, func(int) int { return 200 }, deliveredTypes()...)
	s.registers = newRegisters(d, start.Truncate(24*time.Hour).AddDate(0, 0, -3))
	addSettlingCustomer(d)
	return s
}

// The short soak has too few rounds to show a trend in memory, but each round would leak a goroutine or a descriptor.
func TestASoakLeaksNothing(t *testing.T) {
	t.Parallel()
	s := startSoak(t)
	rounds := sized(32, 2400)
	pace := time.NewTicker(sized(time.Millisecond, 250*time.Millisecond))
	defer pace.Stop()
	readings := map[string][]float64{}
	for round := range rounds {
		<-pace.C
		s.sendTraffic(round)
		s.administer(round)
		if round%sized(1, 10) == 0 {
			series := scrape(t, s.Daemon)
			for name, value := range map[string]float64{
				"goroutines": series["go_goroutines"], "descriptors": series["process_open_fds"],
				"own RSS, MiB": memory(t, s.PID(), "RssAnon"), "live heap, KiB": liveHeap(t, s.Daemon) / 1024,
			} {
				readings[name] = append(readings[name], value)
			}
		}
	}
	// 1,200 rounds lie between the second quarter and the fourth, so a leak of 900 bytes a round fails the long soak.
	for name, growth := range map[string]float64{"goroutines": 12, "descriptors": 12, "own RSS, MiB": sized(64.0, 12), "live heap, KiB": sized(8192.0, 1024)} {
		var quarters []float64
		for quarter := range slices.Chunk(readings[name], len(readings[name])/4) {
			quarters = append(quarters, slices.Min(quarter)) // a leak raises the least reading, and a job that is running does not
		}
		t.Logf("%s, the least of each quarter: %.0f", name, quarters)
		if quarters[3] > quarters[1]+growth {
			t.Errorf("%s grows", name)
		}
	}
	t.Logf("database %.1f MiB, log %.1f MiB", scrape(t, s.Daemon)["limiterd_database_size_bytes"]/mib, float64(len(s.Log()))/mib)
	s.Stop()
	if failures := s.LogLines("level", "error"); failures != nil {
		t.Errorf("the log has errors: %v", failures[0])
	}
}

func (s *soak) sendTraffic(round int) {
	t := s.t
	const each = 200
	for _, body := range []string{
		s.metered,
		batch(each, func(i int) string { return newcomer(round*each + i) }),
		batch(each, func(i int) string { return fmt.Sprintf(`{"publisher":"p%d","cost":%d}`, i, 1+i/190*100) }),
		batch(each/4, func(i int) string { // new keys, and tickets that are never settled
			return fmt.Sprintf(`{"publisher":"keyed","tier":"slots","path":"/keyed","keys":{"account":"%d-%d"}}`, round, i)
		}),
	} {
		rig.Call(t, "POST", s.URL("/v1/check/batch"), body).Want(200)
	}
	rig.Call(t, "POST", s.URL("/v1/settle"), settlement(s.Check(`{"customer":"settling"}`).Want(200).Object()["ticket"].(string))).Want(200)
	s.envoy.allowed(round*each, each/4, 1)
	rig.Call(t, "GET", s.URL("/v1/auth"), nil, "X-Forwarded-For", stranger(round)).Want(200)
	rig.Call(t, "POST", "http://"+s.ProxyListen+"/", "body", "X-Forwarded-For", stranger(round), "Connection", "close").Want(200)
	rig.Call(t, "GET", "http://"+s.ProxyListen+"/blocked", nil, "Accept", "text/html").Want(http.StatusTooManyRequests)
	for _, address := range listeners(s.Daemon) { // clients that give up
		dial(t, address, health+"POST /healthz HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n{").Close()
	}
}

func (s *soak) administer(round int) {
	reads := []string{
		"/overview", "/customers", "/identities?limit=20", "/breaches?order=desc&limit=20", "/customers/c0/p95/daily", "/policy", "/reports/monthly",
		"/audit?order=desc&limit=20", "/events?order=desc&limit=20", "/webhooks", "/customers/live/breakdown", "/networks?limit=20",
	}
	s.Admin("GET", reads[round%len(reads)], nil).Want(200)
	write := func(r *register, version int) {
		method, path, body := r.write(version)
		s.Admin(method, path, body).Want(200)
	}
	write(s.registers[0], round)
	write(s.registers[edits-1], round) // which causes an event
	s.Admin("POST", "/customers", fmt.Sprintf(`{"name":"passing-%d"}`, round)).Want(201)
	s.Admin("DELETE", fmt.Sprint("/customers/passing-", round), nil).Want(204)
	if round%4 == 0 {
		var link, token struct{ ID, Secret, Token string }
		s.Admin("POST", "/customers/live/links", "{}").Want(201).Decode(&link)
		rig.Call(s.t, "GET", "http://"+s.portal+"/api/v1/me", nil, "Authorization", "Bearer "+link.Secret).Want(200)
		s.Admin("DELETE", "/customers/live/links/"+link.ID, nil).Want(204)
		s.Admin("POST", "/api-tokens", fmt.Sprintf(`{"name":"passing-%d","scopes":["read"]}`, round)).Want(201).Decode(&token)
		rig.Call(s.t, "GET", s.AdminURL("/api/v1/status"), nil, "Authorization", "Bearer "+token.Token).Want(200)
		s.Admin("DELETE", "/api-tokens/"+token.ID, nil).Want(204)
	}
	if every := sized(8, 40); round%every == 0 {
		for _, r := range s.registers[edits:] {
			write(r, round/every+2)
		}
		s.Admin("GET", "/backup", nil).Want(200)
	}
}
