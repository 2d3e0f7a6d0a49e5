package daemon

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"github.com/limiterd/limiterd/admin/portal"
	"github.com/limiterd/limiterd/admin/portal/link"
	"github.com/limiterd/limiterd/web"
)

// linkKeyFile is in the data folder and not in the database, so that a backup gives away no link.
const linkKeyFile = "portal-link-key"

// maxPortalConnections keeps strangers from using up the file descriptors and the memory that checks need.
const maxPortalConnections = 4096

// PortalOptions is the flags of the customers' portal.
type PortalOptions struct {
	PortalListen  string `group:"Portal" placeholder:"ADDR" help:"Serve the page where customers see their own limits and usage. It is safe to put on the internet."`
	PortalURL     string `group:"Portal" name:"portal-url" placeholder:"URL" help:"The portal's public address, for links, mails and the 429."`
	PortalTLSCert string `group:"Portal" name:"portal-tls-cert" placeholder:"FILE" help:"A PEM certificate chain, to serve the portal over HTTPS. A renewed one is picked up within a minute."`
	PortalTLSKey  string `group:"Portal" name:"portal-tls-key" placeholder:"FILE" help:"The PEM private key of --portal-tls-cert."`
}

// portalParts is opened before the mailer and the ways in, which link to the portal.
type portalParts struct {
	// listener is nil unless this node serves the portal.
	listener net.Listener
	// publicURL is empty without --portal-url.
	publicURL string
	// links is nil on a follower.
	links *link.Registry
	// mailLink is nil unless mails carry links.
	mailLink func(customer, eventID string) (string, error)
}

func openPortal(h *host) (parts portalParts, err error) {
	o := h.options
	if o.PortalURL != "" {
		if parts.publicURL, err = portal.ParseURL(o.PortalURL); err != nil {
			return parts, fmt.Errorf("--portal-url %w", err)
		}
	}
	var localURL string
	if parts.listener, localURL, err = listenPortal(h); err != nil {
		return parts, err
	}
	warnOfPortal(h, parts.listener != nil)
	if o.Follower {
		return parts, nil
	}
	parts.links, err = link.Load(link.Config{Store: h.db.Links(), Policy: h.policies.Current, Now: now, PortalURL: cmp.Or(parts.publicURL, localURL)})
	if err != nil {
		return parts, err
	}
	h.repeat("link_expiry", 10*time.Minute, parts.links.Sweep)
	if parts.publicURL != "" && o.SMTPURL != "" {
		parts.mailLink = func(customer, eventID string) (string, error) {
			key, err := linkKey(filepath.Join(o.Data, linkKeyFile))
			if err != nil {
				return "", err
			}
			return parts.links.ForMail(key, customer, eventID)
		}
	}
	return parts, nil
}

// listenPortal also returns where a browser on this machine finds the portal.
func listenPortal(h *host) (_ net.Listener, localURL string, _ error) {
	o := h.options.PortalOptions
	if !h.wantsListener("portal_listen", o.PortalListen) {
		if o.PortalTLSCert != "" || o.PortalTLSKey != "" {
			return nil, "", errors.New("--portal-tls-cert and --portal-tls-key need --portal-listen")
		}
		return nil, "", nil
	}
	listener, err := h.listen("portal_listen", o.PortalListen)
	if err != nil {
		return nil, "", err
	}
	listener = netutil.LimitListener(listener, maxPortalConnections)
	if o.PortalTLSCert == "" && o.PortalTLSKey == "" {
		return listener, browserURL("http", listener), nil
	}
	secure, err := h.withTLS(listener, "portal", o.PortalTLSCert, o.PortalTLSKey)
	return secure, browserURL("https", listener), err
}

func warnOfPortal(h *host, listens bool) {
	switch o := h.options; {
	case listens && o.Follower:
		h.log.Warn().Msg("a follower's portal shows limits, but has no history and opens no link: send the portal's requests to the primary")
	case listens && o.PortalURL == "" && o.Demo == nil:
		h.log.Warn().Msg("without --portal-url, links lead to the portal's own listener, and neither mails nor the 429 link to it")
	case !listens && o.PortalURL != "" && !o.Follower:
		h.log.Warn().Msg("--portal-url is set, but this node serves no portal: add --portal-listen")
	}
}

// linkKey reads the key from which the links in mails are derived, and makes it for the first mail.
func linkKey(path string) ([]byte, error) {
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text() + "\n")
		return key, writeSecretFile(path, string(key))
	}
	if err == nil && len(key) < minSecretLength {
		err = fmt.Errorf("%s is short enough to guess: delete it, and limiterd makes a new key", path)
	}
	return key, err
}

func servePortal(h *host, n *node) {
	if n.portal.listener == nil {
		return
	}
	handler := portal.New(portal.Config{
		Policy: h.policies.Current, Limits: n.engine, Verifier: n.verifier, Ledger: n.usage.Ledger, Links: n.portal.links,
		Page: web.Portal(), Now: now, Log: h.log,
	})
	// Strangers can fail handshakes as often as they like.
	errorLog := h.log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})
	h.addServer("portal_listen", n.portal.listener, &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    32 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       30 * time.Second,
		ErrorLog:          log.New(errorLog.With().Str("level", "warn").Logger(), "portal listener: ", 0),
	})
}
