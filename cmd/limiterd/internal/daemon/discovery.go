package daemon

import (
	"cmp"
	"os"
	"path/filepath"
)

// The files in the data folder by which commands on this machine find the daemon and sign in.
const (
	AdminTokenFile       = "admin-token"
	AdminURLFile         = "admin-url"
	AdminCertificateFile = "admin-certificate" // the DER form of what the admin listener presents, with TLS
)

// AdminTokenFromEnvironment is the admin token that the environment gives, or "".
func AdminTokenFromEnvironment() (string, error) { return secret("LIMITERD_ADMIN_TOKEN") }

// publishAdminURL says where the admin listener is. A socket's path is made absolute, since commands run in any folder.
func (h *host) publishAdminURL(listener *adminListener) {
	socket, _ := filepath.Abs(listener.Addr().String()) // it fails only if the current folder has gone
	h.writeDiscoveryFile(AdminURLFile, cmp.Or(listener.url, "unix:"+socket)+"\n")
}

// writeDiscoveryFile keeps one of those files up to date. A full disk must not stop the daemon, so a failure is only logged.
func (h *host) writeDiscoveryFile(name, content string) {
	path := filepath.Join(h.options.Data, name)
	if old, err := os.ReadFile(path); err == nil && string(old) == content {
		return
	}
	if err := writeSecretFile(path, content); err != nil {
		h.log.Warn().Err(err).Str("file", path).Msg("commands on this machine will need LIMITERD_ADMIN_URL")
	}
}
