package proxy

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/gateway/http1"
	"github.com/limiterd/limiterd/gateway/socket"
)

// upload is the goroutine that reads from the client while the exchange waits for the app. It sends on what is left
// of the request's body, and then watches for the client to leave.
type upload struct {
	done chan struct{} // nil unless the goroutine runs
	// askedClient is how far into the exchange the read of the body began that is now waiting, or 0.
	askedClient atomic.Int64
	// costFollows says that the app has announced a cost in its trailer, and abandoned that the client has gone.
	costFollows, abandoned atomic.Bool
	// The goroutine may write these, so they are read only after stopUpload.
	sent         bool // the app has been sent the whole request
	clientFailed bool // the client left, or sent a broken body
}

var (
	errInterrupted   = os.ErrDeadlineExceeded
	errUploadRefused = errors.New("the app takes no more of the body")

	uploadBuffers = sync.Pool{New: func() any { return new([copyBufferBytes]byte) }}
)

// startUpload sends a body of that length. With NoLength it is the client's half of a WebSocket or other tunnel.
func (x *exchange) startUpload(length int64) {
	x.readClient(func() (clientFailed bool) {
		switch err := x.copyRequest(length == http1.Chunked); {
		case errors.Is(err, errUploadRefused):
			return false // its answer may say why
		case err != nil:
			return length == http1.NoLength || !errors.Is(err, errInterrupted)
		case length == http1.NoLength:
			_ = socket.CloseWrite(x.upstream.Conn) // if this fails, so will the read
			return false
		}
		x.upload.sent = true
		return x.client.awaitClose()
	})
}

func (x *exchange) watchClient() {
	if x.upload.done == nil {
		x.readClient(x.client.awaitClose)
	}
}

func (x *exchange) readClient(read func() (clientFailed bool)) {
	x.client.allowSlowReads()
	done := make(chan struct{})
	x.upload.done = done
	go func() {
		defer close(done)
		if read() {
			x.upload.clientFailed = true
			x.abandon()
		}
	}()
}

// stopUpload waits for nothing but the goroutine, however much the client has yet to send.
func (x *exchange) stopUpload() {
	if x.upload.done == nil {
		return
	}
	x.client.interrupt()
	_ = x.upstream.SetWriteDeadline(time.Now()) // these fail only on a connection that is closed
	<-x.upload.done
	_ = x.upstream.SetWriteDeadline(time.Time{})
	x.upload.done = nil
}

func (x *exchange) copyRequest(chunked bool) error {
	buffer := uploadBuffers.Get().(*[copyBufferBytes]byte)
	defer uploadBuffers.Put(buffer)
	for {
		x.upload.askedClient.Store(int64(max(time.Since(x.began), 1)))
		n, err := x.client.Read(buffer[:])
		x.upload.askedClient.Store(0)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		data := buffer[:n]
		if chunked {
			if x.message = http1.AppendChunk(x.message[:0], data); last {
				x.message = http1.AppendLastChunk(x.message, x.requestTrailer())
			}
			data = x.message
		}
		if len(data) > 0 {
			if _, err := x.upstream.Write(data); err != nil {
				return errUploadRefused
			}
		}
		if last {
			return nil
		}
	}
}
