package rig

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/internal/verify/history"
)

// Committed returns the group's offset for each partition that has one.
func (r *Rig) Committed() map[int32]int64 {
	r.t.Helper()
	committed := map[int32]int64{}
	r.Await("the group's offsets", func(ctx context.Context) error {
		fetched, err := r.Admin.FetchOffsets(ctx, r.Group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		for partition, commit := range fetched[r.Topic] {
			committed[partition] = commit.At
		}
		return errors.Join(err, fetched.Error())
	})
	return committed
}

// AwaitCommit waits until the group's offset for a partition is at least offset.
func (r *Rig) AwaitCommit(partition int32, offset int64) {
	r.t.Helper()
	r.Await(fmt.Sprintf("partition %d to be committed at %d", partition, offset), func(context.Context) error {
		got, ok := r.Committed()[partition]
		if !ok {
			return errors.New("it has no commit")
		}
		if got < offset {
			return fmt.Errorf("it is at %d", got)
		}
		return nil
	})
}

// AwaitCommitWithout waits until the metadata of a partition's commit lacks a text.
func (r *Rig) AwaitCommitWithout(partition int32, text string) {
	r.t.Helper()
	r.Await(fmt.Sprintf("the commit of partition %d not to say %s", partition, text), func(ctx context.Context) error {
		fetched, err := r.Admin.FetchOffsets(ctx, r.Group)
		if said := fetched[r.Topic][partition].Metadata; strings.Contains(said, text) {
			return errors.New("it says " + said)
		}
		return errors.Join(err, fetched.Error())
	})
}

// Drain waits until the group's commits cover every record of the input topic.
func (r *Rig) Drain() {
	r.t.Helper()
	ends := map[int32]int64{}
	for _, record := range r.Read(r.Topic) {
		ends[record.Partition] = record.Offset + 1
	}
	for partition, end := range ends {
		r.AwaitCommit(partition, end)
	}
}

// DeleteGroup makes Kafka forget a group's commits, as it does when the group
// has had no members for a week. It waits for the last member to go.
func (r *Rig) DeleteGroup(group string) {
	r.t.Helper()
	r.Await("the group to be deleted", func(ctx context.Context) error {
		deleted, err := r.Admin.DeleteGroup(ctx, group)
		return errors.Join(err, deleted.Err)
	})
}

// AwaitNoCommits waits for Kafka to drop the group's commits, as it does after their topic is deleted.
func (r *Rig) AwaitNoCommits() {
	r.t.Helper()
	r.Await("the group's commits to go", func(context.Context) error {
		if left := r.Committed(); len(left) > 0 {
			return fmt.Errorf("it has %v", left)
		}
		return nil
	})
}

// AwaitStableGroup waits until a group of the classic protocol has settled with this many members.
func (r *Rig) AwaitStableGroup(members int) kadm.DescribedGroup {
	r.t.Helper()
	return r.AwaitStableGroupOf(r.Group, members)
}

// AwaitStableGroupOf is AwaitStableGroup for any group.
func (r *Rig) AwaitStableGroupOf(name string, members int) (group kadm.DescribedGroup) {
	r.t.Helper()
	r.Await(fmt.Sprint("a stable group of ", members), func(ctx context.Context) error {
		groups, err := r.Admin.DescribeGroups(ctx, name)
		if group = groups[name]; err == nil && (group.State != "Stable" || len(group.Members) != members) {
			return fmt.Errorf("it is %q with %d", group.State, len(group.Members))
		}
		return err
	})
	return group
}

// AwaitSharedWork waits, under a load, until every running instance and every
// partition has had a record handled since the call.
func (r *Rig) AwaitSharedWork() {
	r.t.Helper()
	since := Since(time.Now())
	for _, in := range r.Running() {
		in.AwaitLog(1, LogHandled, since)
	}
	for partition := range r.Ends(r.Topic) {
		r.Await(fmt.Sprint("work on partition ", partition), func(context.Context) error {
			if len(r.Log().Find(LogHandled, since, On(partition))) == 0 {
				return errors.New("no instance has handled a record of it")
			}
			return nil
		})
	}
}

// commits returns every commit that the brokers stored for the group. Polling
// the group's offsets would miss one that the next overwrites.
func (r *Rig) commits() []history.Commit {
	r.t.Helper()
	var commits []history.Commit
	for _, record := range r.Read("__consumer_offsets") {
		// Keys of a higher version are about the group's members.
		if binary.BigEndian.Uint16(record.Key) > 1 || record.Value == nil {
			continue
		}
		var key kmsg.OffsetCommitKey
		r.must(key.ReadFrom(record.Key), "decode a commit's key")
		if key.Group != r.Group || key.Topic != r.Topic {
			continue
		}
		var value kmsg.OffsetCommitValue
		r.must(value.ReadFrom(record.Value), "decode a commit")
		at := time.UnixMilli(value.CommitTimestamp + 1) // the broker rounds down
		commits = append(commits, history.Commit{Partition: key.Partition, Offset: value.Offset, Asked: at, Answered: at})
	}
	if len(commits) == 0 {
		r.t.Fatal("the brokers hold no commit of the group")
	}
	return commits
}
