package descriptor

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// pollInterval is how often the folder is read. Reading works for a swapped link and on any file system, where
// notifications do not.
const pollInterval = 250 * time.Millisecond

// Watcher keeps a Config up to date with a folder.
type Watcher struct {
	folder string
	log    zerolog.Logger
	report func(error)
	config atomic.Pointer[Config]

	// latest is the last reading, and handled is the last one that was put in force or refused.
	latest, handled reading
}

type reading struct {
	files []File
	err   error
}

// NewWatcher loads a folder. report is told the outcome of each load.
func NewWatcher(folder string, log zerolog.Logger, report func(error)) (*Watcher, error) {
	w := &Watcher{folder: folder, log: log, report: report}
	w.latest = w.read()
	return w, w.load()
}

// Config is the last good set of files.
func (w *Watcher) Config() *Config { return w.config.Load() }

// Run follows the folder until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			w.poll()
		}
	}
}

// poll loads a change once two readings agree, so that a file that is being written is not taken for a short one.
func (w *Watcher) poll() {
	previous := w.latest
	if w.latest = w.read(); !reflect.DeepEqual(w.latest, previous) || reflect.DeepEqual(w.latest, w.handled) {
		return
	}
	if err := w.load(); err != nil {
		w.log.Error().Str("event", "rls_config_refused").Err(err).Msg("the rate-limit service keeps its old config files")
	}
}

func (w *Watcher) read() reading {
	files, err := ReadFolder(w.folder)
	return reading{files: files, err: err}
}

func (w *Watcher) load() (err error) {
	defer func() { w.report(err) }()
	if w.handled = w.latest; w.latest.err != nil {
		return w.latest.err
	}
	config, err := Parse(w.latest.files)
	if err != nil {
		return err
	}
	w.config.Store(config)
	for _, warning := range config.Warnings {
		w.log.Warn().Str("event", "rls_config_warning").Msg(warning)
	}
	w.log.Info().Str("event", "rls_config_loaded").Int("domains", config.Domains()).Msg("loaded the rate-limit service's config files")
	return nil
}
