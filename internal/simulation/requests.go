package simulation

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

// idleFetch is how long a broker holds a fetch that has nothing to return. The engine asks
// for less, and its empty fetches would then take most of a run's CPU time.
const idleFetch = 700 * time.Millisecond

var points = map[kmsg.Key]Point{
	kmsg.Produce: atProduce, kmsg.OffsetCommit: atCommit, kmsg.TxnOffsetCommit: atCommit, kmsg.EndTxn: atEndTxn,
	kmsg.JoinGroup: atJoin, kmsg.SyncGroup: atJoin, kmsg.ConsumerGroupHeartbeat: atJoin,
}

// A request is what a link knows of one.
type request struct {
	key     kmsg.Key
	point   Point
	decoded kmsg.Request // filled in only for the kinds whose replies matter
	refusal []byte       // if set, the reply that it gets without reaching a broker
	waiter  member       // if set, the member that waits for a rebalance to answer it
}

// intercept reads a request, and alters it in place if a fault says so.
func (p *process) intercept(frame []byte) request {
	header := kbin.Reader{Src: frame[sizeBytes:]}
	key, version, correlation, _ := kmsg.Key(header.Int16()), header.Int16(), header.Int32(), header.NullableString()
	decoded := key.Request()
	if decoded.SetVersion(version); decoded.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	req, body := request{key: key, point: points[key], decoded: decoded}, header.Src

	switch decoded := decoded.(type) {
	case *kmsg.FetchRequest:
		if version < 15 {
			body = body[4:] // the replica's id
		}
		if wait := binary.BigEndian.Uint32(body); wait > 0 {
			binary.BigEndian.PutUint32(body, max(wait, uint32(idleFetch.Milliseconds())))
		}
	case *kmsg.ProduceRequest:
		must(decoded.ReadFrom(body))
		p.locked(func() {
			if p.w.refusing.hit() {
				req.refusal = refusalOf(decoded, correlation)
			}
		})
	case *kmsg.OffsetForLeaderEpochRequest:
		must(decoded.ReadFrom(body))
	case *kmsg.JoinGroupRequest:
		must(decoded.ReadFrom(body))
		req.waiter = member{decoded.Group, decoded.MemberID}
	case *kmsg.SyncGroupRequest:
		must(decoded.ReadFrom(body))
		req.waiter = member{decoded.Group, decoded.MemberID}
	case *kmsg.OffsetCommitRequest:
		p.locked(func() {
			if p.damaging && overstateLists(body) {
				p.damaged = true
			}
		})
	}
	return req
}

// refusalOf returns a reply that fails a write with an error that a client does not retry.
func refusalOf(req *kmsg.ProduceRequest, correlation int32) []byte {
	resp := req.ResponseKind().(*kmsg.ProduceResponse)
	for _, t := range req.Topics {
		topic := kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			partition := kmsg.NewProduceResponseTopicPartition()
			partition.Partition, partition.ErrorCode = p.Partition, kerr.InvalidRequiredAcks.Code
			topic.Partitions = append(topic.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	reply := kbin.AppendInt32(make([]byte, sizeBytes), correlation)
	if resp.IsFlexible() {
		reply = append(reply, 0) // no tags
	}
	reply = resp.AppendTo(reply)
	binary.BigEndian.PutUint32(reply, uint32(len(reply)-sizeBytes))
	return reply
}

var finishedList = regexp.MustCompile(` finished=([\w-]+)`)

// overstateLists makes each list of finished records in a commit say that the 15 records
// from its offset on have finished, and leaves its checksum. docs/formats.md has the layout.
func overstateLists(commit []byte) (altered bool) {
	const header, noGapThenFifteen = 8, 0b1_0001111
	for _, match := range finishedList.FindAllSubmatch(commit, -1) {
		if list, err := base64.RawURLEncoding.DecodeString(string(match[1])); err == nil && len(list) > header {
			clear(list[header:])
			list[header], altered = noGapThenFifteen, true
			base64.RawURLEncoding.Encode(match[1], list)
		}
	}
	return altered
}

// witness notes what the brokers have stored for a request, even if its sender has ended.
func (p *process) witness(l *link, req request, reply []byte) {
	switch {
	case req.key == kmsg.OffsetCommit, req.key == kmsg.EndTxn && p.w.spec.Consumes():
		p.noteCommits(l)
	case req.key == kmsg.Produce && p.w.spec.RetriesDurably():
		p.noteQueued(req.decoded.(*kmsg.ProduceRequest), reply)
	}
}

// noteCommits asks the brokers for the group's offsets, and so believes no reply.
func (p *process) noteCommits(l *link) {
	w := p.w
	group := w.cluster.GroupInfo(w.spec.Group)
	if group == nil {
		return
	}
	w.locked(func() {
		for topic, book := range w.books {
			for partition, stored := range group.Commits[topic] {
				commit := history.Commit{Process: p.Name, Partition: partition, Offset: stored.Offset, Asked: time.Now(), Answered: time.Now()}
				p.worked = p.worked || stored.At.Equal(commit.Asked)
				if last, known := w.offsets[topic][partition]; !known || last != stored.Offset {
					if stored.Offset < last && !p.links[l] {
						w.undone = true
					}
					w.offsets.set(topic, partition, stored.Offset)
					w.say("%s commits %s %d:%d", p.Name, topic, partition, stored.Offset)
					book.Commits = append(book.Commits, commit)
				}
			}
		}
	})
}

// noteQueued notes the batches that a retry topic has taken.
func (p *process) noteQueued(req *kmsg.ProduceRequest, reply []byte) {
	w, resp := p.w, req.ResponseKind().(*kmsg.ProduceResponse)
	readReply(resp, reply)
	for _, t := range req.Topics {
		name := t.Topic
		if name == "" {
			name = w.cluster.TopicIDInfo(t.TopicID).Topic
		}
		input := slices.IndexFunc(w.spec.Inputs, func(in specs.Input) bool { return in.RetryTopic == name })
		answer := slices.IndexFunc(resp.Topics, func(a kmsg.ProduceResponseTopic) bool { return a.Topic == t.Topic && a.TopicID == t.TopicID })
		if input < 0 || answer < 0 {
			continue
		}
		book := w.books[w.spec.Inputs[input].Topic]
		for _, sent := range t.Partitions {
			stored := func(a kmsg.ProduceResponseTopicPartition) bool {
				return a.Partition == sent.Partition && a.ErrorCode == 0
			}
			if slices.ContainsFunc(resp.Topics[answer].Partitions, stored) {
				w.locked(func() {
					book.Queued = append(book.Queued, history.Queued{Partition: sent.Partition, Data: sent.Records, Time: time.Now()})
				})
			}
		}
	}
}

// readReply decodes a reply, and returns the part of it that is the body.
func readReply(resp kmsg.Response, reply []byte) []byte {
	body := kbin.Reader{Src: reply[sizeBytes+4:]} // after the correlation id
	if resp.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	must(resp.ReadFrom(body.Src))
	return body.Src
}

// must is for what can fail only through a mistake in the simulation.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("the simulation itself failed: %w", err))
	}
}
