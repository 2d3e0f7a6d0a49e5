package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/limiterd/limiterd/admin"
	"github.com/limiterd/limiterd/cmd/limiterd/internal/release"
	"github.com/limiterd/limiterd/web"
)

// AdminOptions is the flags of the admin listener.
type AdminOptions struct {
	AdminListen string `default:"127.0.0.1:8471" placeholder:"ADDR" help:"Where the admin app and API are served."`
	TLSCert     string `name:"tls-cert" placeholder:"FILE" help:"A PEM certificate chain, to serve the admin listener over TLS. A renewed one is picked up within a minute."`
	TLSKey      string `name:"tls-key" placeholder:"FILE" help:"The PEM private key of --tls-cert."`
}

// adminListener is opened before the rest, since other nodes are told where it is.
type adminListener struct {
	net.Listener
	// url is where a browser on this machine finds the admin app. It is empty for a Unix socket.
	url string
}

func serveAdmin(h *host, n *node, firstCheck string) error {
	staff, err := loadStaff(h)
	if err != nil {
		return err
	}
	traffic := admin.NewTraffic(now(), n.cluster.registry.Totals)
	server := admin.New(admin.Config{
		Policy: h.policies, Limits: n.engine, Database: h.db, Usage: n.usage.Usage, Traffic: traffic,
		Primary: n.cluster.primaryLocator(), Nodes: n.cluster.listNodes, Ready: n.cluster.wantsTraffic,
		Links: n.portal.links, Webhooks: n.notifiers.webhooks, Mailer: n.notifiers.mailer, Page: n.page, App: web.Handler(), FirstCheck: firstCheck, TempFolder: h.options.Data,
		Token: staff.adminToken, Accounts: staff.accounts, APITokens: staff.apiTokens, OIDC: staff.oidc,
		Version: release.Version(), Demo: h.options.Demo != nil, Now: now, Log: h.log,
	})
	if !h.options.Follower { // a follower has nothing to back up
		h.metrics.Gauge("limiterd_last_backup_timestamp_seconds", "When the latest backup was taken; 0 if there has been none.",
			func() float64 { return float64(max(h.db.LastBackup().Unix(), 0)) })
	}
	h.publishAdminURL(n.adminListener)
	h.addServer("admin_listen", n.adminListener, &http.Server{
		Handler:           server,
		MaxHeaderBytes:    64 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute, // imports and backups set their own deadlines
		WriteTimeout:      15 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          log.New(h.log.With().Str("level", "warn").Logger(), "admin listener: ", 0),
	})
	h.addJob(func(ctx context.Context) error {
		traffic.Run(ctx, now)
		return nil
	})
	h.whenReady = append(h.whenReady, func() error {
		if len(h.options.OIDCAdmins) > 0 || h.options.OIDCOnly {
			return nil // whoever reads the log must not get round the provider
		}
		if path, err := server.SetupPath(); err == nil { // else there is an admin, or this node is a follower
			h.log.Info().Str("event", "setup_link").Str("url", n.adminListener.url+path).
				Msg("open this link to create the first admin; it works once, for 24 hours or until a restart")
		}
		return nil
	})
	return startDemo(h, DemoParts{
		Policies: h.policies, Engine: n.engine, Recorders: n.recorders, Recorder: n.usage.recorder, Usage: n.usage.Usage,
		Traffic: traffic, Admin: server, AdminURL: n.adminListener.url, FirstCheck: firstCheck,
		Counters: n.cluster.counters, Clock: n.limits.clock, Sink: n.usage.committer, Links: n.portal.links,
	})
}

func listenAdmin(h *host) (*adminListener, error) {
	if (h.options.TLSCert == "") != (h.options.TLSKey == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	var config *tls.Config
	if h.options.TLSCert != "" {
		publish := func(leaf []byte) { h.writeDiscoveryFile(AdminCertificateFile, string(leaf)) }
		var err error
		if config, err = h.tlsConfig(h.options.TLSCert, h.options.TLSKey, publish); err != nil {
			return nil, err
		}
	}
	listener, err := h.listen("admin_listen", h.options.AdminListen)
	if err != nil {
		return nil, err
	}
	if config != nil {
		return &adminListener{tls.NewListener(listener, config), browserURL("https", listener)}, nil
	}
	if !isLocal(listener) {
		h.log.Warn().Msg("the admin listener is open beyond loopback without TLS, so passwords and tokens cross the network in the clear: " +
			"use --tls-cert and --tls-key, or a proxy that ends TLS")
	}
	return &adminListener{listener, browserURL("http", listener)}, nil
}

func browserURL(scheme string, listener net.Listener) string {
	tcp, ok := listener.Addr().(*net.TCPAddr)
	switch {
	case !ok:
		return ""
	case tcp.IP.IsUnspecified():
		return scheme + "://localhost:" + strconv.Itoa(tcp.Port)
	}
	return scheme + "://" + tcp.String()
}
