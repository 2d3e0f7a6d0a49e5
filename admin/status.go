package admin

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

type status struct {
	Version       string        `json:"version"`
	Started       time.Time     `json:"started"`
	Follower      bool          `json:"follower" doc:"This node takes no changes"`
	Demo          bool          `json:"demo" doc:"The data and the traffic are generated"`
	Revision      uint64        `json:"revision" doc:"Rises with each edit of the policy"`
	Shadow        bool          `json:"shadow" doc:"The shadow setting is on, so nothing is denied"`
	Counts        policy.Counts `json:"counts"`
	DatabaseBytes int64         `json:"database_bytes"`
	LastBackup    *time.Time    `json:"last_backup"`
}

func (s *Server) serveStatus(version string, ready func() bool) {
	started := s.now().UTC().Truncate(time.Second)
	route(s, operation(auth.SignedIn, "get-status", "GET /status", "Show the version, the size of the policy and the last backup"), func(context.Context, *none) (*reply[status], error) {
		p := s.policy.Current()
		now := status{version, started, s.primary != nil, s.demo, p.Revision(), p.Settings().Shadow, p.Counts(), s.database.Size(), nil}
		if taken := s.database.LastBackup(); !taken.IsZero() {
			now.LastBackup = &taken
		}
		return &reply[status]{now}, nil
	})
	s.serveProbe("/healthz", func() bool { return true })
	s.serveProbe("/readyz", ready)
}

func (s *Server) serveProbe(path string, passes func() bool) {
	s.router.Path(path).Methods(http.MethodGet, http.MethodHead).HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !passes() {
			answer.NewProblem(http.StatusServiceUnavailable, "limiterd is starting, stopping, or a follower that has yet to get a policy").ServeHTTP(w, r)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // a client that has gone needs no answer
	})
}
