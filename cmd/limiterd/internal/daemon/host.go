package daemon

import (
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/release"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/telemetry"
	"github.com/limiterd/limiterd/storage"
)

// host is what the process offers every part: its flags, log, metrics, database and policy, and a lifecycle that
// runs the part's jobs and servers.
type host struct {
	options  Options
	log      zerolog.Logger
	metrics  *telemetry.Metrics
	db       *storage.DB
	policies *policy.Store
	sockets  *systemdSockets

	lifecycle
}

func newLog(options Options) (zerolog.Logger, *telemetry.LogWriter) {
	writer := telemetry.NewLogWriter(cmp.Or[io.Writer](options.Log, os.Stderr))
	log := zerolog.New(writer).Hook(zerolog.HookFunc(func(e *zerolog.Event, _ zerolog.Level, _ string) {
		e.Str(zerolog.TimestampFieldName, now().UTC().Format(time.RFC3339))
	}))
	for _, name := range options.UnknownVariables {
		log.Warn().Str("event", "unknown_variable").Str("variable", name).
			Msg("limiterd has no such variable, and ignores it; check its spelling against `limiterd serve --help`")
	}
	return log, writer
}

func openHost(options Options, log zerolog.Logger, logWriter *telemetry.LogWriter) (*host, error) {
	sockets, err := inheritSockets(options)
	if err != nil {
		return nil, err
	}
	db, err := storage.Open(options.Data)
	if err != nil {
		return nil, err
	}
	if db.Created() {
		log.Info().Str("file", db.Path()).Msg("found no database, and made a new one")
	}
	if kept := db.MigratedFrom(); kept != "" {
		log.Info().Str("event", "database_migrated").Int("format", storage.Format).Str("old_file", kept).
			Msg("migrated the database, and kept the old file; delete that once you will not go back to the earlier version")
	}
	p, err := db.LoadPolicy()
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	metrics := telemetry.NewMetrics(release.Version())
	metrics.Counter("limiterd_log_lines_dropped_total", "Log lines that stderr did not take.",
		func() float64 { return float64(logWriter.Dropped()) })
	metrics.Gauge("limiterd_database_size_bytes", "Size of the database file.",
		func() float64 { return float64(db.Size()) })
	return &host{options: options, log: log, metrics: metrics, db: db, policies: policy.NewStore(p, db, now), sockets: sockets}, nil
}

func (h *host) close() error {
	h.closeListeners()
	return h.db.Close()
}
