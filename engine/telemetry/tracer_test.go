package telemetry

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestTracingIsOnOnlyWhenAskedFor(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1"
	for _, c := range []struct {
		env     string
		on      bool
		warning string
	}{
		{env: "OTEL_SERVICE_NAME=edge"},
		{env: endpoint, on: true},
		{env: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:1/v1/traces", on: true},
		{env: "OTEL_TRACES_EXPORTER=otlp", on: true},
		{env: endpoint + " OTEL_TRACES_EXPORTER=none"},
		{env: endpoint + " OTEL_SDK_DISABLED=TRUE"},
		{env: "OTEL_TRACES_EXPORTER=zipkin", warning: "zipkin"},
		{env: "OTEL_TRACES_EXPORTER=jaeger,OTLP", on: true, warning: "jaeger"},
		{env: endpoint + " OTEL_RESOURCE_ATTRIBUTES=team=edge,", on: true, warning: "OTEL_RESOURCE_ATTRIBUTES"},
		{env: endpoint + " OTEL_EXPORTER_OTLP_PROTOCOL=thrift", on: true, warning: "thrift"},
	} {
		t.Run(c.env, func(t *testing.T) {
			for setting := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			var log strings.Builder
			tracer, err := NewTracer(t.Context(), "test", zerolog.New(&log))
			if tracer != nil {
				defer tracer.Close()
			}
			if (tracer != nil) != c.on || err != nil || (log.Len() > 0) != (c.warning != "") || !strings.Contains(log.String(), c.warning) {
				t.Errorf("got tracer %v, error %v and log %s", tracer, err, &log)
			}
		})
	}
}
