package daemon

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/limiterd/limiterd/gateway/envoy"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

// EnvoyOptions is the flags of Envoy's rate-limit service.
type EnvoyOptions struct {
	RLSListen   string `group:"Envoy and HAProxy" name:"rls-listen" placeholder:"ADDR" help:"Where Envoy's rate-limit service is answered over gRPC: HOST:PORT or unix:PATH. Beyond loopback it needs LIMITERD_CHECK_TOKEN or --rls-client-ca."`
	RLSConfig   string `group:"Envoy and HAProxy" name:"rls-config" placeholder:"DIR" help:"A folder of envoyproxy/ratelimit's config files. An edit applies within a second."`
	RLSTLSCert  string `group:"Envoy and HAProxy" name:"rls-tls-cert" placeholder:"FILE" help:"A PEM certificate chain, to serve the rate-limit service over TLS. A renewed one is picked up within a minute."`
	RLSTLSKey   string `group:"Envoy and HAProxy" name:"rls-tls-key" placeholder:"FILE" help:"The PEM private key of --rls-tls-cert."`
	RLSClientCA string `group:"Envoy and HAProxy" name:"rls-client-ca" placeholder:"FILE" help:"The PEM certificate of an authority. Envoy must then show a certificate that it signed, in place of the check token."`
}

func serveEnvoy(h *host, n *node) error {
	options := h.options.EnvoyOptions
	if !h.wantsListener("rls_listen", options.RLSListen) {
		if options != (EnvoyOptions{}) {
			return errors.New("the rate-limit service needs --rls-listen, the address for Envoy")
		}
		return nil
	}
	config := envoy.Config{Gateway: newGateway(n), Counter: n.engine, Ready: n.cluster.wantsTraffic, Log: h.log, Token: n.checkToken}
	var err error
	if config.Domains, err = watchDomains(h, options.RLSConfig); err != nil {
		return fmt.Errorf("--rls-config: %w", err)
	}
	if config.TLS, err = envoyTLS(h, options); err != nil {
		return err
	}
	listener, err := h.listen("rls_listen", options.RLSListen)
	if err != nil {
		return err
	}
	if options.RLSClientCA != "" {
		config.Token = ""
	} else if config.Token == "" && !isLocal(listener) {
		return fmt.Errorf("the rate-limit service believes what callers tell it, and %s is open beyond loopback: set LIMITERD_CHECK_TOKEN "+
			"and have Envoy send it as the metadata x-limiterd-token, or ask for client certificates with --rls-client-ca", addressOf(listener))
	}
	server := envoy.NewServer(config)
	h.metrics.Counter("limiterd_rls_refused_total", "Calls to the rate-limit service that got an error.",
		func() float64 { return float64(server.Refused()) })
	h.metrics.Counter("limiterd_rls_unknown_domain_total", "Calls to the rate-limit service for a domain that no file defines.",
		func() float64 { return float64(server.UnknownDomain()) })
	h.addServer("rls_listen", listener, server)
	return nil
}

func watchDomains(h *host, folder string) (func() *descriptor.Config, error) {
	if folder == "" {
		none := new(descriptor.Config)
		return func() *descriptor.Config { return none }, nil
	}
	watcher, err := descriptor.NewWatcher(folder, h.log, h.metrics.Job("rls_config"))
	if err != nil {
		return nil, err
	}
	h.addJob(watcher.Run)
	return watcher.Config, nil
}

// envoyTLS is nil if the service is served in the clear.
func envoyTLS(h *host, options EnvoyOptions) (*tls.Config, error) {
	switch {
	case (options.RLSTLSCert == "") != (options.RLSTLSKey == ""):
		return nil, errors.New("--rls-tls-cert and --rls-tls-key go together")
	case options.RLSTLSCert == "" && options.RLSClientCA != "":
		return nil, errors.New("--rls-client-ca needs --rls-tls-cert and --rls-tls-key")
	case options.RLSTLSCert == "":
		return nil, nil
	}
	config, err := h.tlsConfig(options.RLSTLSCert, options.RLSTLSKey, func([]byte) {})
	if err != nil {
		return nil, fmt.Errorf("--rls-tls-cert: %w", err)
	}
	if options.RLSClientCA == "" {
		return config, nil
	}
	authority, err := os.ReadFile(options.RLSClientCA)
	if err != nil {
		return nil, fmt.Errorf("--rls-client-ca: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("--rls-client-ca: %s holds no PEM certificate", options.RLSClientCA)
	}
	return config, nil
}
