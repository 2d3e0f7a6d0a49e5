package jwt

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"testing"
)

// A file of keys is read whole or refused.
func FuzzParsePEM(f *testing.F) {
	der, err := x509.MarshalPKIXPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		f.Fatal(err)
	}
	block := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
	f.Add(block)
	f.Add(bytes.Join([][]byte{block, block[:40], block}, []byte("\r\n")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if keys, err := parsePEM(text); err == nil && (len(keys) == 0 || len(keys) != bytes.Count(text, []byte("-----BEGIN "))) {
			t.Errorf("%q gives %d keys", text, len(keys))
		}
	})
}
