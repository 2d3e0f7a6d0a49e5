package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// chartValues is the chart's defaults, and every option at once.
func chartValues() [][]string {
	return [][]string{nil, {
		"--set", "followers=2,redis=redis://redis.internal:6379,rls.enabled=true,rls.configMap=limits,spoe.enabled=true",
		"--set", "existingSecret=ours,storage.className=fast,args={--max-identities=100000},env[0].name=GOMEMLIMIT,env[0].value=1GiB",
		"--set-string", "policy=settings: {anonymous_hourly: 7}",
	}}
}

// kubernetesTools runs helm and kubectl with a kubeconfig of the test's own.
type kubernetesTools struct{ deployment }

func newKubernetesTools(t *testing.T) kubernetesTools {
	rig.NeedVersion(t, "helm", "3", "version", "--short")
	k := kubernetesTools{newDeployment(t, "", "")}
	k.write("kubeconfig", fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a, user: a, namespace: limiterd}}],
  users: [{name: a, user: {token: sesame}}], clusters: [{name: a, cluster: {server: "https://%s", insecure-skip-tls-verify: true}}]}`, k.listen))
	return k
}

func (k kubernetesTools) try(stdin []byte, program string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	command := k.command(program, args...)
	command.Env = append(command.Env, "HOME="+k.dir, "XDG_CACHE_HOME="+k.dir, "KUBECONFIG="+filepath.Join(k.dir, "kubeconfig"))
	command.Stdin, command.Stderr = bytes.NewReader(stdin), &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w\n%s%s", program, args, err, output, &complaints)
	}
	return output, nil
}

func (k kubernetesTools) run(stdin []byte, program string, args ...string) []byte {
	k.t.Helper()
	output, err := k.try(stdin, program, args...)
	if err != nil {
		k.t.Fatal(err)
	}
	return output
}

func chartFolder() string { return filepath.Join(rig.Root(), "docs", "chart") }

func (k kubernetesTools) render(values []string) []byte {
	return k.run(nil, "helm", append([]string{"template", "limiterd", chartFolder()}, values...)...)
}

// podSpecs gives the pod of each StatefulSet.
func podSpecs(manifests []byte) (specs []map[string]any) {
	for decoder := yaml.NewDecoder(bytes.NewReader(manifests)); ; {
		var object struct {
			Spec struct{ Template struct{ Spec map[string]any } }
		}
		if decoder.Decode(&object) != nil {
			return specs
		}
		if spec := object.Spec.Template.Spec; spec != nil {
			specs = append(specs, spec)
		}
	}
}

func TestChartLints(t *testing.T) {
	k := newKubernetesTools(t)
	for _, values := range chartValues() {
		k.run(nil, "helm", append([]string{"lint", "--strict", chartFolder()}, values...)...)
	}
	for value, cause := range map[string]string{"followers=1": "set redis", "rls.enable=true": "enable", "image.tag=1": "image", "followers=two": "followers"} {
		if _, err := k.try(nil, "helm", "template", chartFolder(), "--set", value); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("--set %s: %v", value, err)
		}
	}
}

func TestChartsArgumentsStartAPrimaryAndAFollower(t *testing.T) {
	k, redis := newKubernetesTools(t), startRedis(t, "redis-server")
	k.write("policy/policy.yaml", "settings: {anonymous_hourly: 7}")
	k.write("rls/shop.yaml", "domain: shop")
	specs := podSpecs(k.render(chartValues()[1]))
	if len(specs) != 2 {
		t.Fatalf("the chart has %d StatefulSets", len(specs))
	}
	for _, spec := range specs {
		const free = "=127.0.0.1:0"
		ours := strings.NewReplacer("/data/limiterd", t.TempDir(), "/etc/limiterd", k.dir, "redis.internal:6379", redis.addr,
			"=:8470", free, "=:8471", free, "=:8472", free, "=:8473", free)
		config := nodeConfig("")
		config.Args = nil
		for _, arg := range spec["containers"].([]any)[0].(map[string]any)["args"].([]any)[1:] {
			config.Args = append(config.Args, ours.Replace(arg.(string)))
		}
		d := rig.Start(t, config)
		rig.Eventually(t, "the node to be ready", func() bool { return rig.Call(t, "GET", d.URL("/readyz"), nil).Status == 200 })
		rig.Eventually(t, "the policy file to be in force", func() bool { return d.Check(`{"ip":"203.0.113.7","cost":0}`).Object()["limit"] == 7.0 })
	}
}

func (k kubernetesTools) startAPIServer() {
	rig.Need(k.t, "kubectl")
	rig.Need(k.t, "kube-apiserver")
	etcd, peers, cert := rig.FreeAddress(k.t), "http://"+rig.FreeAddress(k.t), newCertificate(k.t)
	rig.SpawnCommand(k.t, k.command("etcd", "--data-dir", "etcd", "--listen-client-urls", "http://"+etcd, "--advertise-client-urls", "http://"+etcd,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)).AwaitPort(etcd)
	k.write("tokens.csv", "sesame,admin,1,system:masters\n")
	k.serve("kube-apiserver", "--etcd-servers", "http://"+etcd, "--bind-address", "127.0.0.1", "--secure-port", portOf(k.listen),
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
		"--tls-cert-file", cert.certFile, "--tls-private-key-file", cert.keyFile, "--token-auth-file", "tokens.csv",
		"--service-account-issuer", "test", "--service-account-key-file", cert.keyFile, "--service-account-signing-key-file", cert.keyFile,
		"--disable-admission-plugins", "ServiceAccount")
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: cert.pool()}}
	defer transport.CloseIdleConnections()
	request, _ := http.NewRequestWithContext(k.t.Context(), http.MethodGet, "https://"+k.listen+"/readyz", nil)
	request.Header.Set("Authorization", "Bearer sesame")
	rig.Eventually(k.t, "the API server to be ready", func() bool {
		response, err := transport.RoundTrip(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func TestChartOnARealAPIServer(t *testing.T) {
	k := newKubernetesTools(t)
	k.startAPIServer()
	k.run([]byte(`{"apiVersion":"v1", "kind":"Namespace", "metadata":{"name":"limiterd",
		"labels":{"pod-security.kubernetes.io/enforce":"restricted", "pod-security.kubernetes.io/warn":"restricted"}}}`), "kubectl", "create", "-f", "-")
	dryRun := []string{"create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"}
	k.run(readDoc(t, "proxies/ingress-nginx.yaml"), "kubectl", dryRun...)

	// The level is enforced on pods alone, and no controller runs here to make them.
	pod := func(spec map[string]any) []byte {
		text, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "node"}, "spec": spec})
		return text
	}
	var last map[string]any
	for _, values := range chartValues() {
		manifests := k.render(values)
		k.run(manifests, "kubectl", dryRun...)
		for _, last = range podSpecs(manifests) {
			last["volumes"] = append(last["volumes"].([]any), map[string]any{"name": "data", "persistentVolumeClaim": map[string]any{"claimName": "data"}})
			k.run(pod(last), "kubectl", dryRun...)
		}
	}
	delete(last, "securityContext")
	if _, err := k.try(pod(last), "kubectl", dryRun...); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
		t.Errorf("the server does not enforce the restricted level: %v", err)
	}

	var tokens [2][]byte
	for i := range tokens {
		k.run(nil, "helm", "upgrade", "--install", "limiterd", chartFolder())
		tokens[i] = k.run(nil, "kubectl", "get", "secret", "limiterd", "-o", "jsonpath={.data.LIMITERD_CHECK_TOKEN}")
	}
	if len(tokens[0]) < 40 || !slices.Equal(tokens[0], tokens[1]) {
		t.Errorf("an upgrade changed the check token from %q to %q", tokens[0], tokens[1])
	}
}
