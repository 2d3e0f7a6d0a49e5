package auth

import (
	"fmt"
	"testing"
	"time"
)

func BenchmarkCheckAnAPITokenAmong1000(b *testing.B) {
	tokens, err := LoadAPITokens(new(fullableStore), time.Now)
	var secret string
	for i := 0; i < maxAPITokens && err == nil; i++ {
		_, secret, err = tokens.Create("ann", fmt.Sprint(i), []string{"read"}, nil)
	}
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := tokens.Actor(secret); err != nil {
			b.Fatal(err)
		}
	}
}
