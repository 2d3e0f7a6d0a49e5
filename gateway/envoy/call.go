package envoy

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

const (
	tokenKey = "x-limiterd-token"
	// maxKeptBytes keeps one large call from pinning its buffers in the pool.
	maxKeptBytes = 64 << 10
)

// call is one ShouldRateLimit, with buffers that the next one reuses.
type call struct {
	server   *Server
	message  []byte
	request  request
	response response

	// For the domain limiterd.
	decider *gateway.Decider
	check   engine.Request
	headers gateway.HeaderList
	text    []byte

	// For the other domains.
	matches []match
	windows []engine.FixedWindow
	keys    []byte
}

func (s *Server) shouldRateLimit(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (_ any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.config.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a call from Envoy failed")
			err = s.refuse(codes.Internal, "limiterd failed, and has logged why")
		}
	}()
	if !s.hasToken(ctx) {
		return nil, s.refuse(codes.Unauthenticated, "send LIMITERD_CHECK_TOKEN as the metadata "+tokenKey)
	}
	c := s.calls.Get().(*call)
	switch cause := status.Convert(decode(c)); cause.Code() {
	case codes.OK:
	case codes.Canceled, codes.DeadlineExceeded: // Envoy gave up, which is no refusal
		return nil, cause.Err()
	default:
		return nil, s.refuse(cause.Code(), cause.Message())
	}
	if err := c.answer(ctx); err != nil {
		return nil, s.refuse(codes.InvalidArgument, err.Error())
	}
	return c, nil // the codec puts it back in the pool
}

func (s *Server) hasToken(ctx context.Context) bool {
	return s.config.Token == "" || slices.ContainsFunc(metadata.ValueFromIncomingContext(ctx, tokenKey), func(given string) bool {
		return gateway.SameToken(given, s.config.Token)
	})
}

func (s *Server) refuse(code codes.Code, reason string) error {
	s.refused.Add(1)
	s.refusalLog.Warn().Str("event", "rls_refused").Str("reason", reason).Msg("refused a call, so Envoy may have let its request through")
	return status.Error(code, reason)
}

// answer turns c.message into c.response. It returns an error before anything is charged.
func (c *call) answer(ctx context.Context) error {
	c.response.content = c.response.content[:0]
	switch err := c.request.decode(c.message); {
	case err != nil:
		return err
	case c.request.domain == "":
		return errors.New("the call has no domain")
	case len(c.request.descriptors) == 0:
		return errors.New("the call has no descriptors")
	case c.request.domain == descriptor.CheckDomain:
		c.answerCheck(ctx)
		return nil
	default:
		return c.answerFromFiles()
	}
}

// codec passes a call's bytes in and out as they are, and leaves every other message to protobuf.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (p codec) Unmarshal(data mem.BufferSlice, v any) error {
	c, isCall := v.(*call)
	if !isCall {
		return p.CodecV2.Unmarshal(data, v)
	}
	c.message = slices.Grow(c.message[:0], data.Len())[:data.Len()]
	data.CopyTo(c.message)
	return nil
}

func (p codec) Marshal(v any) (mem.BufferSlice, error) {
	c, isCall := v.(*call)
	if !isCall {
		return p.CodecV2.Marshal(v)
	}
	data := mem.BufferSlice{mem.Copy(c.response.content, mem.DefaultBufferPool())}
	if cap(c.message) <= maxKeptBytes {
		c.server.calls.Put(c)
	}
	return data, nil
}
