package daemon

import (
	"fmt"

	"github.com/limiterd/limiterd/gateway/haproxy"
)

// HAProxyOptions is the flags of the agent for HAProxy.
type HAProxyOptions struct {
	SPOEListen string `group:"Envoy and HAProxy" name:"spoe-listen" placeholder:"ADDR" help:"Where HAProxy's SPOE is answered: HOST:PORT or unix:PATH. Beyond loopback it needs LIMITERD_CHECK_TOKEN."`
}

func serveHAProxy(h *host, n *node) error {
	if !h.wantsListener("spoe_listen", h.options.SPOEListen) {
		return nil
	}
	listener, err := h.listen("spoe_listen", h.options.SPOEListen)
	if err != nil {
		return err
	}
	if n.checkToken == "" && !isLocal(listener) {
		return fmt.Errorf("the SPOE listener believes what callers tell it, and %s is open beyond loopback: "+
			"set LIMITERD_CHECK_TOKEN, and have HAProxy send it as the argument token", addressOf(listener))
	}
	h.addServer("spoe_listen", listener, haproxy.NewServer(haproxy.Config{
		Gateway: newGateway(n), Ready: n.cluster.wantsTraffic, Log: h.log, Token: n.checkToken,
	}))
	return nil
}
