package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// logFormat is the flags of every command that reads access logs.
type logFormat struct {
	Fields   string `placeholder:"FIELD=KEY,…" help:"The keys of a JSON format of your own, such as ip=http.client,time=at. The fields are ip, time, date, method, host, path, request, forwarded_for, user, status and cache."`
	TimeZone string `placeholder:"ZONE" help:"The zone of times that are logged without one, as HAProxy's are, such as Europe/Berlin. UTC by default."`
}

// logFiles is the logs that a command was given, and how far they have been read.
type logFiles struct {
	logs []*logFile
	size int64 // of them all; negative if one is a pipe
	read atomic.Int64
}

// A logFile is opened when it is first read, since a CDN delivers more files than a process may have open.
type logFile struct {
	name string
	info os.FileInfo
	all  *logFiles

	mu   sync.Mutex
	file *os.File
}

// findLogs makes sure that every log is there before any is read. The name - stands for standard input.
func findLogs(t *terminal, names []string) (*logFiles, error) {
	l := &logFiles{}
	bySize := map[int64][]os.FileInfo{}
	for _, name := range names {
		log := &logFile{name: name, all: l}
		var err error
		if name == "-" {
			log.name, log.file = "standard input", t.in
			log.info, err = t.in.Stat()
		} else {
			log.info, err = os.Stat(name)
		}
		switch {
		case err != nil:
			return nil, err
		case log.info.IsDir():
			return nil, fmt.Errorf("%s is a folder; name the logs in it", name)
		case slices.ContainsFunc(bySize[log.info.Size()], func(other os.FileInfo) bool { return os.SameFile(log.info, other) }):
			return nil, usageError(log.name + " is given twice, which would double its traffic")
		case log.info.Mode().IsRegular() && l.size >= 0:
			l.size += log.info.Size()
		default:
			l.size = -1
		}
		bySize[log.info.Size()] = append(bySize[log.info.Size()], log.info)
		l.logs = append(l.logs, log)
	}
	return l, nil
}

func (l *logFile) Read(buffer []byte) (int, error) {
	file, err := l.open()
	if err != nil {
		return 0, err
	}
	n, err := file.Read(buffer)
	l.all.read.Add(int64(n))
	return n, err
}

func (l *logFile) open() (_ *os.File, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		l.file, err = os.Open(l.name)
	}
	return l.file, err
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_ = l.file.Close() // it was only read
	}
}

func (l *logFiles) close() {
	for _, log := range l.logs {
		log.close()
	}
}

// showProgress keeps a progress bar on the terminal, if there is one, until hide is called.
func (l *logFiles) showProgress(t *terminal, doing string) (hide func()) {
	if !term.IsTerminal(int(t.err.Fd())) {
		return func() {}
	}
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer fmt.Fprint(t.err, "\r\x1b[K")
		for ticks := time.Tick(100 * time.Millisecond); ; {
			fmt.Fprintf(t.err, "\r%s: %s", doing, l.progress())
			select {
			case <-stop:
				return
			case <-ticks:
			}
		}
	})
	return func() {
		close(stop)
		drawing.Wait()
	}
}

func (l *logFiles) progress() string {
	read := l.read.Load()
	if l.size <= 0 {
		return fmt.Sprintf("%d MB", read/1e6)
	}
	percent := int(min(100*read/l.size, 100))
	return fmt.Sprintf("%d MB of %d (%d%%) [%-20s]", read/1e6, l.size/1e6, percent, strings.Repeat("#", percent/5))
}
