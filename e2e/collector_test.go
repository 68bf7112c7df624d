//go:build ecosystem

package e2e

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
)

var (
	tracedSpool     = producerProject("traced", "at-least-once", "--spool disk --tracing otlp"+smallSpool)
	tracedProcessor = probed("traced-processor", "--semantics exactly-once --dedupe postgres --role processor --retry durable --tracing otlp")
	tracedConsumer  = probed("traced-consumer", "--semantics at-least-once --tracing otlp")
)

func startCollector(t *testing.T, protocol string) servers.Collector {
	collector, err := servers.StartCollector(t.Context(), protocol)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(collector.Stop)
	return collector
}

func exportingTo(collector servers.Collector, service string) rig.Option {
	return rig.Env("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_SERVICE_NAME="+service, "OTEL_BSP_SCHEDULE_DELAY=100")
}

// outline returns each span under its parent. Of siblings that look the same, it keeps one.
func outline(spans []servers.Span, parent, indent string) string {
	var branches []string
	for _, span := range spans {
		if span.Parent == parent {
			branches = append(branches, indent+span.Service+": "+span.Name+"\n"+outline(spans, span.ID, indent+"  "))
		}
	}
	slices.Sort(branches)
	return strings.Join(slices.Compact(branches), "")
}

// awaitTrace waits until the collector has one trace, with this outline, and returns its id.
func awaitTrace(t *testing.T, r *rig.Rig, collector servers.Collector, want string) (id string) {
	t.Helper()
	r.Await("the trace", func(context.Context) error {
		spans, text, err := collector.Spans()
		if err != nil {
			return err
		}
		if got := outline(spans, "", ""); got != want {
			return fmt.Errorf("the collector has\n%swant\n%s", got, want)
		}
		if id = spans[0].Trace; slices.ContainsFunc(spans, func(s servers.Span) bool { return s.Trace != id }) {
			t.Errorf("there are several traces: %v", spans)
		}
		if bytes.Contains(text, []byte("amount")) {
			t.Errorf("a span holds a record's value: %s", text)
		}
		return nil
	})
	return id
}

func TestEcosystemOneTraceCrossesTwoServices(t *testing.T) {
	t.Parallel()
	collector := startCollector(t, "http")
	first := lab.New(t, tracedProcessor, rig.InputTopic(1), exportingTo(collector, "first"))
	first.Send(rig.Nth(0).Record(0))
	// The record waits in the retry topic, and another instance takes it from there.
	deferring := first.Start("a", rig.Rules(probe.Rule{Do: probe.Defer, Time: time.Hour}))
	first.Drain()
	deferring.Stop()
	first.Run("retries", "now", "--all")
	first.Start("b")

	second := lab.New(t, tracedConsumer, rig.Downstream(first), exportingTo(collector, "second"))
	rejecting := second.Start("a", rig.Rules(probe.Rule{Do: probe.Reject}))
	rejecting.AwaitLog(1, "record dead-lettered")
	rejecting.Stop()
	second.Run("dlq", "replay")

	id := awaitTrace(t, first, collector, fmt.Sprintf(`first: process %[1]s
first: process %[1]s
  first: create %[2]s
    first: send %[2]s
    second: process %[2]s
    second: process %[2]s
      second: send %[3]s
`, first.Topic, first.Output, second.DeadLetters))
	if len(first.Log().Find(rig.LogHandled, rig.Mentions(id))) != 1 || len(second.Log().Find("record dead-lettered", rig.Mentions(id))) != 1 {
		t.Errorf("the logs do not name the trace %s:\n%s\n%s", id, first.Log(), second.Log())
	}
}

func TestEcosystemTraceOutlivesTheSpool(t *testing.T) {
	t.Parallel()
	collector := startCollector(t, "grpc")
	grpc := rig.Env("OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	sender := lab.New(t, tracedSpool, rig.Spool, exportingTo(collector, "sender"), grpc)
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	p := sender.StartProducer(nil, "KAFKA_BROKERS="+silent.Addr().String())
	p.Send(rig.Nth(0))
	if status := p.Finish(); len(sender.Spooled()[rig.Waiting]) != 1 {
		t.Fatalf("produce exited with %d, and the spool has %v", status, sender.Spooled())
	}
	sender.Start("drain")

	reader := lab.New(t, tracedConsumer, exportingTo(collector, "reader"), grpc)
	reader.Start("a", "KAFKA_TOPIC="+sender.Topic)
	awaitTrace(t, reader, collector, fmt.Sprintf("sender: send %[1]s\n  reader: process %[1]s\n  sender: send %[1]s\n", sender.Topic))
}

func TestEcosystemOnlyATracedServiceLinksOpenTelemetry(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{atLeastOnce, tracedConsumer}, func(t *testing.T, p project.Project) {
		binary, err := lab.Builder.Binary(p)
		if err != nil {
			t.Fatal(err)
		}
		info, err := buildinfo.ReadFile(binary)
		if err != nil {
			t.Fatal(err)
		}
		if links := strings.Contains(info.String(), "opentelemetry"); links != (p.Flag("tracing") != "") {
			t.Errorf("it is built from:\n%s", info)
		}
	})
}
