package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Reader reads a topic from its start, as a read-committed consumer sees it.
type Reader struct {
	cluster *Cluster
	topic   string
	client  *kgo.Client
	next    map[int32]int64
}

// NewReader returns a reader, which must be closed.
func (c *Cluster) NewReader(topic string) (*Reader, error) {
	client, err := c.NewClient(
		kgo.ConsumeTopics(topic),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition may end in one
		kgo.FetchMaxWait(200*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	return &Reader{cluster: c, topic: topic, client: client, next: make(map[int32]int64)}, nil
}

// CatchUp visits the records that are new since the last call. It waits for the
// transactions that are open now to end.
func (r *Reader) CatchUp(ctx context.Context, visit func(*kgo.Record)) error {
	ends, err := r.cluster.AwaitEnds(ctx, r.topic)
	if err != nil {
		return err
	}
	for partition, end := range ends {
		for r.next[partition] < end {
			fetches := r.client.PollFetches(ctx)
			for record := range fetches.RecordsAll() {
				if r.next[record.Partition] = record.Offset + 1; !record.Attrs.IsControl() {
					visit(record)
				}
			}
			if ctx.Err() != nil {
				return fmt.Errorf("reading %s: partition %d is at %d of %d: %w", r.topic, partition, r.next[partition], end, ctx.Err())
			}
		}
	}
	return nil
}

// Close ends the reader's connections.
func (r *Reader) Close() { r.client.Close() }
