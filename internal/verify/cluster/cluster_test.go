package cluster

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestEmbeddedBrokerHidesAbortedRecordsFromASmallFetch(t *testing.T) {
	c, err := Embed(t.Context())
	must(t, err)
	defer c.Close()
	_, err = c.admin.CreateTopic(t.Context(), 1, 1, nil, "events")
	must(t, err)
	writer, err := c.NewClient(kgo.DefaultProduceTopic("events"), kgo.TransactionalID("writer"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	must(t, err)
	defer writer.Close()
	committed := strings.Repeat("c", 2000)
	for _, value := range []string{"aborted", committed} {
		must(t, writer.BeginTransaction())
		must(t, writer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		must(t, writer.EndTransaction(t.Context(), value == committed))
	}

	reader, err := c.NewClient(kgo.ConsumeTopics("events"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(1000))
	must(t, err)
	defer reader.Close()
	if first := reader.PollRecords(t.Context(), 1).Records()[0]; string(first.Value) != committed {
		t.Errorf("it read %q", first.Value)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
