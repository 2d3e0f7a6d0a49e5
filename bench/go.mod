module github.com/limiterd/limiterd/bench

go 1.26.0

replace github.com/limiterd/limiterd => ..

require (
	github.com/golang-jwt/jwt/v5 v5.3.1
	github.com/limiterd/limiterd v0.0.0
	github.com/sethvargo/go-limiter v1.2.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.50.0
	golang.org/x/time v0.16.0
)

require (
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/segmentio/encoding v0.5.4 // indirect
)
