package daemon

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/check"
)

// newGateway is the node as a way in sees it.
func newGateway(n *node) *gateway.Gateway {
	return gateway.New(gateway.Config{Engine: n.engine, Now: now, Page: n.page, PortalURL: n.portal.publicURL, Observe: n.observe})
}

// serveChecks opens the check listener.
func serveChecks(h *host, n *node) (net.Listener, error) {
	listener, err := h.listen("listen", h.options.Listen)
	if err != nil {
		return nil, err
	}
	if n.checkToken == "" && !isLocal(listener) {
		return nil, fmt.Errorf("the check listener believes what callers tell it, and %s is open beyond loopback: "+
			"set LIMITERD_CHECK_TOKEN, and have callers send it as %s", addressOf(listener), answer.TokenHeader)
	}
	h.addServer("listen", listener, check.NewServer(check.Config{
		Gateway: newGateway(n), Log: h.log, Token: n.checkToken, Ready: n.cluster.wantsTraffic,
		Metrics: func(w io.Writer) error { return writeMetrics(w, h.metrics, n) },
	}))
	return listener, nil
}

func loadPage(path string) (*answer.Page, error) {
	if path == "" {
		return answer.DefaultPage(), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return answer.ParsePage(string(text))
}

// checkCommand is a curl command that sends a check from this machine.
func checkCommand(listener net.Listener, withToken bool) string {
	target := browserURL("http", listener) + "/v1/check"
	if listener.Addr().Network() == "unix" {
		target = fmt.Sprintf("--unix-socket '%s' http://localhost/v1/check", strings.ReplaceAll(listener.Addr().String(), "'", `'\''`))
	}
	if withToken {
		target += ` -H "` + answer.TokenHeader + `: $LIMITERD_CHECK_TOKEN"`
	}
	return `curl -i ` + target + ` -d '{"ip": "203.0.113.7"}'`
}
