package daemon

import (
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// keyPair is a TLS certificate that follows its files, so that a renewal needs no restart.
type keyPair struct {
	certFile, keyFile string
	log               zerolog.Logger
	publish           func(leaf []byte)

	mu     sync.Mutex
	loaded *tls.Certificate
	tried  time.Time
}

func (k *keyPair) load() error {
	k.tried = time.Now()
	pair, err := tls.LoadX509KeyPair(k.certFile, k.keyFile)
	if err != nil {
		return fmt.Errorf("certificate %s with key %s: %w", k.certFile, k.keyFile, err)
	}
	k.loaded = &pair
	k.publish(pair.Certificate[0])
	return nil
}

func (k *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.tried) >= time.Minute {
		if err := k.load(); err != nil {
			k.log.Warn().Err(err).Msg("keeping the old certificate")
		}
	}
	return k.loaded, nil
}

// tlsConfig serves a certificate from its files. publish is given each one that is loaded.
func (h *host) tlsConfig(certFile, keyFile string, publish func(leaf []byte)) (*tls.Config, error) {
	pair := &keyPair{certFile: certFile, keyFile: keyFile, log: h.log, publish: publish}
	if err := pair.load(); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: pair.current, MinVersion: tls.VersionTLS12}, nil
}

// withTLS serves a public listener with the files of the flags --NAME-tls-cert and --NAME-tls-key.
func (h *host) withTLS(listener net.Listener, name, certFile, keyFile string) (net.Listener, error) {
	if certFile == "" || keyFile == "" {
		return nil, fmt.Errorf("--%s-tls-cert and --%[1]s-tls-key go together", name)
	}
	config, err := h.tlsConfig(certFile, keyFile, func([]byte) {})
	if err != nil {
		return nil, fmt.Errorf("--%s-tls-cert: %w", name, err)
	}
	config.NextProtos = []string{"h2", "http/1.1"}
	return tls.NewListener(listener, config), nil
}
