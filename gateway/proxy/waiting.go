package proxy

import (
	"errors"
	"net/http"
	"time"

	"github.com/limiterd/limiterd/gateway/http1"
)

var errBodyStalled = errors.New("the request's body stopped arriving")

// whenSlow runs when the app keeps the exchange waiting, and returns when to run again, if ever. Most answers come
// sooner, and save the goroutine that would notice a client leaving.
func (x *exchange) whenSlow() (next time.Time, _ error) {
	x.watchClient()
	if due := x.began.Add(x.proxy.timeouts.expect); x.awaitsContinue && time.Now().Before(due) {
		return due, nil
	}
	x.sendContinue() // the app does not know Expect
	if !x.request.HasBody() || x.settlement.status != 0 {
		return time.Time{}, nil // once the app is answering, it decides how long the client may be silent
	}
	silence := time.Duration(0)
	if asked := x.upload.askedClient.Load(); asked != 0 {
		silence = time.Since(x.began) - time.Duration(asked)
	}
	if silence >= x.proxy.timeouts.idle {
		return time.Time{}, errBodyStalled
	}
	return time.Now().Add(x.proxy.timeouts.idle - silence), nil
}

func (x *exchange) sendContinue() {
	if x.awaitsContinue {
		x.awaitsContinue = false
		x.client.writeHead(http.StatusContinue, nil, http1.NoLength)
	}
}
