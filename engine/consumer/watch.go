package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
)

var errRecreated = fmt.Errorf("the topic was re-created: %w", ErrRejoin)

// watch looks out for what would otherwise stop the consumer in silence: a
// record that never finishes, and a change to the topic itself.
func (s *Session) watch(ctx context.Context) {
	admin := kadm.NewClient(s.member.Client())
	interval := min(2*time.Second, s.cfg.StuckAfter)
	named := make(map[*task]time.Time)
	var missed time.Time // when the topic was last logged as missing
	for {
		topic, err := s.describeTopic(ctx, admin)
		if errors.Is(err, kerr.UnknownTopicOrPartition) && time.Since(missed) >= time.Minute {
			missed = time.Now()
			s.log.Error("the topic does not exist, so nothing is being read: create it again with `"+s.cfg.Client.Name+" topics apply`", "topic", s.cfg.Topic)
		}
		if err == nil {
			if err := cmp.Or(s.checkTopicID(topic.ID), s.checkPartitions(len(topic.Partitions)), s.checkPostponed(topic)); err != nil {
				s.end(err)
			}
		}
		named = s.nameStuck(named)
		if !client.Sleep(ctx, interval) {
			return
		}
	}
}

// checkTopicID takes the id that a broker has given for the topic, to the watch or for an
// assignment. If the session has seen another, it reports the loss, gives up the partitions,
// and returns errRecreated, with which the caller must end the session.
func (s *Session) checkTopicID(id [16]byte) error {
	s.mu.Lock()
	s.topicID = cmp.Or(s.topicID, id)
	same := id == s.topicID || id == [16]byte{} // an old broker gives none
	s.mu.Unlock()
	if same {
		return nil
	}
	s.recreation.Do(func() { s.reportLoss("the topic was deleted and created again; whatever was unread is gone") })
	// A Join that assigns partitions itself owns none yet, and holds the lock that lose takes.
	if owned := s.owned(); len(owned) > 0 {
		s.lose(owned) // their offsets mean nothing in the new topic
	}
	return errRecreated
}

func (s *Session) describeTopic(ctx context.Context, admin *kadm.Client) (kadm.TopicDetail, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	topics, err := admin.ListTopics(ctx, s.cfg.Topic)
	topic, found := topics[s.cfg.Topic]
	if err == nil && !found {
		err = errors.New("the broker did not describe the topic")
	}
	return topic, cmp.Or(err, topic.Err)
}

// checkPostponed asks for a new assignment once a postponed partition can be read.
func (s *Session) checkPostponed(topic kadm.TopicDetail) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.postponed {
		if topic.Partitions[p.Partition].Leader >= 0 {
			return fmt.Errorf("partition %d has a leader now: %w", p.Partition, ErrRejoin)
		}
	}
	return nil
}

func (s *Session) checkPartitions(n int) error {
	if s.cfg.Order == Total && n > 1 {
		return fmt.Errorf("topic %s has more than one partition, and Kafka keeps no order across them: "+
			"use a topic with one partition, or generate the service with --ordering key", s.cfg.Topic)
	}
	return nil
}

// notReturned is reported as the error of a stuck record whose first try is still
// running.
const notReturned = "the handler has not returned"

// nameStuck logs each record that has held back its partition for too long, and again
// every minute. It takes the times at which each was last logged, and returns them
// updated.
func (s *Session) nameStuck(before map[*task]time.Time) map[*task]time.Time {
	named := make(map[*task]time.Time)
	var lines [][]any
	s.mu.Lock()
	for _, w := range s.tracker.windows {
		if batch := w.unreadable; batch != nil && time.Now().After(batch.retryAt) {
			batch.retryAt = time.Now().Add(time.Minute)
			lines = append(lines, []any{"topic", w.Topic, "partition", w.Partition, "offset", batch.offset, "error", batch.cause})
		}
		t := s.tracker.blocker(w)
		if t == nil || t.started.age() < s.cfg.StuckAfter {
			continue
		}
		if named[t] = before[t]; time.Since(named[t]) < time.Minute {
			continue
		}
		named[t] = time.Now()
		failures, lastErr := t.failures()
		lines = append(lines, []any{
			Describe(t.current()), "age", t.started.age().Round(time.Millisecond).String(),
			"failures", failures, "running", t.state == running, "error", cmp.Or(lastErr, notReturned),
		})
	}
	s.mu.Unlock()
	for _, attrs := range lines {
		s.log.Error("record is stuck", attrs...)
	}
	return named
}
