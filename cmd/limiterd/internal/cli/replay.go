package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/cmd/limiterd/internal/replay"
	"github.com/limiterd/limiterd/engine/policy"
)

type replayCmd struct {
	Logs       []string `arg:"" optional:"" name:"log" predictor:"file" help:"Access logs in any order, plain or gzipped. - or none reads standard input."`
	Policy     string   `placeholder:"FILE" predictor:"file" help:"A policy file. Without it, the policy of a new installation."`
	Publishers bool     `help:"Take the user name in a line as a publisher's id."`
	Top        uint     `default:"20" help:"List at most this many callers, hours and customers; 0 lists all. With --json it limits only the callers."`
	JSON       bool     `name:"json" help:"Print JSON, for scripts."`
}

func (replayCmd) Help() string {
	return `Reads the common and combined formats, and JSON lines from nginx and Caddy. It needs no daemon, and changes nothing.

Examples:

	limiterd replay /var/log/nginx/access.log*
	limiterd policy export > policy.yaml
	limiterd replay --policy policy.yaml --json access.log.2.gz access.log.1`
}

func (c *replayCmd) Run(ctx context.Context, t *terminal) error {
	if len(c.Logs) == 0 {
		if term.IsTerminal(int(t.in.Fd())) {
			return usageError("name the access logs to replay, or pipe one in")
		}
		c.Logs = []string{"-"}
	}
	if c.Policy == "-" && slices.Contains(c.Logs, "-") {
		return usageError("standard input cannot be both the policy and a log")
	}
	p, err := c.readPolicy(t)
	if err != nil {
		return err
	}
	var logs logFiles
	defer logs.close()
	for _, name := range c.Logs {
		if err := logs.open(t, name); err != nil {
			return err
		}
	}
	top := math.MaxInt
	if c.Top > 0 {
		top = int(min(c.Top, math.MaxInt32))
	}
	report, err := logs.replay(ctx, t, replay.Config{Policy: p, Publishers: c.Publishers, Top: top})
	if err != nil {
		return err
	}
	if c.JSON {
		err = t.printJSON(report)
	} else {
		err = sayReplay(t, report, top)
	}
	if first := report.FirstSkipped; err == nil && report.Requests == 0 && first != nil {
		return fmt.Errorf("no line could be read; %s, line %d: %s", first.File, first.Line, first.Cause)
	}
	return err
}

func (c *replayCmd) readPolicy(t *terminal) (*policy.Policy, error) {
	if c.Policy == "" {
		return policy.Default(), nil
	}
	content, err := t.readAll(c.Policy)
	if err != nil {
		return nil, err
	}
	draft := policy.Default().Edit()
	draft.Force() // a replay can harm nobody
	file, err := policyfile.Read(content)
	if err == nil {
		err = file.Apply(draft, false)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Policy, err)
	}
	p, _ := draft.Finish()
	return p, nil
}

// logFiles is the open logs, and how far they have been read.
type logFiles struct {
	logs  []replay.Log
	files []*os.File
	infos []os.FileInfo
	size  int64 // of them all; negative once one is a pipe
	read  atomic.Int64
}

func (l *logFiles) open(t *terminal, name string) (err error) {
	file := t.in
	if name == "-" {
		name = "standard input"
	} else if file, err = os.Open(name); err != nil {
		return err
	}
	l.files = append(l.files, file)
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name the logs in it", name)
	case slices.ContainsFunc(l.infos, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
		return usageError(name + " is given twice, which would double its traffic")
	case info.Mode().IsRegular() && l.size >= 0:
		l.size += info.Size()
	default:
		l.size = -1
	}
	l.infos = append(l.infos, info)
	l.logs = append(l.logs, replay.Log{Name: name, Reader: io.TeeReader(file, l)})
	return nil
}

// Write counts what has been read.
func (l *logFiles) Write(read []byte) (int, error) {
	l.read.Add(int64(len(read)))
	return len(read), nil
}

func (l *logFiles) close() {
	for _, file := range l.files {
		_ = file.Close() // it was only read
	}
}

// replay shows progress on a terminal. Ctrl-C ends it even while a pipe has nothing to read.
func (l *logFiles) replay(ctx context.Context, t *terminal, config replay.Config) (*replay.Report, error) {
	var report *replay.Report
	done := make(chan error, 1)
	go func() {
		var err error
		report, err = replay.Run(config, l.logs)
		done <- err
	}()
	var ticks <-chan time.Time
	if term.IsTerminal(int(t.err.Fd())) {
		ticks = time.Tick(100 * time.Millisecond)
		defer fmt.Fprint(t.err, "\r\x1b[K")
		l.showProgress(t)
	}
	for {
		select {
		case err := <-done:
			return report, err
		case <-ctx.Done():
			return nil, errors.New("interrupted")
		case <-ticks:
			l.showProgress(t)
		}
	}
}

func (l *logFiles) showProgress(t *terminal) {
	read := l.read.Load()
	fmt.Fprintf(t.err, "\rreplaying: %d MB", read/1e6)
	if l.size > 0 {
		fmt.Fprintf(t.err, " of %d (%d%%)", l.size/1e6, min(100*read/l.size, 100))
	}
}
