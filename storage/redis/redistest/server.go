// Package redistest runs real Redis and Valkey servers for tests.
package redistest

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/rueidis"
)

// Server is a Redis or Valkey on loopback, which ends with its test at the latest.
type Server struct {
	Address string // host:port
	Client  rueidis.Client
	Process *exec.Cmd

	t testing.TB
}

// Start starts a program with more arguments, and skips the test if it is missing.
func Start(t testing.TB, program string, args ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("needs %s, which is not on PATH", program)
	}
	s := &Server{t: t, Address: "127.0.0.1:" + freePort(t)}
	s.Process = exec.Command(program, append([]string{"--bind", "127.0.0.1", "--port", s.Port(), "--save", ""}, args...)...)
	s.Process.Dir = t.TempDir()
	Must(t, s.Process.Start())
	t.Cleanup(s.Kill)
	Eventually(t, program+" to listen", func() bool {
		var err error
		s.Client, err = rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.Address}, ForceSingleClient: true, DisableCache: true, PipelineMultiplex: -1})
		return err == nil
	})
	t.Cleanup(s.Client.Close)
	return s
}

// StartCluster starts a Cluster whose shards have equal ranges of slots, in order. Each serves while the others are down.
func StartCluster(t testing.TB, shards int) (servers []*Server) {
	t.Helper()
	var buses []string
	for i := range shards {
		buses = append(buses, freePort(t))
		s := Start(t, "redis-server", "--cluster-enabled", "yes", "--cluster-port", buses[i], "--cluster-require-full-coverage", "no")
		s.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(16384*i/shards), strconv.Itoa(16384*(i+1)/shards-1))
		s.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		for j, other := range servers {
			s.Do("CLUSTER", "MEET", "127.0.0.1", other.Port(), buses[j])
		}
		servers = append(servers, s)
	}
	for _, s := range servers {
		Eventually(t, "the Cluster to form", func() bool {
			info := s.Text("CLUSTER", "INFO")
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
		})
	}
	return servers
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// URL is the server's address as limiterd takes it.
func (s *Server) URL() string { return "redis://" + s.Address }

// Port is the end of the server's address.
func (s *Server) Port() string { return strings.TrimPrefix(s.Address, "127.0.0.1:") }

// Kill ends the server, unless it has ended.
func (s *Server) Kill() {
	_ = s.Process.Process.Kill() // it may have been killed already
	_ = s.Process.Wait()
}

// Signal sends the server a signal.
func (s *Server) Signal(signal syscall.Signal) { Must(s.t, s.Process.Process.Signal(signal)) }

// Do runs a command that must succeed.
func (s *Server) Do(command ...string) rueidis.RedisResult {
	s.t.Helper()
	result := s.Client.Do(context.Background(), s.Client.B().Arbitrary(command[0]).Args(command[1:]...).Build())
	Must(s.t, result.Error())
	return result
}

// Text is Do for a command that gives a string.
func (s *Server) Text(command ...string) string {
	s.t.Helper()
	text, err := s.Do(command...).ToString()
	Must(s.t, err)
	return text
}

// Number is Do for a command that gives an integer.
func (s *Server) Number(command ...string) int64 {
	s.t.Helper()
	number, err := s.Do(command...).AsInt64()
	Must(s.t, err)
	return number
}

// Keys lists the keys that match a pattern.
func (s *Server) Keys(pattern string) []string {
	s.t.Helper()
	keys, err := s.Do("KEYS", pattern).AsStrSlice()
	Must(s.t, err)
	return keys
}

// Must fails the test for an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
