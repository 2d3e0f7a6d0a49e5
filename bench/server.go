package main

import (
	"path/filepath"
	"time"

	"github.com/limiterd/limiterd/bench/load"
	"github.com/limiterd/limiterd/bench/process"
)

// A server is limiterd or a peer, running.
type server struct {
	*process.Process
	address string
	probe   string // the address of limiterd's probe, if it has one
	// charged is the CPU time that earlier trials have accounted for.
	charged time.Duration
	// partner, if set, works on the same requests.
	partner *server
}

// CPU is the time that the server and its partner have used.
func (s *server) CPU() (time.Duration, error) {
	used, err := s.Process.CPU()
	if s.partner != nil {
		used += must(s.partner.CPU())
	}
	return used, err
}

// serve starts a program that lasts as long as the scenario, and waits for its TCP address.
func (b *bench) serve(cores []int, address string, env []string, argv ...string) *server {
	p := must(process.Start(cores, filepath.Join(b.folder(), "log"), env, argv...))
	b.cleanups = append(b.cleanups, p.Kill)
	check(p.AwaitPort(address))
	return &server{Process: p, address: address}
}

func freeAddress() string { return must(process.FreeAddress()) }

// count sends so many requests, and returns how many decisions were as the script expects.
func (s *server) count(script *load.Script, requests int) int {
	client := must(load.Dial(s.address))
	defer client.Close()
	return must(client.Count(script, requests))
}

// play sends each request of the script once. Every answer must be right.
func (s *server) play(script *load.Script) {
	want := len(script.Requests) * script.Decisions
	got := s.count(script, len(script.Requests))
	expect(got == want, "only %d of %d decisions were right, for requests such as %.300q", got, want, script.Requests[0].Bytes)
}

// saturate loads the server for d, and returns the number of decisions.
func (s *server) saturate(script *load.Script, d time.Duration) int {
	client := must(load.Dial(s.address))
	defer client.Close()
	return must(client.Saturate(script, d))
}

// proveLimit shows that the server really limits. The script is one new
// caller. Of twice its allowance, sent at once, the allowance must pass, and
// at most slack more, which a bucket regains meanwhile.
func (s *server) proveLimit(script *load.Script, slack int) {
	passed := s.count(script, 2*allowance)
	expect(passed >= allowance && passed <= allowance+slack, "%d requests passed a limit of %d: %.300q", passed, allowance, script.Requests[0].Bytes)
}
