// Package redis keeps limit state in Redis or Valkey, so that several nodes share it. Each node has its own copy of
// what it has seen. It decides from that while Redis is away, and offers it to a Redis that has lost state.
package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"
)

// Access says where Redis is and how to get in. Only URL is required.
type Access struct {
	URL string
	// Password overrides the URL's. SentinelPassword is the same as Redis's unless it is given.
	Password, SentinelPassword string
	// SentinelUser is needed only if it is neither the default user nor the URL's.
	SentinelUser string
	// PEM files: the authority that signed the server's certificate, and a certificate and key to show to it.
	CAFile, CertFile, KeyFile string
}

// Address is an Access that has been checked. Printing it shows no credential.
type Address struct {
	option rueidis.ClientOption
	text   string
}

// No error repeats the URL: where it is malformed, any part of it may be a password.
var errURL = errors.New("the Redis URL must look like redis://HOST:PORT/DB, rediss://HOST:PORT or unix:///PATH, " +
	"with any special character of a password percent-encoded")

// Address checks the URL and reads the files.
func (a Access) Address() (Address, error) {
	u, err := url.Parse(a.URL)
	if err != nil || u.Opaque != "" || u.Host+u.Path == "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return Address{}, errURL
	}
	known := []string{"addr", "db", "master_set", "protocol", "skip_verify"}
	for name := range u.Query() {
		if !slices.Contains(known, name) {
			return Address{}, fmt.Errorf("the Redis URL has a parameter that is not one of %s", strings.Join(known, ", "))
		}
	}
	option, err := rueidis.ParseURL(a.URL)
	if err != nil {
		return Address{}, errURL
	}
	if err := a.secure(option.TLSConfig); err != nil {
		return Address{}, err
	}
	option.Password = cmp.Or(a.Password, option.Password)
	option.Dialer.Timeout, option.ConnWriteTimeout = time.Second, controlTimeout
	option.DisableRetry, option.DisableCache, option.ShuffleInit = true, true, true
	option.PipelineMultiplex, option.RingScaleEachConn = -1, 8 // one small connection a server: requests are batched here
	option.ReadBufferEachConn, option.WriteBufferEachConn = 64<<10, 64<<10
	if option.TLSConfig != nil {
		option.DialCtxFn = dialTLS
	}
	option.ClientName = "limiterd"
	// A Sentinel that needs no password takes any.
	option.Sentinel.Username, option.Sentinel.Password = a.SentinelUser, cmp.Or(a.SentinelPassword, option.Password)
	option.Sentinel.Dialer, option.Sentinel.TLSConfig = option.Dialer, option.TLSConfig
	option.Sentinel.TopologyRefreshInterval = 2 * time.Second
	u.User = nil
	return Address{option: option, text: u.String()}, nil
}

// URLHasPassword says whether the URL is a secret.
func (a Access) URLHasPassword() bool {
	u, err := url.Parse(a.URL)
	if err != nil {
		return false
	}
	_, has := u.User.Password()
	return has
}

func (a Access) secure(config *tls.Config) error {
	if config == nil && a.CAFile+a.CertFile+a.KeyFile != "" {
		return errors.New("certificates for Redis need a URL that starts with rediss://")
	}
	if a.CAFile != "" {
		text, err := os.ReadFile(a.CAFile)
		if err != nil {
			return fmt.Errorf("read the authority of Redis's certificate: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return fmt.Errorf("%s holds no certificate in PEM form", a.CAFile)
		}
	}
	if a.CertFile+a.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(a.CertFile, cmp.Or(a.KeyFile, a.CertFile))
		if err != nil {
			return fmt.Errorf("read the client certificate for Redis: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return nil
}

// dialTLS accepts a certificate for the host in the URL, as hosted services have on every server, or one for the host
// that it dials, which a Sentinel or a Cluster may have named.
func dialTLS(ctx context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	conn, err := (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
	if _, otherHost := errors.AsType[x509.HostnameError](err); otherHost {
		config = config.Clone()
		config.ServerName = "" // the dialer then takes it from the address
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
	}
	return conn, err
}

func (a Address) String() string { return a.text }
