package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/tracing"
	"github.com/kgen/kgen/internal/brokertest"
)

type (
	chain   = service.Chain[string, service.Nothing]
	message = consumer.Message[string]
)

// lab is a broker, and a service.Tracing that keeps its spans.
type lab struct {
	tracing.API
	*brokertest.Broker
	t        *testing.T
	spans    *tracetest.SpanRecorder
	provider *sdk.TracerProvider
}

func newLab(t *testing.T) *lab {
	l := &lab{Broker: brokertest.Start(t, kfake.NumBrokers(1)), t: t, spans: tracetest.NewSpanRecorder()}
	l.provider = sdk.NewTracerProvider(sdk.WithSpanProcessor(l.spans))
	return l
}

func (l *lab) Open(h *service.Host) (service.Tracer, error) {
	return tracing.New(l.provider, h.Definition.Name, nil), nil
}

func (l *lab) Log(log *slog.Logger) *slog.Logger { return l.API.Log(log) }

func (l *lab) open(d service.Definition, c chain) *service.Service {
	d.Name, d.Topics.Main, d.Topics.Partitions, d.Consumer.Group, d.Tracing = "s", "in", 1, "g", l
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log = l.ListenAddrs(), l.Config().Log
	if err := d.ApplyTopics(l.t.Context(), cfg, 1, nil); err != nil {
		l.t.Fatal(err)
	}
	c.Decode = func(r consumer.Record) (string, error) { return string(r.Value), nil }
	open := func() (*service.Service, error) { return service.Open(l.t.Context(), d, cfg, c) }
	if d.Role == service.RoleProducer {
		open = func() (*service.Service, error) { return service.OpenProducer(l.t.Context(), d, cfg) }
	}
	svc, err := open()
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = svc.Close(context.Background()) })
	return svc
}

// await returns the first n spans of a name, once they have ended.
func (l *lab) await(n int, name string) (found []sdk.ReadOnlySpan) {
	l.t.Helper()
	brokertest.Eventually(l.t, fmt.Sprint(n, " spans named ", name), func() bool {
		found = slices.DeleteFunc(l.spans.Ended(), func(s sdk.ReadOnlySpan) bool { return s.Name() != name })
		return len(found) >= n
	})
	return found[:n]
}

func attr(span sdk.ReadOnlySpan, name attribute.Key) string {
	set := attribute.NewSet(span.Attributes()...)
	if value, ok := set.Value(name); ok {
		return value.String()
	}
	return ""
}

func parentOf(span sdk.ReadOnlySpan) string {
	return fmt.Sprintf("00-%s-%s-01", span.Parent().TraceID(), span.Parent().SpanID())
}

func headerFor(span sdk.ReadOnlySpan) string {
	return fmt.Sprintf("00-%s-%s-01", span.SpanContext().TraceID(), span.SpanContext().SpanID())
}

func traced(n int, value string) *kgo.Record {
	parent := fmt.Sprintf("00-%032x-%016x-01", n, n)
	return &kgo.Record{Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "traceparent", Value: []byte(parent)}}}
}

func header(r *kgo.Record, name string) string { return string(event.Headers(r.Headers).Get(name)) }

func TestOneTraceRunsFromSendThroughRetryDeadLetterAndReplay(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	var tenants brokertest.List[string]
	svc := l.open(service.Definition{ID: service.IDFromKey()}, chain{Handle: func(ctx context.Context, _ service.Nothing, msg message) ([]event.Event, error) {
		tenants.Add(baggage.FromContext(ctx).Member("tenant").Value())
		l.Log(l.Config().Log).InfoContext(ctx, "handling")
		switch len(tenants.All()) {
		case 1:
			return nil, errors.New("no stock of " + msg.Value)
		case 2:
			return nil, consumer.Permanent(errors.New("no such thing as " + msg.Value))
		}
		return nil, nil
	}})
	bag, _ := baggage.Parse("tenant=acme")
	ctx, request := l.provider.Tracer("test").Start(baggage.ContextWithBaggage(t.Context(), bag), "request")
	if _, err := svc.Producer().Send(ctx, event.Event{Key: []byte("secret key"), Value: []byte("secret value")}); err != nil {
		t.Fatal(err)
	}
	brokertest.Go(t, svc.Run)
	l.AwaitCommit("g", "in", 0, 1)
	if _, err := svc.ReplayDeadLetters(t.Context(), deadletter.Selection{}); err != nil {
		t.Fatal(err)
	}

	send, tries, letter := l.await(1, "send in")[0], l.await(3, "process in"), l.await(1, "send in.g.dlt")[0]
	if !send.Parent().Equal(request.SpanContext()) || send.SpanKind() != trace.SpanKindProducer || attr(send, "messaging.kafka.offset") != "0" {
		t.Errorf("the send has the parent %s and %v", parentOf(send), send.Attributes())
	}
	for i, want := range []string{"retryable  ", "permanent dead_lettered ", " handled true"} {
		got := attr(tries[i], "error.type") + " " + attr(tries[i], "kgen.outcome") + " " + attr(tries[i], "kgen.replay")
		if got != want || parentOf(tries[i]) != headerFor(send) {
			t.Errorf("try %d is %q under %s, want %q under %s", i+1, got, parentOf(tries[i]), want, headerFor(send))
		}
	}
	if parentOf(letter) != headerFor(tries[1]) {
		t.Errorf("the dead letter's span is under %s, not under the try that failed", parentOf(letter))
	}
	if got := tenants.All(); !slices.Equal(got, []string{"acme", "acme", "acme"}) {
		t.Errorf("the handler's baggage had the tenants %q", got)
	}
	for _, span := range l.spans.Ended() {
		if text := fmt.Sprint(span.Attributes(), span.Events(), span.Status()); strings.Contains(text, "secret") {
			t.Errorf("%s holds the record's content: %s", span.Name(), text)
		}
	}
	for _, line := range []string{"handling", "record will be retried", "record dead-lettered"} {
		l.AwaitLog(line, `"trace_id":"`+request.SpanContext().TraceID().String())
	}
}

