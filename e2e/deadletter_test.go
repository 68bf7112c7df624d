package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func TestDeadLetterKeepsTheOriginal(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched)
	bad := rig.Nth(1).Record(2)
	bad.Value = []byte("\xff\x00 not JSON")
	bad.Timestamp = time.Now().Add(-time.Hour)
	bad.Headers = append(bad.Headers, kgo.RecordHeader{Key: "trace", Value: []byte("t1")})
	r.Send(rig.Nth(0).Record(2), bad, rig.Nth(2).Record(2))
	a := r.Start("a")
	r.Drain()
	a.AwaitLog(2, rig.LogHandled)

	letter := requireDeadLetters(t, r, rig.Nth(1).ID)[0]
	if !bytes.Equal(letter.Key, bad.Key) || !bytes.Equal(letter.Value, bad.Value) {
		t.Errorf("the letter is %q: %q, want %q: %q", letter.Key, letter.Value, bad.Key, bad.Value)
	}
	for key, want := range map[string][]byte{
		"trace":                             []byte("t1"),
		"kafka_dlt-original-topic":          []byte(r.Topic),
		"kafka_dlt-original-consumer-group": []byte(r.Group),
		"kafka_dlt-original-partition":      binary.BigEndian.AppendUint32(nil, 2),
		"kafka_dlt-original-offset":         binary.BigEndian.AppendUint64(nil, 1),
		"kafka_dlt-original-timestamp":      binary.BigEndian.AppendUint64(nil, uint64(bad.Timestamp.UnixMilli())),
	} {
		if got := rig.Header(letter, key); !bytes.Equal(got, want) {
			t.Errorf("header %s is %q, want %q", key, got, want)
		}
	}
	if len(rig.Header(letter, "kafka_dlt-exception-message")) == 0 {
		t.Error("the letter does not say why it failed")
	}
}

func TestRecordAtTheSizeLimitIsDeadLetteredWhole(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce)
	limit, err := strconv.Atoi(r.Config(r.Topic, "max.message.bytes"))
	if err != nil {
		t.Fatal(err)
	}
	// The batch's own fields, the key and the id take about 90 bytes.
	size := limit - 100

	undecodable := rig.Nth(0).Record(0)
	undecodable.Value = make([]byte, size)
	rand.Read(undecodable.Value)
	rejected := rig.Nth(1).Record(1)
	rejected.Value = fmt.Appendf(nil, `{"account":"%s","amount":2}`, noise(size-len(`{"account":"","amount":2}`)))
	r.Send(undecodable)
	r.Send(rejected)
	r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject, ErrorLength: limit}))
	r.Drain()

	for _, letter := range requireDeadLetters(t, r, rig.Nth(0).ID, rig.Nth(1).ID) {
		if !bytes.Equal(letter.Value, undecodable.Value) && !bytes.Equal(letter.Value, rejected.Value) {
			t.Errorf("the value of %s was altered", rig.Header(letter, "id"))
		}
	}
}

func TestNothingIsCommittedUntilTheDeadLetterIsStored(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(1))
	bad := rig.Nth(5)
	a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject, ID: bad.ID}))
	r.Send(rig.Deposits(0, 0, 5)...)
	r.Drain()

	r.DeleteTopic(r.DeadLetters)
	r.Send(rig.Deposits(0, 5, 10)...)
	a.AwaitLog(9, rig.LogHandled)
	a.AwaitLog(1, "", rig.Mentions("UNKNOWN_TOPIC"))
	time.Sleep(manyCommits)
	if got := r.Committed()[0]; got != 5 {
		t.Errorf("committed %d, with the dead letter of offset 5 not stored", got)
	}

	r.ApplyTopics()
	r.Drain()
	requireDeadLetters(t, r, bad.ID)
}

func TestDeadLettersAreListedAndReplayedOnce(t *testing.T) {
	t.Parallel()
	r := lab.New(t, postgres, rig.InputTopic(1))
	bug := r.NewCue()
	a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject, While: bug.File}))
	r.Send(rig.Deposits(0, 0, 3)...)
	r.Drain()

	type letter struct {
		ID string `json:"id"`
	}
	var listed []string
	for _, l := range rig.JSONLines[letter](t, r.Run("dlq", "list")) {
		listed = append(listed, l.ID)
	}
	if want := []string{"d0", "d1", "d2"}; !sameIDs(listed, want) {
		t.Errorf("dlq list gave %q, want %q", listed, want)
	}
	r.Run("dlq", "replay", "--dry-run")
	if balances := r.Balances(); len(balances) > 0 {
		t.Errorf("a dry run left the balances %v", balances)
	}

	// A producer's resend of one dead letter succeeds first, so the replay must pass over it.
	bug.Off()
	r.Send(rig.Nth(1).Record(0))
	r.Drain()
	a.Stop()
	ends := r.Ends(r.Topic)
	r.Run("dlq", "replay")
	if got := r.Ends(r.Topic); !maps.Equal(got, ends) {
		t.Errorf("the replay moved the end of the source topic from %v to %v", ends, got)
	}
	r.Verify(storePromises...)
}

func TestReplayResumesWhereItStopped(t *testing.T) {
	t.Parallel()
	const letters, interrupted = 6, 3
	r := lab.New(t, atLeastOnce, rig.InputTopic(1))
	// One key puts the letters in one partition, in order.
	for _, record := range rig.Deposits(0, 0, letters) {
		record.Key = []byte("one")
		r.Send(record)
	}
	a := r.Start("a", rig.Rules(probe.Rule{Do: probe.Reject}))
	r.Drain()
	a.Stop()

	first := r.StartCommand("replay", []string{"dlq", "replay"}, rig.Rules(probe.Rule{Do: probe.Wait, ID: rig.Nth(interrupted).ID}))
	first.AwaitLog(1, probe.LogHeld)
	first.Terminate()
	requireHandledInOrder(t, replayDeadLetters(t, r), "d3", "d4", "d5")
	requireHandledInOrder(t, replayDeadLetters(t, r))
}

// replayDeadLetters runs dlq replay as an instance, so that its log counts.
func replayDeadLetters(t *testing.T, r *rig.Rig) *rig.Instance {
	t.Helper()
	replay := r.StartCommand("replay", []string{"dlq", "replay"})
	if status := replay.AwaitExit(); status != 0 {
		t.Fatalf("dlq replay exited with status %d", status)
	}
	return replay
}
