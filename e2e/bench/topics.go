package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/e2e/bench/work"
	"github.com/kgen/kgen/e2e/internal/await"
)

const replicas = 3

// inputs are the preloaded topics of one row.
type inputs struct {
	*stage
	format *format
	schema sr.Schema // if there is a format
	prefix string
	loaded map[string]bool
}

// topic returns a topic that holds the job's deposits, padded as a contestant
// says. Those with the same needs share one. Several inputs take the deposits in turn.
func (in inputs) topic(ctx context.Context, job work.Job, partitions int32, c contestant) (string, error) {
	topic := fmt.Sprintf("%s.%dx%d.%d.%d", in.prefix, job.Records, c.padding, partitions, job.Keys)
	topics := c.topics(topic)
	if in.loaded[topics[0]] {
		return topic, nil
	}
	log.Printf("loading %d records", job.Records)
	var schemaID int
	for _, name := range topics {
		err := in.createTopic(ctx, name, partitions)
		if err == nil && in.format != nil {
			schemaID, _, err = in.registry.Fake.RegisterSchema(name+"-value", in.schema)
		}
		if err != nil {
			return "", err
		}
	}
	options := []kgo.Opt{kgo.SeedBrokers(job.Brokers...), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.MaxBufferedBytes(64 << 20), kgo.MetadataMinAge(250 * time.Millisecond)}
	if c.compressible {
		options = append(options, kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return "", err
	}
	defer client.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	sent := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	noise := make([]byte, base64.RawStdEncoding.DecodedLen(c.padding))
	note := strings.Repeat("x", c.padding)
	for n := int64(1); n <= int64(job.Records) && ctx.Err() == nil; n++ {
		if !c.compressible {
			_, _ = rand.Read(noise) // it never fails
			note = base64.RawStdEncoding.EncodeToString(noise)
		}
		d := job.Deposit(n)
		record := newRecord(topics[n%int64(len(topics))], d, note)
		if in.format != nil {
			record.Value = in.format.encode(schemaID, d)
		}
		client.Produce(ctx, record, sent)
	}
	if client.Flush(ctx) != nil || ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	in.loaded[topics[0]] = true
	return topic, await.Until(ctx, settleLimit, func(ctx context.Context) error { return in.holds(ctx, job.Records, topics...) })
}

// newRecord returns a deposit as a generated producer writes it, with a note if one is given.
func newRecord(topic string, d work.Deposit, note string) *kgo.Record {
	value := fmt.Appendf(nil, `{"account":"%s","amount":%d`, d.Account, d.Amount)
	if note != "" {
		value = fmt.Appendf(value, `,"note":"%s"`, note)
	}
	id := uuid.Must(uuid.NewV7()).String()
	return &kgo.Record{Topic: topic, Key: []byte(d.Account), Value: append(value, '}'), Headers: []kgo.RecordHeader{{Key: "id", Value: []byte(id)}}}
}

// createTopic returns when every partition's leader answers.
func (s *stage) createTopic(ctx context.Context, topic string, partitions int32) error {
	if _, err := s.admin.CreateTopic(ctx, partitions, replicas, map[string]*string{"min.insync.replicas": new("2")}, topic); err != nil {
		return fmt.Errorf("create %s: %w", topic, err)
	}
	return await.Until(ctx, settleLimit, func(ctx context.Context) error {
		ends, err := s.ends(ctx, topic)
		if err == nil && len(ends) != int(partitions) {
			return fmt.Errorf("%s has %d of its %d partitions", topic, len(ends), partitions)
		}
		return err
	})
}

// deleteTopics deletes those whose names hold a scratchName, as a group's
// dead-letter topic does too.
func (s *stage) deleteTopics(ctx context.Context, scratch string) error {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	all, err := s.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.Contains(name, scratch) })
	deleted, err := s.admin.DeleteTopics(ctx, names...)
	for _, d := range deleted {
		// For a moment, brokers still list a topic that was just deleted.
		if d.Err != nil && !errors.Is(d.Err, kerr.UnknownTopicOrPartition) && !errors.Is(d.Err, kerr.UnknownTopicID) {
			err = errors.Join(err, fmt.Errorf("delete %s: %w", d.Topic, d.Err))
		}
	}
	return err
}

// ends returns the end offset of each of a topic's partitions.
func (s *stage) ends(ctx context.Context, topic string) (map[int32]int64, error) {
	listed, err := s.admin.ListEndOffsets(ctx, topic)
	if err := errors.Join(err, listed.Error()); err != nil {
		return nil, fmt.Errorf("list the ends of %s: %w", topic, err)
	}
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	if len(ends) == 0 {
		return nil, fmt.Errorf("%s has no partitions", topic)
	}
	return ends, nil
}

// holds returns nil if topics without transactions have exactly so many records in all.
func (s *stage) holds(ctx context.Context, want int, topics ...string) error {
	var got int64
	for _, topic := range topics {
		ends, err := s.ends(ctx, topic)
		if err != nil {
			return err
		}
		for _, end := range ends {
			got += end
		}
	}
	if got != int64(want) {
		return fmt.Errorf("%d records are in %s, not %d", got, strings.Join(topics, ", "), want)
	}
	return nil
}

// topicBytes returns what one copy of a topic takes on the brokers' disks.
func (s *stage) topicBytes(ctx context.Context, topic string) (int64, error) {
	brokers, err := s.admin.DescribeAllLogDirs(ctx, nil)
	var bytes int64
	for _, dirs := range brokers {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) {
			if p.Topic == topic {
				bytes += p.Size
			}
		})
	}
	return bytes / replicas, err
}
