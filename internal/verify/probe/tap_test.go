package probe

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const topic = "events"

// A bench is a client that reaches a broker over TLS, through a tap.
type bench struct {
	*tap
	client *kgo.Client
	out    bytes.Buffer
}

func newBench(t *testing.T, extra ...kgo.Opt) *bench {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic), kfake.TLS(&tls.Config{Certificates: certified.TLS.Certificates}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	// Like a service, it puts its own TLS first.
	connect := func(options ...kgo.Opt) (*kgo.Client, error) {
		return kgo.NewClient(append([]kgo.Opt{
			kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.MetadataMinAge(10 * time.Millisecond),
			kgo.DialTLSConfig(certified.Client().Transport.(*http.Transport).TLSClientConfig),
		}, options...)...)
	}
	dial, err := learnDialer(Wiring{ApplyTopics: func(ctx context.Context, _ int, options func() []kgo.Opt) error {
		client, err := connect(options()...)
		if err == nil {
			client.Close()
		}
		return errors.Join(err, ctx.Err())
	}})
	if err != nil {
		t.Fatal(err)
	}

	b := new(bench)
	b.tap = newTap(dial, newNotes(&b.out), newCues(), nil)
	if b.client, err = connect(slices.Concat(b.options(), extra)...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.client.Close)
	return b
}

func (b *bench) noted(step Step) (notes []Note) {
	b.notes.mu.Lock()
	defer b.notes.mu.Unlock()
	for lines := json.NewDecoder(bytes.NewReader(b.out.Bytes())); ; {
		var n Note
		if lines.Decode(&n) != nil {
			return notes
		}
		if n.Step == step {
			notes = append(notes, n)
		}
	}
}

func (b *bench) produce(t *testing.T) (int64, error) {
	r, err := b.client.ProduceSync(t.Context(), kgo.StringRecord("v")).First()
	return r.Offset, err
}

func TestRefusedWriteIsNotStored(t *testing.T) {
	b := newBench(t)
	b.cues.arm(Command{Do: Refuse})
	if _, err := b.produce(t); !errors.Is(err, kerr.InvalidRequiredAcks) {
		t.Fatalf("got %v, want a refusal", err)
	}
	b.cues.release()
	if offset, err := b.produce(t); offset != 0 || err != nil {
		t.Errorf("the next write got offset %d and %v, want the first offset", offset, err)
	}
}

func TestWriteWhoseReplyIsLostIsStored(t *testing.T) {
	b := newBench(t, kgo.DisableIdempotentWrite())
	b.cues.arm(Command{Do: LoseReply, Request: kmsg.Produce.Int16()})
	if offset, err := b.produce(t); offset != 1 || err != nil || len(b.noted(Tampered)) != 1 {
		t.Errorf("got offset %d, %v and %d notes, want one retry to be stored behind the original", offset, err, len(b.noted(Tampered)))
	}
}

func TestOnlyStoredCommitsAreNoted(t *testing.T) {
	b := newBench(t)
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 7, -1)
	offsets.AddOffset(topic, 5, 9, -1) // there is no such partition
	if _, err := kadm.NewClient(b.client).CommitOffsets(t.Context(), "group", offsets); err != nil {
		t.Fatal(err)
	}
	if got := b.noted(Committed); len(got) != 1 || !maps.Equal(got[0].Offsets, map[int32]int64{0: 7}) {
		t.Errorf("noted %+v, want offset 7 of partition 0", got)
	}
}

func TestTransactionsOffsetsCountOnlyOnceItCommits(t *testing.T) {
	b := &bench{}
	b.tap = newTap(nil, newNotes(&b.out), newCues(), nil)
	for _, transaction := range []struct {
		offset int64
		commit bool
		code   int16
	}{{1, false, 0}, {2, true, kerr.ProducerFenced.Code}, {3, true, 0}} {
		b.witness.see(
			request{Request: &kmsg.TxnOffsetCommitRequest{Topics: []kmsg.TxnOffsetCommitRequestTopic{{
				Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: transaction.offset}},
			}}}},
			&kmsg.TxnOffsetCommitResponse{Topics: []kmsg.TxnOffsetCommitResponseTopic{{
				Partitions: []kmsg.TxnOffsetCommitResponseTopicPartition{{}},
			}}})
		b.witness.see(request{Request: &kmsg.EndTxnRequest{Commit: transaction.commit}}, &kmsg.EndTxnResponse{ErrorCode: transaction.code})
	}
	if got := b.noted(Committed); len(got) != 1 || got[0].Offsets[0] != 3 {
		t.Errorf("noted %+v, want only offset 3", got)
	}
}

