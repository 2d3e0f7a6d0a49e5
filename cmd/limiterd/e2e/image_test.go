package e2e

import (
	"crypto/ed25519"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

const certificateBundle = "/etc/ssl/certs/ca-certificates.crt"

// image is what the Dockerfile makes, as a folder.
type image struct {
	root                 string
	env, entrypoint, cmd []string
	user                 syscall.Credential
}

// buildImage follows the Dockerfile without Docker. This machine stands in for the build stage, with /out in a folder of the test's.
func buildImage(t *testing.T) *image {
	text, err := os.ReadFile(filepath.Join(rig.Root(), "Dockerfile"))
	if err != nil {
		t.Fatal(err)
	}
	built, out := &image{root: t.TempDir()}, t.TempDir()
	run := func(script string) {
		command := exec.Command("sh", "-ec", "umask 022; "+strings.ReplaceAll(script, "/out/", out+"/"))
		command.Dir = rig.Root()
		command.Env = append(os.Environ(), "GOFLAGS=-pgo=off "+os.Getenv("GOFLAGS")) // a profile has every library compiled again
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", "")) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch words := strings.Fields(rest); instruction {
		case "", "#", "FROM", "ARG", "WORKDIR", "VOLUME", "EXPOSE":
		case "RUN":
			run(rest)
		case "COPY":
			from, to := words[len(words)-2], built.root+words[len(words)-1]
			if words[0] == "--from=build" {
				run(fmt.Sprintf("cp -a %s/. %s", from, to))
			}
			if owner, found := strings.CutPrefix(words[1], "--chown="); found {
				run(fmt.Sprintf("chown -R %s %s", owner, to))
			}
		case "ENV":
			built.env = append(built.env, words...)
		case "USER":
			_, err = fmt.Sscanf(rest, "%d:%d", &built.user.Uid, &built.user.Gid)
		case "ENTRYPOINT":
			err = json.Unmarshal([]byte(rest), &built.entrypoint)
		case "CMD":
			err = json.Unmarshal([]byte(rest), &built.cmd)
		default:
			err = errors.New("the test does not know this instruction")
		}
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return built
}

// command runs the entry point inside the image, as its user, with its variables and then these.
func (i *image) command(env []string, args ...string) *exec.Cmd {
	chroot := fmt.Sprintf("--userspec=%d:%d", i.user.Uid, i.user.Gid)
	return exec.Command("env", slices.Concat([]string{"-i"}, i.env, env, []string{chrootProgram, chroot, i.root}, i.entrypoint, args)...)
}

const chrootProgram = "/usr/sbin/chroot"

func TestImageContents(t *testing.T) {
	rig.NeedWorking(t, "the right to use chroot", chrootProgram, "--userspec=65532:65532", "/", "true")
	rig.NeedFile(t, certificateBundle, "Debian's ca-certificates")
	rig.Need(t, "redis-server")
	built := buildImage(t)
	if built.user.Uid == 0 {
		t.Fatal("the image runs as root")
	}

	// The test's servers are trusted only through the image's own list of authorities.
	cert := newCertificate(t)
	bundle, err := os.ReadFile(built.root + certificateBundle)
	if err != nil || strings.Count(string(bundle), "BEGIN CERTIFICATE") < 50 {
		t.Fatalf("the image lacks the public authorities: %v", err)
	}
	if err := os.WriteFile(built.root+certificateBundle, append(bundle, cert.pem...), 0o600); err != nil {
		t.Fatal(err)
	}
	redis := rig.FreeAddress(t)
	rig.Spawn(t, "redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", portOf(redis), "--tls-cert-file", cert.certFile,
		"--tls-key-file", cert.keyFile, "--tls-auth-clients", "no", "--save", "", "--dir", t.TempDir()).AwaitPort(redis)
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	issuer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64.RawURLEncoding.EncodeToString(private[ed25519.SeedSize:]))
	}))
	issuer.TLS = &tls.Config{Certificates: []tls.Certificate{cert.pair}}
	issuer.StartTLS()
	defer issuer.Close()

	daemon := rig.SpawnCommand(t, built.command([]string{
		"LIMITERD_LISTEN=127.0.0.1:0", "LIMITERD_ADMIN_LISTEN=127.0.0.1:0", "LIMITERD_REDIS=rediss://" + redis, "LIMITERD_REDIS_TIMEOUT=30s",
		"LIMITERD_JWT_JWKS_URL=" + issuer.URL, "LIMITERD_JWT_ISSUER=us",
	}, built.cmd...))
	checks := fmt.Sprint("http://", daemon.AwaitLog("ready")["listen"])
	token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"iss": "us", "sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}).SignedString(private)
	if err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, "the JWKS and Redis to be reached over TLS", func() bool {
		return rig.Call(t, "POST", checks+"/v1/check", map[string]any{"ip": "203.0.113.7", "token": token}).Object()["identity"] == "publisher:ann" &&
			strings.Contains(rig.Call(t, "GET", checks+"/metrics", nil).Body, "\nlimiterd_redis_degraded 0")
	})

	var complaints strings.Builder
	backup := built.command(nil, "backup", "-")
	backup.Stderr = &complaints
	content, err := backup.Output()
	file := filepath.Join(t.TempDir(), "backup.db")
	if err := errors.Join(err, os.WriteFile(file, content, 0o600)); err != nil {
		t.Fatalf("backup -: %v: %s", err, &complaints)
	}
	rig.Run(t, "verify", file).Want(0)
	if code := daemon.Stop(); code != 0 {
		t.Errorf("the daemon ended with code %d", code)
	}
}
