package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestCLIFindsTheDaemonOnItsMachine(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{Env: []string{"LIMITERD_ADMIN_TOKEN="}})
	beside := filepath.Dir(d.Data) // as after make run, whose folder is ./data
	rig.Command{Args: []string{"status"}, Dir: beside}.Run(t).Want(0, "version")
	rig.Run(t, "status", "--data", d.Data).Want(0)
	rig.Run(t, "status", "--data", d.Data, "--admin-url", strings.Replace(d.AdminURL("/"), "127.0.0.1", "localhost", 1)).Want(0)

	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the daemon's token was sent to another server")
	}))
	defer stranger.Close()
	rig.Command{Args: []string{"status", "--admin-url", stranger.URL}, Dir: beside}.Run(t).Want(4, "set LIMITERD_ADMIN_TOKEN")

	d.Kill()
	rig.Run(t, "status", "--data", d.Data).Want(3, "none is running")

	given := rig.Start(t, rig.Config{})
	rig.Run(t, "status", "--data", given.Data).Want(4, "set the same here")
	rig.Command{Args: []string{"status", "--data", given.Data}, Env: []string{"LIMITERD_ADMIN_TOKEN=" + rig.AdminToken}}.Run(t).Want(0)
}

// selfSignedPair returns the path of a file that holds a certificate for 127.0.0.1, and its key.
func selfSignedPair(t *testing.T) string {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // for its certificate, which no authority signed
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "pair.pem")
	content := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestCLITrustsTheLocalDaemonsCertificateAlone(t *testing.T) {
	t.Parallel()
	file := selfSignedPair(t)
	d := rig.Start(t, rig.Config{Args: []string{"--tls-cert", file, "--tls-key", file}, Env: []string{"LIMITERD_ADMIN_TOKEN="}})
	rig.Run(t, "status", "--data", d.Data).Want(0, "version")
	d.CLI("status", "--admin-url", "https://"+d.AdminListen).Want(3, "certificate")

	if err := os.WriteFile(filepath.Join(d.Data, "admin-certificate"), []byte("another"), 0o600); err != nil {
		t.Fatal(err)
	}
	rig.Run(t, "status", "--data", d.Data).Want(3, "is not that of the daemon")
}

func TestCLIResetsALostPassword(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.CLI("admins", "setup-link").Want(0, d.AdminURL("/setup#"))
	withPassword := func(password string, args ...string) rig.Result {
		command := d.Command(args...)
		command.Stdin = password + "\r\n"
		return command.Run(t)
	}
	signIn := func(password string) int {
		return rig.Call(t, "POST", d.AdminURL("/api/v1/session"), map[string]string{"name": "finance", "password": password}).Status
	}
	withPassword("the first password", "admins", "add", "finance", "--role", "viewer").Want(0)
	withPassword("short", "admins", "reset-password", "finance").Want(1, "password")
	withPassword("the second password", "admins", "reset-password", "finance").Want(0, "role viewer")
	if fresh, old := signIn("the second password"), signIn("the first password"); fresh >= 300 || old != http.StatusUnauthorized {
		t.Errorf("the new password gives %d and the old one %d", fresh, old)
	}
	d.CLI("admins", "remove", "finance").Want(0)
}
