package torture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// errRefused is an answer that was not a success, as against no answer.
var errRefused = errors.New("refused")

// send is a request for goroutines, and for daemons that may be dead: it leaves failures to the caller.
func send(ctx context.Context, method, url, body string) error {
	_, err := fetch(ctx, method, url, body)
	return err
}

// fetch is send with the answer's body.
func fetch(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if strings.Contains(url, "/api/v1/") {
		request.Header.Set("Authorization", "Bearer "+rig.AdminToken)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%w: %s %s: %d %s", errRefused, method, url, response.StatusCode, text)
	}
	return io.ReadAll(response.Body)
}

// joined is n items with a separator between them.
func joined(n int, separator string, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

// batch is the body of a batch of n checks.
func batch(n int, check func(i int) string) string {
	return `{"checks":[` + joined(n, ",", check) + `]}`
}

// stranger is the nth of 32 million addresses that no test has a binding for.
func stranger(n int) string {
	return netip.AddrFrom4([4]byte{byte(10 + n>>24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
}

// crowd is a batch from the next n strangers.
func crowd(first, n int) string {
	return batch(n, func(i int) string { return `{"ip":"` + stranger(first+i) + `"}` })
}
