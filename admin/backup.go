package admin

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
)

// backupKind names backups in the audit log.
const backupKind policy.Kind = "backup"

func (s *Server) serveBackup() {
	// A backup holds the hashes of passwords and tokens.
	op := operation(auth.Administer, "get-backup", "GET /backup", "Download a consistent, verified copy of the database")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "The database file",
		Content:     map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: "string", Format: "binary"}}},
	}}
	route(s, op, func(ctx context.Context, _ *none) (*huma.StreamResponse, error) {
		who := callerOf(ctx)
		return &huma.StreamResponse{Body: func(huma.Context) { s.sendBackup(ctx, who.writer, who.request) }}, nil
	})
}

func (s *Server) sendBackup(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	// On a disk that takes no more, a backup of what is stored is still worth having.
	if s.flusher != nil {
		if err := s.flusher.FlushPaced(ctx); err != nil {
			s.log.Warn().Err(err).Msg("the backup lacks the usage that could not be stored")
		}
	}
	started := false
	err := s.database.Backup(r.Context(), func(content io.Reader, size int64) error {
		started = true
		s.auditOrLog(ctx, "download", backupKind, "", map[string]int64{"bytes": size})
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		w.Header().Set("Content-Disposition", `attachment; filename="limiterd-`+s.now().UTC().Format("20060102T150405Z")+`.db"`)
		_, err := io.Copy(idleTimeoutWriter{w}, content)
		return err
	})
	switch {
	case err == nil:
	case started: // a client sees from Content-Length whether it has the whole file
		s.log.Warn().Err(err).Msg("a backup was cut off, or its time could not be recorded")
	default:
		s.problem(err).ServeHTTP(w, r)
	}
}

// idleTimeoutWriter lets a download take any time, as long as it keeps moving.
type idleTimeoutWriter struct{ w http.ResponseWriter }

func (p idleTimeoutWriter) Write(b []byte) (int, error) {
	if err := http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(time.Minute)); err != nil {
		return 0, err
	}
	return p.w.Write(b)
}
