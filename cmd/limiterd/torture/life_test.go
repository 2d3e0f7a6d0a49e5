package torture

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// life is what the callers saw of one run.
type life struct {
	answers      []time.Time // of the metered batches
	answered     atomic.Int64
	safe         map[string]*atomic.Int64 // by kind, the batches that are known to have been saved
	tickets      []*ticket
	snapshotting atomic.Bool
	snapshotAt   time.Time // when the last whole snapshot that the test asked for began
	newMonth     bool
	ended        time.Time
}

func (v *victim) live(p plan) {
	t := v.t
	l := &life{safe: map[string]*atomic.Int64{samples: {}, hourlyCounts: {}, limitState: {}}}
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer cancel()
	var ending atomic.Bool
	repeat := func(pause time.Duration, call func() error) {
		callers.Go(func() {
			err := call()
			for ; err == nil; err = call() {
				time.Sleep(pause)
			}
			if ctx.Err() == nil && (!ending.Load() || errors.Is(err, errRefused)) {
				t.Error(err)
			}
		})
	}
	v.startCallers(ctx, p, l, repeat)

	if p.newDay {
		v.stepClock(24 * time.Hour)
		l.newMonth = v.now().Day() == 1
	}
	time.Sleep(p.length)
	if p.flushed {
		before := l.answered.Load()
		awaitRun(t, v.Daemon, "usage_flush")
		l.safe[samples].Store(before)
	}
	ending.Store(true)
	if l.ended = time.Now(); p.clean {
		v.Stop()
	} else {
		if l.snapshotting.Load() {
			v.inSnapshot++
		}
		v.Kill()
	}
	callers.Wait()
	if p.clean {
		for _, safe := range l.safe {
			safe.Store(l.answered.Load())
		}
	}

	rig.Run(t, "verify", "--data", v.Data).Want(0)
	v.Restart()
	if warnings := v.LogLines("level", "warn"); warnings != nil {
		t.Errorf("the start after a kill warns: %v", warnings)
	}
	v.checkRegisters()
	v.checkMeters(l)
	v.checkTickets(p, l)
	wantFiguresOf(t, v.Daemon, "live", samplesOf(v.Daemon, "live"))
}

func (v *victim) startCallers(ctx context.Context, p plan, l *life, repeat func(time.Duration, func() error)) {
	checks, api, snapshot := v.URL("/v1/check/batch"), v.AdminURL("/api/v1"), v.probeURL("/snapshot")
	repeat(10*time.Millisecond, func() error {
		err := send(ctx, "POST", checks, v.metered)
		if err == nil {
			l.answers = append(l.answers, time.Now())
			l.answered.Add(1)
		}
		return err
	})
	// A crowd keeps every shard and every part of the hourly counts changing.
	strangers := rand.New(rand.NewPCG(v.random.Uint64(), 0))
	repeat(100*time.Millisecond, func() error { return send(ctx, "POST", checks, crowd(strangers.IntN(100_000), 1000)) })

	daemon := v.URL("")
	repeat(10*time.Millisecond, func() error { return l.takeTicket(ctx, daemon) })

	// An import or an ingest also stores the samples, so a life that is left to the daemon's timers has none.
	writers, pause := v.registers[:edits], 300*time.Millisecond
	if p.hurried {
		writers, pause = v.registers, 60*time.Millisecond
		repeat(100*time.Millisecond, func() error {
			before, began := l.answered.Load(), time.Now()
			l.snapshotting.Store(true)
			defer l.snapshotting.Store(false)
			err := send(ctx, "POST", snapshot, "")
			if err == nil {
				l.safe[limitState].Store(before)
				l.snapshotAt = began
			}
			return err
		})
	}
	for _, r := range writers {
		repeat(pause, func() error {
			method, path, body := r.write(r.acknowledged + 1)
			err := send(ctx, method, api+path, body)
			if err == nil {
				r.acknowledged++
			}
			return err
		})
	}
}
