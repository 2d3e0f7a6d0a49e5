// Package daemon wires limiterd's parts together and runs them. Each feature is set up in a file of its own.
package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Options is the flags of `limiterd serve`.
type Options struct {
	Data           string `default:"./data" placeholder:"DIR" help:"Folder for the database. It is made if it is missing."`
	Listen         string `default:"127.0.0.1:8470" placeholder:"ADDR" help:"Where checks are answered: HOST:PORT or unix:PATH. Beyond loopback it needs LIMITERD_CHECK_TOKEN."`
	MaxIdentities  int    `default:"5000000" placeholder:"N" help:"Most limit states in memory. Past it, little-used ones are evicted."`
	DeniedTemplate string `placeholder:"FILE" help:"An HTML template for the page that a denied browser gets."`

	// UnknownVariables are the names to warn of: most likely, misspelt ones.
	UnknownVariables []string `kong:"-"`

	PolicyFileOptions
	AdminOptions
	OIDCOptions
	PortalOptions
	MailOptions
	ProxyOptions
	EnvoyOptions
	HAProxyOptions
	JWTOptions
	ClusterOptions
	DemoOptions
}

// Run serves until ctx ends, then stops cleanly. It returns an error if it cannot start, or cannot save at the end.
func Run(ctx context.Context, options Options) (err error) {
	tuneRuntime(options)
	log, logWriter := newLog(options)
	defer logWriter.Close() // if the log has stalled, there is nowhere left to say so
	h, err := openHost(options, log, logWriter)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	n, err := newNode(h)
	if err != nil {
		return err
	}
	if err := followPolicyFile(h); err != nil {
		return err
	}
	if err := startCustomerJobs(h, n.engine, n.usage); err != nil {
		return err
	}
	if err := openWaysIn(h, n); err != nil {
		return err
	}
	// Last, so that a node which cannot start never takes the lease.
	if err := n.cluster.lead(n.usage.committer); err != nil {
		return err
	}
	return h.run(ctx)
}

// node is everything that decides and counts, and that the ways in share.
type node struct {
	limits        *limitState
	adminListener *adminListener
	cluster       *clusterNode
	usage         *usageParts
	notifiers     notifiers
	portal        portalParts
	recorders     []engine.Recorder
	engine        *engine.Engine
	// verifier is nil unless JWTs are accepted.
	verifier identity.Verifier
	// observe is nil unless tracing is on.
	observe observer
	// page is what a denied browser gets.
	page *answer.Page
	// checkToken is empty if none is set.
	checkToken string
}

// newNode makes each part from those before it. Jobs stop in the reverse of this order, so that each can hand its
// last work to the parts that it was made from.
func newNode(h *host) (*node, error) {
	checkToken, err := secret("LIMITERD_CHECK_TOKEN")
	if err != nil {
		return nil, err
	}
	page, err := loadPage(h.options.DeniedTemplate)
	if err != nil {
		return nil, fmt.Errorf("--denied-template %s: %w", h.options.DeniedTemplate, err)
	}
	limits, err := loadLimitState(h)
	if err != nil {
		return nil, err
	}
	adminListener, err := listenAdmin(h)
	if err != nil {
		return nil, err
	}
	cluster, err := joinCluster(h, limits, adminListener.url)
	if err != nil {
		return nil, err
	}
	portal, err := openPortal(h)
	if err != nil {
		return nil, err
	}
	notifiers, err := startNotifiers(h, portal.mailLink)
	if err != nil {
		return nil, err
	}
	usage := startUsage(h, cluster.usageSink)
	recorders := []engine.Recorder{usage.recorder, newBreachLog(h, usage.recorder), h.metrics}
	observe, err := newObserver(h)
	if err != nil {
		return nil, err
	}
	verifier, err := newVerifier(h)
	if err != nil {
		return nil, err
	}
	e := newEngine(h, engine.Config{Counters: cluster.counters, Clock: limits.clock, Verifier: verifier, Recorders: recorders, OnQuota: usage.recorder.AddQuotaAlert})
	return &node{
		limits: limits, adminListener: adminListener, cluster: cluster, usage: usage, recorders: recorders, engine: e,
		notifiers: notifiers, portal: portal, verifier: verifier, observe: observe, page: page, checkToken: checkToken,
	}, nil
}

// openWaysIn serves a finished node. A way in that is not configured opens nothing.
func openWaysIn(h *host, n *node) error {
	checks, err := serveChecks(h, n)
	if err != nil {
		return err
	}
	if err := serveProxy(h, n); err != nil {
		return err
	}
	if err := serveEnvoy(h, n); err != nil {
		return err
	}
	if err := serveHAProxy(h, n); err != nil {
		return err
	}
	servePortal(h, n)
	if err := serveAdmin(h, n, checkCommand(checks, n.checkToken != "")); err != nil {
		return err
	}
	if err := serveProbe(h, n); err != nil {
		return err
	}
	return startWatchdog(h, checks.Addr(), n.limits.table)
}
