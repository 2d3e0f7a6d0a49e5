package admin

import (
	"context"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
)

type trafficQuery struct {
	Minutes int `query:"minutes" default:"5" minimum:"1" maximum:"60"`
}

func (s *Server) serveTraffic(traffic *Traffic, firstCheck string) {
	route(s, operation(auth.Read, "get-traffic", "GET /overview/traffic", "Show the last minutes' decisions, by source"),
		func(_ context.Context, in *trafficQuery) (*reply[trafficReport], error) {
			report := traffic.report(time.Duration(in.Minutes) * time.Minute)
			report.FirstCheck = firstCheck
			return &reply[trafficReport]{report}, nil
		})
}