func TestTransactionsOfTwoInputsAreKeptApart(t *testing.T) {
	b, second := &bench{}, [16]byte{2}
	b.tap = newTap(nil, newNotes(&b.out), newCues(), Topics{TopicID(second): 1})
	for transactionalID, topic := range map[string][16]byte{"first": {1}, "second": second} {
		b.witness.see(
			request{Request: &kmsg.TxnOffsetCommitRequest{TransactionalID: transactionalID, Topics: []kmsg.TxnOffsetCommitRequestTopic{{
				TopicID: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Partition: 3, Offset: int64(topic[0])}},
			}}}},
			&kmsg.TxnOffsetCommitResponse{Topics: []kmsg.TxnOffsetCommitResponseTopic{{
				TopicID: topic, Partitions: []kmsg.TxnOffsetCommitResponseTopicPartition{{Partition: 3}},
			}}})
	}
	b.witness.see(request{Request: &kmsg.EndTxnRequest{TransactionalID: "first"}}, &kmsg.EndTxnResponse{})
	b.witness.see(request{Request: &kmsg.EndTxnRequest{TransactionalID: "second", Commit: true}}, &kmsg.EndTxnResponse{})
	if got := b.noted(Committed); len(got) != 1 || !maps.Equal(got[0].Offsets, map[int32]int64{Place(1, 3): 2}) {
		t.Errorf("noted %+v, want only offset 2 of the second topic", got)
	}
}

func TestTapAltersOnlyTheListInACommit(t *testing.T) {
	const before, list, after = "kgen/1 partitions=1 kgen/4 waiting=0 finished=", "AQIDBAAAAABMgA", " since=7"
	b := newBench(t)
	admin := kadm.NewClient(b.client)
	commit := func() string {
		t.Helper()
		if err := admin.CommitAllOffsets(t.Context(), "g", kadm.OffsetsList{{Topic: topic, At: 3, Metadata: before + list + after}}.Offsets()); err != nil {
			t.Fatal(err)
		}
		fetched, err := admin.FetchOffsets(t.Context(), "g")
		if err != nil {
			t.Fatal(err)
		}
		return fetched[topic][0].Metadata
	}
	if got := commit(); got != before+list+after || len(b.noted(Tampered)) > 0 || len(b.noted(Committed)[0].Listing) != 1 {
		t.Errorf("without a cue the broker has %q, and the notes are %s", got, &b.out)
	}
	b.cues.arm(Command{Do: Damage})
	if got, want := commit(), before+"AQIDBAAAAACPAA"+after; got != want || len(b.noted(Tampered)) != 1 {
		t.Errorf("on cue the broker has %q, want %q; the notes are %s", got, want, &b.out)
	}
}

func TestTapNotesOnlyWhatARetryTopicHasStored(t *testing.T) {
	b := newBench(t)
	b.witness.queues = Topics{topic: 2}
	listed, err := kadm.NewClient(b.client).ListTopics(t.Context(), topic)
	if err != nil {
		t.Fatal(err)
	}
	b.witness.queues[TopicID(listed[topic].ID)] = 2
	write := func(text string) error {
		return b.client.ProduceSync(t.Context(), kgo.StringRecord("8 bytes.\x00\x00\x02"+text)).FirstErr()
	}
	b.cues.arm(Command{Do: Refuse})
	refused := write("refused")
	b.cues.release()
	if err := write("stored"); err != nil || refused == nil {
		t.Fatalf("the writes ended in %v and %v", refused, err)
	}
	if notes := b.noted(Queued); len(notes) != 1 || string(notes[0].Data) != "stored" || notes[0].Partition != Place(2, 0) {
		t.Errorf("it noted %+v", notes)
	}
}
