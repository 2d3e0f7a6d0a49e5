package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/limiterd/limiterd/admin/client"
	"github.com/limiterd/limiterd/cmd/limiterd/internal/daemon"
)

const defaultAdminURL = "http://127.0.0.1:8471"

var errNoToken = errors.New("no admin token")

// remote holds the flags of every command that talks to the running daemon.
type remote struct {
	AdminURL string `name:"admin-url" env:"LIMITERD_ADMIN_URL" placeholder:"URL" help:"The daemon's admin listener. Found by itself on the daemon's machine."`
	Data     string `env:"LIMITERD_DATA" placeholder:"DIR" predictor:"file" help:"The daemon's data folder, if it is not ./data or /var/lib/limiterd."`
	JSON     bool   `name:"json" xor:"format" help:"Print JSON, for scripts."`
	CSV      bool   `name:"csv" xor:"format" help:"Print a list or an object as CSV, with every field."`
}

// session is a connection to the daemon, and the terminal that shows its answers.
type session struct {
	*terminal
	api       *client.Client
	json, csv bool
}

// ProvideSession is how kong makes the *session that a Run method asks for.
func (r *remote) ProvideSession(term *terminal) (*session, error) {
	config, err := r.locate()
	if err != nil {
		return nil, err
	}
	api, err := client.New(config)
	if err != nil {
		return nil, usageError(err.Error())
	}
	return &session{terminal: term, api: api, json: r.JSON, csv: r.CSV}, nil
}

// locate takes what the flags and the environment give, and the rest from the data folder of a daemon on this machine.
func (r *remote) locate() (client.Config, error) {
	token, err := daemon.AdminTokenFromEnvironment()
	if err != nil {
		return client.Config{}, err
	}
	local, err := findLocal(r.Data, r.AdminURL)
	switch {
	case err == nil:
		if token == "" {
			token, err = local.token()
		}
		return client.Config{URL: cmp.Or(r.AdminURL, local.url), Token: token, TLS: local.tls()}, err
	case token != "" && (r.AdminURL != "" || r.Data == "" || errors.Is(err, errNoToken)):
		return client.Config{URL: cmp.Or(r.AdminURL, defaultAdminURL), Token: token}, nil
	case r.AdminURL != "" && !errors.Is(err, errNoToken):
		return client.Config{}, fmt.Errorf("%w for %s: set LIMITERD_ADMIN_TOKEN, or give the daemon's folder with --data", errNoToken, r.AdminURL)
	}
	return client.Config{}, err
}
