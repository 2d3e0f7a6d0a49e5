package accesslog

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// commonLineInBzip2 is written out because Go has no writer for that format.
const commonLineInBzip2 = "425a68393141592653590fd82eef000013df004010500bf7b003c0440a320020005450d000068006a9e53c91e93d464d1a34" +
	"d36af693c7d8e9f22ec0481adae6a427032299d420a1d2a976833e66c4181cf19768ecdd0e2bdef8bb9229c284807ec17778"

func TestCompression(t *testing.T) {
	inBzip2, err := hex.DecodeString(commonLineInBzip2)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"bzip2": string(inBzip2)}
	for name, pack := range map[string]func(io.Writer) (io.WriteCloser, error){
		"gzip": func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
		"zstd": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
		"xz":   func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
	} {
		var file bytes.Buffer
		w, err := pack(&file)
		if err == nil {
			_, err = io.WriteString(w, commonLine+"\n")
		}
		if err != nil || w.Close() != nil {
			t.Fatal(name, err)
		}
		files[name] = file.String()
	}
	want := describe(t, Options{}, commonLine+"\n"+commonLine)
	for name, file := range files {
		if got := describe(t, Options{}, file+file); got != want {
			t.Errorf("%s, twice in one file: got %s", name, got)
		}
		if got := describe(t, Options{}, file[:len(file)-3]); !strings.Contains(got, "cannot be unpacked") {
			t.Errorf("%s, cut short: got %s", name, got)
		}
	}
	greedy := strings.Replace(files["xz"], "\x21\x01\x16", "\x21\x01\x26", 1)
	if got := describe(t, Options{}, greedy); !strings.Contains(got, "more than 128 MiB") {
		t.Errorf("a dictionary of 2 GiB: got %s", got)
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		commonLine, nginxLine, caddyLine, haproxyLine, envoyLine, istioLine, albLine, traefikLine, cloudflareLine, cloudFrontLog,
		"<1>1 - - - - - [a] x", "2020-01-01T00:00:00Z stdout P a", `{"log":"a\n"}`,
	} {
		f.Add(seed, "ip=a.b")
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, log, fields string) {
		mapping, _ := ParseMapping(fields)
		render(t, Options{Mapping: mapping}, log, func(e *Entry) string {
			if !e.Peer.IsValid() || e.Time.Year() < 1989 {
				t.Fatalf("accepted %+v", e)
			}
			return ""
		})
	})
}
