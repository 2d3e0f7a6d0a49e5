// Package ticket is the background work of those who settle by themselves: the reverse proxy and the Go middleware.
// It uses the standard library only.
package ticket

import "time"

// KeepAlive calls renew well before a ticket lapses, again and again until stop is called. Renew returns the ticket's
// new lifetime in seconds, or 0 if it does not know.
func KeepAlive(ticketSeconds int, renew func() (ticketSeconds int)) (stop func()) {
	every := func(seconds int) time.Duration { return time.Duration(seconds) * time.Second / 3 }
	stopped := make(chan struct{})
	first := time.AfterFunc(every(ticketSeconds), func() { // most requests end before this starts a goroutine
		for seconds := ticketSeconds; ; {
			if renewed := renew(); renewed > 0 {
				seconds = renewed
			}
			select {
			case <-stopped:
				return
			case <-time.After(every(seconds)):
			}
		}
	})
	return func() {
		first.Stop()
		close(stopped)
	}
}
