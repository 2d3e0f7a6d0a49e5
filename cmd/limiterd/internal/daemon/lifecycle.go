package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/release"
)

// drainTimeout is how long a stop waits for requests under way, such as streams through the proxy.
const drainTimeout = 5 * time.Second

// server is what net/http's server and the check listener's have in common.
type server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

type endpoint struct {
	name     string
	listener net.Listener
	server   server
}

// lifecycle is what runs between the start and the stop.
type lifecycle struct {
	ready     atomic.Bool
	listeners []net.Listener
	endpoints []endpoint
	jobs      []func(context.Context) error
	// whenReady runs once every listener answers, just before the log says so.
	whenReady []func() error
}

// addServer serves on a listener from listen. The name is its flag's, and its field in the log's ready line.
func (l *lifecycle) addServer(name string, listener net.Listener, s server) {
	l.endpoints = append(l.endpoints, endpoint{name: name, listener: listener, server: s})
}

// addJob adds background work. Its context ends after the servers and all later jobs have stopped; it then
// saves what it holds, and returns. An error before that stops the daemon.
func (l *lifecycle) addJob(run func(context.Context) error) { l.jobs = append(l.jobs, run) }

// repeat adds a job that runs at the start, and then after each pause.
func (h *host) repeat(name string, pause time.Duration, run func(now time.Time) error) {
	report := h.reportJob(name)
	h.addJob(func(ctx context.Context) error {
		for ok := true; ok; ok = sleep(ctx, pause) {
			report(run(now()))
		}
		return nil
	})
}

func (l *lifecycle) closeListeners() {
	for _, listener := range l.listeners {
		_ = listener.Close() // its server may have closed it already
	}
}

func (h *host) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var stops []func() error
	for _, job := range h.jobs {
		stops = append(stops, start(job, stop))
	}
	stops = append(stops, start(h.serve, stop))

	err := h.announce()
	if err == nil {
		<-ctx.Done()
	}
	h.ready.Store(false)
	h.log.Info().Msg("stopping")
	h.sockets.handBack()
	h.notify(sd.SdNotifyStopping)
	for _, stopOne := range slices.Backward(stops) {
		err = errors.Join(err, stopOne())
	}
	if err == nil {
		h.log.Info().Msg("stopped")
	}
	return err
}

// start runs work in the background, and gives the function that ends it and waits for it.
func start(work func(context.Context) error, onFailure func()) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		err := work(ctx)
		if err != nil {
			onFailure()
		}
		done <- err
	}()
	return func() error {
		cancel()
		return <-done
	}
}

// serve runs every server until ctx ends or one fails.
func (h *host) serve(ctx context.Context) error {
	failed := make(chan error, len(h.endpoints))
	for _, e := range h.endpoints {
		go func() {
			if err := e.server.Serve(e.listener); err != nil && !errors.Is(err, http.ErrServerClosed) {
				failed <- fmt.Errorf("cannot serve on %s: %w", addressOf(e.listener), err)
			}
		}()
	}
	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}

	deadline, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	var draining sync.WaitGroup
	for _, e := range h.endpoints {
		draining.Go(func() {
			if errors.Is(e.server.Shutdown(deadline), context.DeadlineExceeded) {
				h.log.Warn().Str(e.name, addressOf(e.listener)).Msg("stopping with requests still under way")
			}
		})
	}
	draining.Wait()
	return err
}

func (h *host) announce() error {
	if err := h.sockets.checkAllTaken(); err != nil {
		return err
	}
	h.ready.Store(true)
	for _, hook := range h.whenReady {
		if err := hook(); err != nil {
			return err
		}
	}
	line := h.log.Info().Str("version", release.Version()).Str("data", h.options.Data)
	for _, e := range h.endpoints {
		line.Str(e.name, addressOf(e.listener))
	}
	line.Msg("ready")
	h.notify(sd.SdNotifyReady) // last, since the units that wait for this one start at once
	return nil
}

// sleep waits, and returns false if ctx ended first.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
