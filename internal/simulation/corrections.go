package simulation

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file makes kfake answer as Kafka does.

type member struct{ group, id string }

// keepAlive sends heartbeats for a member until stop is called. Kafka never expires a member
// that waits for the answer to its join or sync. kfake does, and then never answers it, so
// the member would go on reading partitions that another has been given.
func (c *cluster) keepAlive(m member) (stop func()) {
	answered := make(chan struct{})
	go func() {
		for wait := time.Millisecond; ; wait = sessionTimeout / 3 {
			select {
			case <-answered:
				return
			case <-time.After(wait):
			}
			if group := c.GroupInfo(m.group); group != nil {
				beat := kmsg.HeartbeatRequest{Group: m.group, MemberID: m.id, Generation: group.Epoch}
				_, _ = beat.RequestWith(context.Background(), c.client) // a member that has left stays out
			}
		}
	}()
	return func() { close(answered) }
}

// correctEpochs alters kfake's answer about where a leader's epoch ended. Until the next
// leader has taken a write, it knows of no end, and a client takes that for a truncated
// log. Kafka answers with the log's end.
func (c *cluster) correctEpochs(req *kmsg.OffsetForLeaderEpochRequest, reply []byte) {
	resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
	body := readReply(resp, reply)
	for i, t := range resp.Topics { // kfake answers in the request's order
		for j := range t.Partitions {
			if p := &t.Partitions[j]; p.ErrorCode == 0 && p.EndOffset < 0 {
				p.LeaderEpoch, p.EndOffset = req.Topics[i].Partitions[j].LeaderEpoch, c.PartitionInfo(t.Topic, p.Partition).HighWatermark
			}
		}
	}
	copy(body, resp.AppendTo(nil))
}
