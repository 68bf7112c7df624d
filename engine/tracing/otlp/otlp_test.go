package otlp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/tracing"
	"github.com/kgen/kgen/internal/brokertest"
)

// runProcessor runs records through a processor whose spans go to collector, and closes it. The first
// try of the value "flaky" fails.
func runProcessor(t *testing.T, collector http.HandlerFunc, records ...*kgo.Record) *brokertest.Broker {
	server := httptest.NewServer(collector)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = process.provider.Shutdown(ended)
		process.provider = nil
		server.CloseClientConnections()
		server.Close()
	})
	b := brokertest.Start(t, kfake.NumBrokers(1))
	d := service.Definition{
		Name: "s", Role: service.RoleProcessor, Tracing: Exporter{},
		Topics: service.Topics{Main: "in", Outputs: []string{"out"}, Partitions: 1}, Consumer: service.Consumer{Group: "g"},
	}
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log = b.ListenAddrs(), b.Config().Log
	if err := d.ApplyTopics(t.Context(), cfg, 1, nil); err != nil {
		t.Fatal(err)
	}
	svc, err := service.Open(t.Context(), d, cfg, service.Chain[string, service.Nothing]{
		Decode: func(r consumer.Record) (string, error) { return string(r.Value), nil },
		Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
			if msg.Value == "flaky" && msg.Attempt == 1 {
				return nil, errors.New("not yet")
			}
			return []event.Event{{ID: msg.Value}}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	b.Produce("in", records...)
	stop := brokertest.Go(t, svc.Run)
	b.AwaitCommit("g", "in", 0, int64(len(records)))
	if err := errors.Join(stop(), svc.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	return b
}

// collecting adds the trace id of each span to traces.
func collecting(t *testing.T, traces *brokertest.List[string]) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		var export collect.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, proto.Unmarshal(body, &export)); err != nil {
			t.Error(err)
		}
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					traces.Add(fmt.Sprintf("%x", span.GetTraceId()))
				}
			}
		}
	}
}

func numbered(n int) (records []*kgo.Record) {
	for i := range n {
		records = append(records, kgo.StringRecord(strconv.Itoa(i)))
	}
	return records
}

func TestTriesOfAnUntracedRecordShareATrace(t *testing.T) {
	var traces brokertest.List[string]
	b := runProcessor(t, collecting(t, &traces), kgo.StringRecord("flaky"))
	got := traces.All()
	if len(got) != 3 || got[0] != got[1] || got[1] != got[2] {
		t.Fatalf("two tries and a send are in the traces %q", got)
	}
	b.AwaitLog("record will be retried", got[0])
}

func TestSamplingKeepsWholeTracesAndPassesTheOthersOn(t *testing.T) {
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	t.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.25")
	parents := map[string]string{
		"0": "00-" + strings.Repeat("f", 32) + "-00f067aa0ba902b7-01",  // which the ratio alone would drop
		"1": "00-" + strings.Repeat("0", 31) + "1-00f067aa0ba902b7-00", // which it would keep
	}
	records := numbered(800)
	for _, r := range records[:2] {
		r.Headers = []kgo.RecordHeader{{Key: "traceparent", Value: []byte(parents[string(r.Value)])}}
	}
	var traces brokertest.List[string]
	b := runProcessor(t, collecting(t, &traces), records...)

	spans, sampled := make(map[string]int), 0
	for _, id := range traces.All() {
		spans[id]++
	}
	for _, out := range b.Read("out") {
		headers, want := event.Headers(out.Headers), 0
		parent := string(headers.Get("traceparent"))
		if given := parents[string(headers.Get("id"))]; len(parent) != 55 || given != "" && parent[:36]+parent[53:] != given[:36]+given[53:] {
			t.Fatalf("an output has the traceparent %q, and its input had %q", parent, given)
		}
		if strings.HasSuffix(parent, "1") {
			want, sampled = 2, sampled+1
		}
		if got := spans[parent[3:35]]; got != want {
			t.Errorf("the trace %s has %d spans, want %d", parent, got, want)
		}
	}
	if sampled < 120 || sampled > 280 { // more than six standard deviations from 200
		t.Errorf("%d of 800 records were sampled at a ratio of 0.25", sampled)
	}
}

func TestEverySendBeginsATraceOfItsOwnSampledOrNot(t *testing.T) {
	sampler := newSampler(0.25, true)
	tracer := tracing.New(sdk.NewTracerProvider(sdk.WithSampler(sampler), sdk.WithIDGenerator(ids{})), "s", sampler.sampling)
	traces, sampled := make(map[trace.TraceID]bool), 0
	for range 800 {
		headers, span := tracer.Start(t.Context(), producer.Sending, "out", nil)
		carrier := propagation.MapCarrier{"traceparent": string(headers.Get("traceparent"))}
		got := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(t.Context(), carrier))
		byRatio := sampler.ShouldSample(sdk.SamplingParameters{ParentContext: t.Context(), TraceID: got.TraceID()}).Decision == sdk.RecordAndSample
		if !got.IsValid() || traces[got.TraceID()] || got.IsSampled() != (span != nil) || got.IsSampled() != byRatio {
			t.Fatalf("a send has %v, and is recorded: %v", carrier, span != nil)
		}
		if traces[got.TraceID()] = true; span != nil {
			sampled++
		}
	}
	if sampled < 120 || sampled > 280 {
		t.Errorf("%d of 800 sends were sampled at a ratio of 0.25", sampled)
	}
}

func TestCollectorThatNeverAnswersHoldsNothingUp(t *testing.T) {
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "8")
	t.Setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "4")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "3600000")
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
	b := runProcessor(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, numbered(200)...)
	b.AwaitLog("spans are being lost")
}

func TestWrongVariablesAreNamed(t *testing.T) {
	wrong := map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/json",
		"OTEL_TRACES_EXPORTER": "zipkin", "OTEL_TRACES_SAMPLER_ARG": "1%",
	}
	t.Setenv("OTEL_TRACES_SAMPLER", "TraceIdRatio")
	for name, value := range wrong {
		t.Setenv(name, value)
	}
	_, err := readSettings()
	for name, value := range wrong {
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%s=%q: want", name, value)) {
			t.Errorf("%s is not named in %v", name, err)
		}
	}
	t.Setenv("OTEL_SDK_DISABLED", "true")
	if tracer, err := (Exporter{}).Open(nil); tracer != nil || err != nil {
		t.Errorf("with the SDK disabled, Open = %v, %v", tracer, err)
	}
}
