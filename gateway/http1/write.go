package http1

import (
	"net/http"
	"strconv"
	"time"

	"github.com/limiterd/limiterd/gateway"
)

// AppendStatus writes a response's first line.
func AppendStatus(dst []byte, status int) []byte {
	if status == http.StatusOK {
		return append(dst, "HTTP/1.1 200 OK\r\n"...)
	}
	dst = strconv.AppendInt(append(dst, "HTTP/1.1 "...), int64(status), 10)
	return append(append(append(dst, ' '), http.StatusText(status)...), "\r\n"...)
}

// AppendHeader takes a value with no line break in it, as those of a parsed message are.
func AppendHeader(dst []byte, name, value string) []byte {
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}

// AppendLength writes the header that frames a body of that length, if it has one.
func AppendLength(dst []byte, length int64) []byte {
	switch length {
	case NoLength:
		return dst
	case Chunked:
		return append(dst, "Transfer-Encoding: chunked\r\n"...)
	}
	return append(strconv.AppendInt(append(dst, "Content-Length: "...), length, 10), "\r\n"...)
}

// AppendConnection writes the header that tells a client whether its connection goes on, if it needs telling.
func AppendConnection(dst []byte, keepAlive, http10 bool) []byte {
	switch {
	case !keepAlive:
		return append(dst, "Connection: close\r\n"...)
	case http10:
		return append(dst, "Connection: keep-alive\r\n"...)
	}
	return dst
}

// AppendChunk writes data as a chunk. No data makes no chunk, since an empty one would end the body.
func AppendChunk(dst, data []byte) []byte {
	if len(data) == 0 {
		return dst
	}
	dst = append(strconv.AppendInt(dst, int64(len(data)), 16), "\r\n"...)
	return append(append(dst, data...), "\r\n"...)
}

// AppendLastChunk ends a chunked body.
func AppendLastChunk(dst []byte, trailer []gateway.Header) []byte {
	dst = append(dst, "0\r\n"...)
	for _, line := range trailer {
		dst = AppendHeader(dst, line.Name, line.Value)
	}
	return append(dst, "\r\n"...)
}

// Date writes the Date header, and formats it only once a second. The zero Date is ready.
type Date struct {
	line   []byte
	second int64
}

// Append writes the header for now.
func (d *Date) Append(dst []byte, now time.Time) []byte {
	if second := now.Unix(); second != d.second || d.line == nil {
		d.line = append(now.UTC().AppendFormat(append(d.line[:0], "Date: "...), http.TimeFormat), "\r\n"...)
		d.second = second
	}
	return append(dst, d.line...)
}
