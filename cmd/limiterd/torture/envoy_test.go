package torture

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// envoyArgs makes a daemon serve Envoy's rate-limit service, with 3,600 hits a year for each user.
func envoyArgs(t *testing.T) []string {
	folder := t.TempDir()
	const config = "domain: shop\ndescriptors:\n- key: user\n  rate_limit: {unit: year, requests_per_unit: 3600}\n"
	must(t, os.WriteFile(filepath.Join(folder, "shop.yaml"), []byte(config), 0o600))
	return []string{"--rls-listen", "127.0.0.1:0", "--rls-config", folder}
}

// envoyCaller calls a daemon that was started with envoyArgs.
type envoyCaller struct {
	t       *testing.T
	service rls.RateLimitServiceClient
}

func dialEnvoy(t *testing.T, d *rig.Daemon) envoyCaller {
	conn, err := grpc.NewClient(d.AwaitLog("ready")["rls_listen"].(string), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return envoyCaller{t, rls.NewRateLimitServiceClient(conn)}
}

// allowed sends hits for n numbered users in one call, and counts the users that are within their limit.
func (c envoyCaller) allowed(first, n, hits int) (allowed int) {
	request := &rls.RateLimitRequest{Domain: "shop", HitsAddend: uint32(hits)}
	for i := range n {
		entry := &common.RateLimitDescriptor_Entry{Key: "user", Value: fmt.Sprint(first + i)}
		request.Descriptors = append(request.Descriptors, &common.RateLimitDescriptor{Entries: []*common.RateLimitDescriptor_Entry{entry}})
	}
	response, err := c.service.ShouldRateLimit(c.t.Context(), request)
	must(c.t, err)
	for _, status := range response.Statuses {
		if status.Code == rls.RateLimitResponse_OK {
			allowed++
		}
	}
	return allowed
}