func TestOutputsContinueTheTraceOfTheirInput(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []service.Guarantee{service.AtMostOnce, service.AtLeastOnce, service.ExactlyOnce} {
		t.Run(string(guarantee), func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			d := service.Definition{Role: service.RoleProcessor, Guarantee: guarantee, Topics: service.Topics{Outputs: []string{"out"}}}
			svc := l.open(d, chain{Handle: func(_ context.Context, _ service.Nothing, msg message) ([]event.Event, error) {
				return []event.Event{{ID: "o", Headers: msg.Headers}}, nil
			}})
			in := traced(1, "a")
			l.Produce("in", in)
			stop := brokertest.Go(t, svc.Run)
			l.AwaitCommit("g", "in", 0, 1)
			process, send := l.await(1, "process in")[0], l.await(1, "send out")[0]
			if err := stop(); err != nil || len(l.spans.Ended()) != 2 {
				t.Errorf("the service stopped with %v and %d spans, want 2", err, len(l.spans.Ended()))
			}
			if out := l.Read("out")[0]; parentOf(process) != header(in, "traceparent") || parentOf(send) != headerFor(process) || header(out, "traceparent") != headerFor(send) {
				t.Errorf("the chain is %s, %s, %s", parentOf(process), parentOf(send), header(out, "traceparent"))
			}
		})
	}
}

func TestBatchLinksToItsRecordsWhoseOutputsKeepTheirTraces(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	d := service.Definition{Role: service.RoleProcessor, Topics: service.Topics{Outputs: []string{"out"}}}
	d.Consumer.BatchRecords, d.Consumer.BatchWait = 3, brokertest.Patience
	svc := l.open(d, chain{HandleBatch: func(_ context.Context, _ service.Nothing, msgs []message) (outputs [][]event.Event, _ error) {
		for _, msg := range msgs {
			outputs = append(outputs, []event.Event{{ID: msg.Value}})
		}
		return outputs, nil
	}})
	a, b := traced(1, "a"), traced(2, "b")
	l.Produce("in", a, b, kgo.StringRecord("c"))
	brokertest.Go(t, svc.Run)

	batch := l.await(1, "process in")[0]
	if batch.Parent().IsValid() || len(batch.Links()) != 2 || attr(batch, "messaging.batch.message_count") != "3" {
		t.Errorf("the batch has the links %v and %v", batch.Links(), batch.Attributes())
	}
	want := map[string]string{"a": header(a, "traceparent"), "b": header(b, "traceparent"), "c": headerFor(batch)}
	for _, send := range l.await(3, "send out") {
		if id := attr(send, "messaging.message.id"); parentOf(send) != want[id] {
			t.Errorf("the output of %s is under %s, want %s", id, parentOf(send), want[id])
		}
	}
}

func TestEverySendEndsItsSpan(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	svc := l.open(service.Definition{Role: service.RoleProducer, Guarantee: service.ExactlyOnce}, chain{})
	own := traced(7, "").Headers
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = svc.SendBatch(t.Context(), []event.Event{{ID: "batch", Headers: own}})
	_, _ = svc.Producer().Send(cancelled, event.Event{ID: "cancelled"})
	_, _ = svc.Producer().Send(t.Context(), event.Event{ID: "large\xff", Value: make([]byte, 2<<20)})
	svc.Producer().SendAsync(t.Context(), event.Event{ID: "async"}, nil)

	var got []string
	for _, span := range l.await(4, "send in") {
		got = append(got, attr(span, "messaging.message.id")+" "+attr(span, "kgen.outcome")+" "+span.Status().Code.String())
	}
	if want := []string{"batch acknowledged Unset", "cancelled failed Error", "large\uFFFD failed Error", "async acknowledged Unset"}; !slices.Equal(got, want) {
		t.Errorf("the spans are %q, want %q", got, want)
	}
	if first := l.spans.Ended()[0]; parentOf(first) != string(own[0].Value) {
		t.Errorf("an event's own traceparent %s was changed, or is not its span's parent %s", own[0].Value, parentOf(first))
	}
}

// faulty panics as a span ends, or as a send's begins.
type faulty struct{ *tracetest.SpanRecorder }

func (faulty) OnEnd(sdk.ReadOnlySpan) { panic("on end") }

func (faulty) OnStart(_ context.Context, span sdk.ReadWriteSpan) {
	if span.SpanKind() == trace.SpanKindProducer {
		panic("on start")
	}
}

func TestProviderThatPanicsFailsNoRecord(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.provider.RegisterSpanProcessor(faulty{l.spans})
	d := service.Definition{Role: service.RoleProcessor, Topics: service.Topics{Outputs: []string{"out"}}}
	svc := l.open(d, chain{Handle: func(context.Context, service.Nothing, message) ([]event.Event, error) {
		return []event.Event{{ID: "o"}}, nil
	}})
	l.Produce("in", traced(1, "a"))
	brokertest.Go(t, svc.Run)
	l.AwaitCommit("g", "in", 0, 1)
	if outputs, letters := l.IDs("out"), l.IDs("in.g.dlt"); len(outputs) != 1 || len(letters) != 0 {
		t.Errorf("the outputs are %q, and the dead letters %q", outputs, letters)
	}
}
