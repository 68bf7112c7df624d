package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ApplyTopics runs the service's topics apply and waits for the input topic.
func (r *Rig) ApplyTopics() {
	r.t.Helper()
	r.Run("topics", "apply")
	r.Ends(r.Topic)
}

// CreateTopic creates a topic with three replicas. Configs are KEY=VALUE.
func (r *Rig) CreateTopic(topic string, partitions int32, configs ...string) {
	r.t.Helper()
	settings := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		settings[key] = &value
	}
	_, err := r.Admin.CreateTopic(r.t.Context(), partitions, 3, settings, topic)
	r.must(err, "create "+topic)
	r.awaitPartitions(topic, int(partitions))
}

// DeleteTopic deletes a topic and waits until no broker knows it.
func (r *Rig) DeleteTopic(topic string) {
	r.t.Helper()
	_, err := r.Admin.DeleteTopic(r.t.Context(), topic)
	r.must(err, "delete "+topic)
	r.awaitPartitions(topic, 0)
	r.client.PurgeTopicsFromClient(topic)
}

// GrowTopic raises the number of the input topic's partitions.
func (r *Rig) GrowTopic(partitions int) {
	r.t.Helper()
	grown, err := r.Admin.UpdatePartitions(r.t.Context(), partitions, r.Topic)
	r.must(errors.Join(err, grown.Error()), "add partitions")
	r.awaitPartitions(r.Topic, partitions)
	r.client.PurgeTopicsFromClient(r.Topic)
}

// Truncate removes a partition's records before an offset from the input topic, as retention does.
func (r *Rig) Truncate(partition int32, offset int64) {
	r.t.Helper()
	var before kadm.Offsets
	before.AddOffset(r.Topic, partition, offset, -1)
	deleted, err := r.Admin.DeleteRecords(r.t.Context(), before)
	r.must(errors.Join(err, deleted.Error()), "delete records")
}

// SetConfig changes a topic's setting and waits until every broker has it.
func (r *Rig) SetConfig(topic, key, value string) {
	r.t.Helper()
	altered, err := r.Admin.AlterTopicConfigs(r.t.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, topic)
	r.must(err, "set "+key)
	r.must(altered[0].Err, "set "+key)
	r.awaitBrokers(key+" to be "+value, func(ctx context.Context, broker *kgo.Broker) error {
		got, err := describeConfig(ctx, broker, topic, key)
		if err == nil && got != value {
			return fmt.Errorf("it is %s", got)
		}
		return err
	})
}

// Config returns a topic's setting.
func (r *Rig) Config(topic, key string) (value string) {
	r.t.Helper()
	r.Await(key+" of "+topic, func(ctx context.Context) (err error) {
		value, err = describeConfig(ctx, r.client, topic, key)
		return err
	})
	return value
}

// Ends returns the offset at which each of a topic's partitions ends.
func (r *Rig) Ends(topic string) map[int32]int64 {
	r.t.Helper()
	ends := map[int32]int64{}
	r.Await("the end of "+topic, func(ctx context.Context) error {
		listed, err := r.Admin.ListEndOffsets(ctx, topic)
		if err := errors.Join(err, listed.Error()); err != nil {
			return err
		}
		for partition, end := range listed[topic] {
			ends[partition] = end.Offset
		}
		if len(ends) == 0 {
			return errors.New("it has no partitions")
		}
		return nil
	})
	return ends
}

// Read returns what a read-committed reader sees of a topic, up to its present
// end. It waits for the transactions that are open there to end.
func (r *Rig) Read(topic string) []*kgo.Record {
	r.t.Helper()
	return r.read(topic, kgo.ReadCommitted())
}

// ReadUncommitted is Read with the records of aborted and open transactions.
func (r *Rig) ReadUncommitted(topic string) []*kgo.Record {
	r.t.Helper()
	return r.read(topic, kgo.ReadUncommitted())
}

func (r *Rig) read(topic string, isolation kgo.IsolationLevel) []*kgo.Record {
	r.t.Helper()
	unread := r.Ends(topic)
	from := map[int32]kgo.Offset{}
	for partition, end := range unread {
		if end == 0 {
			delete(unread, partition)
		} else {
			from[partition] = kgo.NewOffset().AtStart()
		}
	}
	if len(unread) == 0 {
		return nil
	}
	// A partition may end in a transaction's marker, so markers are read too.
	client := r.NewClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: from}),
		kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords(), kgo.FetchMaxWait(200*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()

	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		r.must(fetches.Err(), fmt.Sprintf("read %s up to %v", topic, unread))
		for record := range fetches.RecordsAll() {
			end, wanted := unread[record.Partition]
			if wanted && record.Offset < end && !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset >= end-1 {
				delete(unread, record.Partition)
			}
		}
	}
	return records
}

// deleteTopics spares the brokers the replication of finished tests' partitions.
func (r *Rig) deleteTopics() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := r.Admin.DeleteTopics(ctx, slices.Compact(slices.Sorted(slices.Values(r.topics)))...); err != nil {
		r.t.Logf("delete the test's topics: %v", err)
	}
}
