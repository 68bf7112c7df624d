package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
)

const (
	// requestTimeout bounds each request, so that a broker that has gone silent is noticed.
	requestTimeout = 10 * time.Second
	// patience is how long a write may go without progress, and so how long a partition that is
	// down delays the commits of the others.
	patience   = 3 * time.Second
	fetchBytes = 2 * pieceBytes
	batchBytes = 1_000_000
)

var (
	errUnanswered = errors.New("the broker did not answer for the partition")
	errGone       = fmt.Errorf("the retry topic has been deleted: %w", consumer.ErrRejoin)
	errTruncated  = fmt.Errorf("the retry topic has lost its end: %w", consumer.ErrRejoin)
	errTaken      = fmt.Errorf("another instance has taken the partition: %w", consumer.ErrRejoin)
)

// A partition makes the requests for one partition of the retry topic. It fetches by itself,
// as its reads jump about, and a consuming client would read ahead.
type partition struct {
	*queue
	topicID [16]byte
	number  int32
}

// fetch returns some records from an offset on, and the offset after the last that can be read.
func (p partition) fetch(ctx context.Context, from int64) (_ []*kgo.Record, end int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	leader, err := p.leader(ctx)
	if err != nil {
		return nil, 0, err
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.number, from, fetchBytes
	req := kmsg.NewPtrFetchRequest()
	req.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, TopicID: p.topicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	resp, err := req.RequestWith(ctx, p.client.Broker(int(leader)))
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, 0, errUnanswered
	}
	opts := kgo.ProcessFetchPartitionOpts{Topic: p.topic, Partition: p.number, Offset: from}
	fetched, _ := kgo.ProcessFetchPartition(opts, &resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return fetched.Records, fetched.HighWatermark, fetched.Err
}

func (p partition) leader(ctx context.Context) (int32, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &p.topic}}
	resp, err := p.client.RequestCachedMetadata(ctx, req, time.Second)
	if err != nil {
		return 0, err
	}
	for _, t := range resp.Topics {
		err := kerr.ErrorForCode(t.ErrorCode)
		if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && t.TopicID != p.topicID {
			return 0, errGone
		}
		if err != nil {
			return 0, err
		}
		for _, described := range t.Partitions {
			if described.Partition == p.number && described.Leader >= 0 {
				return described.Leader, nil
			}
		}
	}
	return 0, kerr.LeaderNotAvailable
}

// The times that stand for the ends of a log in a request for offsets.
const logStart, logEnd = -2, -1

// offsetAt returns the offset of the first record from a time on, in Unix milliseconds, or
// else the log's end. It asks only this partition's leader, as another partition may be down.
func (p partition) offsetAt(ctx context.Context, millis int64) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = p.number, millis
	req := kmsg.NewPtrListOffsetsRequest()
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
	resp, err := req.RequestWith(ctx, p.client)
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return 0, errUnanswered
	}
	listed := resp.Topics[0].Partitions[0]
	if listed.ErrorCode == 0 && listed.Offset < 0 && millis >= 0 {
		return p.offsetAt(ctx, logEnd)
	}
	return listed.Offset, kerr.ErrorForCode(listed.ErrorCode)
}

// produce appends a record of a kind for each value, and returns their offsets. After an
// error, any of them may be stored.
func (p partition) produce(ctx context.Context, kind string, values ...[]byte) ([]int64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// ProduceSync would wait for a broker that has gone silent.
	records, results := make([]*kgo.Record, len(values)), make(chan error, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: p.topic, Partition: p.number, Value: value, Headers: []kgo.RecordHeader{{Key: kindHeader, Value: []byte(kind)}}}
		p.client.TryProduce(ctx, records[i], func(_ *kgo.Record, err error) { results <- err })
	}
	for range records {
		select {
		case err := <-results:
			if err != nil {
				return nil, err
			}
		case <-time.After(patience):
			return nil, fmt.Errorf("the brokers have acknowledged nothing for %v", patience)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	offsets := make([]int64, len(records))
	for i, r := range records {
		offsets[i] = r.Offset
	}
	return offsets, nil
}

func (p partition) deleteBefore(ctx context.Context, offset int64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var before kadm.Offsets
	before.AddOffset(p.topic, p.number, offset, -1)
	deleted, err := kadm.NewClient(p.client).DeleteRecords(ctx, before)
	return errors.Join(err, deleted.Error())
}
