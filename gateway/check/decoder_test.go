package check

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{
		`{"ip":"203.0.113.7","cost":1e2,"path":"\u00e9\ud83d","token":null}`,
		`{"checks":[{"publisher":"p"},[{}],{"x":[1,true]}]} `,
		`{"keys":{"a":"b","c":null},"headers":{"d":1},"raw_headers":["a","b",2],"settle":true,"tier":"x"}`,
		`{"checks": [{"ip": "203.0.113.7", "cost": 0, "path": "/é"}, {"ip":"x","cost":12},{"tier":"t","ip":"","ip":"::1"}]}` + "\n",
		`{"ip":"203.0.113.7", "path": "/é/a long path, and then some","cost":  2}` + "\n", `{"path":"12345678\"","ip":"::1"}`, "{\"path\":\"123456789\t12345678\"}",
		`{"checks":[{"cost":01}]}`, `{"checks":[{"ip":"a",}]}`, `{"checks":[{"cost":1.5}]}`,
		`{"ip":"::1","keys":{"a":"b", "c":""},"settle": true}`, `{"checks":[{"keys":{"a":"b"},"keys":{"c":"d"}},{"keys":{"e":"f"}}]}`, `{"keys":{"a":"b",}}`, `{"settle":tru}`,
		`{"settles":[{"ticket":"a","cost":1,"status":200,"renew":false},{}]}`,
	} {
		f.Add([]byte(seed))
	}
	p := policy.Default()
	f.Fuzz(func(t *testing.T, body []byte) {
		var x exchange
		var general checkDecoder
		general.reset(p)
		for _, problem := range []*answer.Problem{
			x.decodeBatch(body, "settles", x.readSettle), x.decodeCheck(body, p), x.decodeChecks(body, p), general.decodeBatch(body, "checks", general.readCheck),
		} {
			if problem != nil && problem.Status == http.StatusRequestEntityTooLarge {
				return
			}
			if malformed := problem != nil && problem.Status == http.StatusBadRequest; malformed == json.Valid(body) {
				t.Errorf("%q: %v, but encoding/json finds it valid: %v", body, problem, json.Valid(body))
			}
		}
		var plain, one checkDecoder
		if plain.reset(p); plain.readPlainOne(body) {
			one.reset(p)
			if problem := one.decodeOne(body, one.readCheck); problem != nil || !reflect.DeepEqual(plain.requests, one.requests) || !reflect.DeepEqual(plain.problems, one.problems) {
				t.Errorf("%q\n gives %+v %v\nand in the general decoder %+v %v %v", body, plain.requests, plain.problems, one.requests, one.problems, problem)
			}
		}
		if len(x.requests)+len(general.requests) > 0 && (!reflect.DeepEqual(x.requests, general.requests) || !reflect.DeepEqual(x.problems, general.problems)) {
			t.Errorf("%q\n gives %+v %v\nand in the general decoder %+v %v", body, x.requests, x.problems, general.requests, general.problems)
		}
	})
}

func batchOfAddresses() []byte {
	checks := make([]string, 100)
	for i := range checks {
		checks[i] = fmt.Sprintf(`{"ip":"203.0.113.%d"}`, 100+i)
	}
	return []byte(`{"checks":[` + strings.Join(checks, ",") + `]}`)
}

func BenchmarkDecodeBatch(b *testing.B) {
	body, p := batchOfAddresses(), policy.Default()
	var d checkDecoder
	for name, decode := range map[string]func() bool{
		"plain":   func() bool { return d.readPlainBatch(body) },
		"general": func() bool { return d.decodeBatch(body, "checks", d.readCheck) == nil },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if d.reset(p); !decode() {
					b.Fatal("the batch was not read")
				}
			}
		})
	}
}
