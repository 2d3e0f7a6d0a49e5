package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// rlsClient calls the rate-limit service about 100,000 keys in turn, on as many connections and streams as h2load.
type rlsClient struct {
	url        string
	transports []*http.Transport
}

func dialRLS(address string) *rlsClient {
	c := &rlsClient{url: "http://" + address + rlsMethod}
	for range rlsConnections {
		transport := &http.Transport{Protocols: new(http.Protocols), MaxConnsPerHost: 1}
		transport.Protocols.SetUnencryptedHTTP2(true)
		c.transports = append(c.transports, transport)
	}
	return c
}

func (c *rlsClient) close() {
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
}

// run makes n calls at a rate, or as fast as it can at 0. It returns their latencies from when each was due, sorted.
func (c *rlsClient) run(n int, rate float64) []time.Duration {
	latencies, failures := make([]time.Duration, n), make([]error, rlsConnections*rlsStreams)
	var next atomic.Int64
	var streams sync.WaitGroup
	start := time.Now()
	for stream := range failures {
		streams.Go(func() {
			for i := int(next.Add(1) - 1); i < n && failures[stream] == nil; i = int(next.Add(1) - 1) {
				due := time.Now()
				if rate > 0 {
					due = start.Add(time.Duration(float64(i) / rate * float64(time.Second)))
					time.Sleep(time.Until(due))
				}
				failures[stream] = c.call(c.transports[stream%rlsConnections], address(i%identities))
				latencies[i] = time.Since(due)
			}
		})
	}
	streams.Wait()
	check(errors.Join(failures...))
	slices.Sort(latencies)
	return latencies
}

func (c *rlsClient) call(transport *http.Transport, ip string) error {
	request, err := http.NewRequest(http.MethodPost, c.url, bytes.NewReader(rlsCall("bench", ip)))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	const overallOK = "\x08\x01"
	if answer, err := io.ReadAll(response.Body); err != nil || !bytes.HasSuffix(answer, []byte(overallOK)) {
		return errors.Join(fmt.Errorf("wrong answer %q, with the trailers %v", answer, response.Trailer), err)
	}
	return nil
}
