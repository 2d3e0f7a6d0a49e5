package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// Debian's packages install their libraries for its own Python, and outside Node's search path.
const (
	debianPython      = "/usr/bin/python3"
	debianNodeModules = "/usr/share/nodejs"
)

// framework is an app in testdata/middleware, behind one of the files in docs/examples.
type framework struct {
	name, program, app, middleware string
	need                           func(*testing.T)
}

func frameworks() []framework {
	python := func(modules string) func(*testing.T) {
		return func(t *testing.T) { rig.NeedWorking(t, "Python's "+modules, debianPython, "-c", "import "+modules) }
	}
	return []framework{
		{"Express", "node", "express.mjs", "limiterd.mjs", func(t *testing.T) {
			rig.NeedVersion(t, "node", "18", "--version")
			rig.NeedFile(t, debianNodeModules+"/express", "Debian's node-express")
		}},
		{"Starlette", debianPython, "starlette_app.py", "limiterd_asgi.py", python("starlette, uvicorn, wsproto")},
		{"Flask", debianPython, "flask_app.py", "limiterd_wsgi.py", python("flask")},
	}
}

func (f framework) start(t *testing.T, limiterd, checkToken string) *visitors {
	site := newDeployment(t, "", "")
	site.checkToken = checkToken
	app, err := os.ReadFile(filepath.Join("testdata", "middleware", f.app))
	if err != nil {
		t.Fatal(err)
	}
	site.write(f.app, string(app))
	site.write(f.middleware, string(readDoc(t, "examples/"+f.middleware)))
	command := site.command(f.program, f.app, portOf(site.listen), limiterd)
	command.Env = append(command.Env, "NODE_PATH="+debianNodeModules)
	rig.SpawnCommand(t, command).AwaitPort(site.listen)
	return &visitors{proxy: site.listen}
}

func TestMiddlewareExamples(t *testing.T) {
	for _, f := range frameworks() {
		t.Run(f.name, func(t *testing.T) {
			f.need(t)
			const token = "sesame-sesame-sesame"
			d := rig.Start(t, rig.Config{Env: []string{"LIMITERD_CHECK_TOKEN=" + token}})
			limitToThree(d)
			relay, connections := countingRelay(t, d.Listen)
			vs := f.start(t, relay, token)
			if f.name == "Starlette" {
				vs.deniedWebSocket = 403
			}

			vs.run(t, "connections are kept", func(v *visitor) {
				before := connections.Load()
				for _, remaining := range []string{"2", "1", "0"} {
					v.expectHeader(v.get(200, "/", "X-Limiterd-Token", "wrong"), "X-RateLimit-Remaining", remaining)
				}
				v.get(429, "/")
				v.get(429, "/")
				v.expect(connections.Load()-before <= 1, "5 requests opened %d connections", connections.Load()-before)
			})
			vs.run(t, "headers too large for limiterd do not open the door", func(v *visitor) {
				v.spend(3)
				filler := strings.Repeat("Filler: "+strings.Repeat("x", 8000)+"\r\n", 40)
				answer := v.sendAndHangUp("GET / HTTP/1.1\r\nHost: a\r\n" + filler + "\r\n")
				v.expect(!strings.Contains(answer, "app:"), "the request got through")
			})
			if f.name == "Express" {
				vs.run(t, "Node's lists of headers are treated as its objects are", func(v *visitor) {
					got := v.get(200, "/raw", "X-Limiterd-Identity", "customer:forged")
					v.expectHeader(got, "App-Saw-Raw", "nothing")
					v.expectHeader(got, "X-RateLimit-Limit", "")
				})
			}
			tellEndUserStories(t, vs, d)
			tellHeaderStories(t, vs, d)
			tellCacheStory(t, vs)
			tellOutageStories(t, vs, d)
		})
	}
}

func TestMiddlewareExamplesMissNoCheckAfterARestart(t *testing.T) {
	for _, f := range frameworks() {
		t.Run(f.name, func(t *testing.T) {
			f.need(t)
			folder, err := os.MkdirTemp("", "") //nolint:usetesting // a test's own folder is too long for a socket's path
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { os.RemoveAll(folder) })
			d := startGuard(t, "--listen", "unix:"+filepath.Join(folder, "check.sock"))
			f.start(t, d.Listen, "").run(t, "on a unix socket", func(v *visitor) {
				v.spend(3)
				d.Restart()
				v.get(429, "/")
			})
		})
	}
}
