package deadletter_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// fail makes letters of the first n records of partition 0, in order. Those at even offsets
// have one cause, and the rest another.
func (f *fixture) fail(n int) {
	f.cfg.Order = consumer.ByPartition
	f.Produce(topic, consumertest.Records(0, n)...)
	stop := f.run(f.t, func(_ context.Context, a *consumer.Attempt) error {
		if offset := a.Record.Offset; offset%2 == 1 {
			return consumer.Permanent(fmt.Errorf("status 404 for order %d", offset))
		}
		return consumer.Permanent(fmt.Errorf("no account %q", a.Record.Key))
	})
	f.AwaitCommit(group, topic, 0, int64(n))
	if err := stop(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) offsets(l deadletter.Listing) (offsets []int64) {
	f.t.Helper()
	for _, line := range f.list(l) {
		var letter struct{ Offset int64 }
		if err := json.Unmarshal([]byte(line), &letter); err != nil {
			f.t.Fatal(err)
		}
		offsets = append(offsets, letter.Offset)
	}
	return offsets
}

func (f *fixture) wantReplay(s deadletter.Selection, want ...int64) {
	f.t.Helper()
	var ran brokertest.List[int64]
	summary, err := f.backlog().Replay(f.t.Context(), s, f.handling(consumertest.Collect(&ran)))
	if err != nil || !slices.Equal(ran.All(), want) || summary != (deadletter.Summary{Handled: int64(len(want))}) {
		f.t.Fatalf("a replay of %+v ran %v, want %v (%+v, %v)", s, ran.All(), want, summary, err)
	}
}

func (f *fixture) wantDiscard(s deadletter.Selection, want int) {
	f.t.Helper()
	if n, err := f.backlog().Discard(f.t.Context(), s, f.cfg.Join); err != nil || n != want {
		f.t.Fatalf("discarding %+v gave %d, %v, want %d", s, n, err, want)
	}
}

func TestSelectionNeedsAllItsFieldsToMatch(t *testing.T) {
	f := setUp(t)
	f.fail(4)
	first := f.Read(dlt)[0].Timestamp
	for _, c := range []struct {
		deadletter.Selection
		want []int64
	}{
		{deadletter.Selection{ID: "0-2"}, []int64{2}},
		{deadletter.Selection{ID: "0-"}, nil},
		{deadletter.Selection{Key: "k0-1"}, []int64{1}},
		{deadletter.Selection{Error: "404"}, []int64{1, 3}},
		{deadletter.Selection{Error: "404", ID: "0-2"}, nil},
		{deadletter.Selection{From: &consumer.Position{Offset: 3}}, []int64{3}},
		{deadletter.Selection{From: &consumer.Position{Partition: 1, Offset: 3}}, nil},
		{deadletter.Selection{Since: first, Until: first.Add(time.Hour)}, []int64{0, 1, 2, 3}},
		{deadletter.Selection{Since: first.Add(time.Hour)}, nil},
		{deadletter.Selection{Until: first}, nil},
		{deadletter.Selection{ID: "0-2", AsNew: true}, nil},
	} {
		if got := f.offsets(deadletter.Listing{Selection: c.Selection}); !slices.Equal(got, c.want) {
			t.Errorf("%+v selects %v, want %v", c.Selection, got, c.want)
		}
	}
	if line := f.list(deadletter.Listing{})[0]; !strings.Contains(line, `"headers":[{"name":"id","value":"0-0"}]`) {
		t.Errorf("the record's own headers are not in %s", line)
	}
}

func TestSummaryGroupsErrorsThatDifferInTheirParticulars(t *testing.T) {
	f := setUp(t)
	f.fail(5)
	f.wantDiscard(deadletter.Selection{ID: "0-2"}, 1)
	lines := f.list(deadletter.Listing{All: true, ByError: true})
	want := []string{`"error":"no account *","letters":3,"pending":2,`, `"error":"status 404 for order *","letters":2,"pending":2,`}
	if !slices.EqualFunc(lines, want, strings.Contains) {
		t.Errorf("the summary is %q", lines)
	}
}

func TestEachLetterIsDealtWithOnceInAnyOrder(t *testing.T) {
	f := setUp(t)
	f.fail(6)
	f.wantReplay(deadletter.Selection{ID: "0-3"}, 3)
	f.wantReplay(deadletter.Selection{ID: "0-3"})
	f.wantDiscard(deadletter.Selection{Error: "404"}, 2)
	f.wantDiscard(deadletter.Selection{Error: "404"}, 0)
	f.wantReplay(deadletter.Selection{Key: "k0-0"}, 0)
	if got := f.offsets(deadletter.Listing{}); !slices.Equal(got, []int64{2, 4}) {
		t.Errorf("%v are pending", got)
	}
	f.wantReplay(deadletter.Selection{}, 2, 4)

	all := strings.Join(f.list(deadletter.Listing{All: true}), "")
	if strings.Count(all, `"replayed":true`) != 4 || strings.Count(all, `"discarded":true`) != 2 || f.Committed(group+".replay", dlt, 0) != 6 {
		t.Errorf("the replay group is at %d, and the list is:\n%s", f.Committed(group+".replay", dlt, 0), all)
	}
}

func TestInterruptedSelectionLeavesTheRestPending(t *testing.T) {
	f := setUp(t)
	f.fail(6)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	odd := deadletter.Selection{Error: "404"}
	_, err := f.backlog().Replay(ctx, odd, f.handling(func(_ context.Context, a *consumer.Attempt) error {
		if a.Record.Offset == 1 {
			return nil
		}
		interrupt()
		return errors.New("down")
	}))
	if err == nil {
		t.Error("an interrupted replay reported success")
	}
	f.wantReplay(odd, 3, 5)
	f.wantReplay(deadletter.Selection{}, 0, 2, 4)
}

func TestTwoCommandsAtOnceShareNoLetter(t *testing.T) {
	f := setUp(t)
	const letters = 20
	f.fail(letters)
	var (
		ran       brokertest.List[int64]
		discarded int
		errs      [2]error
		both      sync.WaitGroup
	)
	odd := deadletter.Selection{Error: "404"}
	both.Go(func() { _, errs[0] = f.backlog().Replay(t.Context(), odd, f.handling(consumertest.Collect(&ran))) })
	both.Go(func() { discarded, errs[1] = f.backlog().Discard(t.Context(), odd, f.cfg.Join) })
	both.Wait()
	if err := errors.Join(errs[:]...); err != nil || ran.Len()+discarded != letters/2 || len(f.list(deadletter.Listing{})) != letters/2 {
		t.Errorf("%v ran and %d were discarded (%v)", ran.All(), discarded, err)
	}
}

func TestReceiptsDoNotApplyToARecreatedTopic(t *testing.T) {
	f := setUp(t)
	f.fail(2)
	f.wantDiscard(deadletter.Selection{ID: "0-1"}, 1)
	letters := f.Read(dlt)
	_, err := kadm.NewClient(f.Client()).DeleteTopic(t.Context(), dlt)
	if err = errors.Join(err, f.CreateTopic(dlt, 1, nil)); err != nil {
		t.Fatal(err)
	}
	for _, letter := range letters {
		f.Produce(dlt, &kgo.Record{Headers: letter.Headers})
	}
	if got := f.offsets(deadletter.Listing{}); !slices.Equal(got, []int64{0, 1}) {
		t.Errorf("%v are pending", got)
	}
}

func TestNothingRunsOnceReceiptsHaveBeenDeleted(t *testing.T) {
	f := setUp(t)
	f.fail(2)
	f.wantDiscard(deadletter.Selection{ID: "0-1"}, 1)
	admin := kadm.NewClient(f.Client())
	ends, err := admin.ListEndOffsets(t.Context(), receipts)
	if err == nil {
		_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	}
	if err != nil {
		t.Fatal(err)
	}
	if summary, err := f.replay(t.Context(), reject); err == nil || !strings.Contains(err.Error(), receipts+" has deleted receipts") || summary != (deadletter.Summary{}) {
		t.Errorf("Replay = %+v, %v", summary, err)
	}
}

func TestOnlyLettersThatRunCountAgainstTheRateLimit(t *testing.T) {
	f := setUp(t)
	f.fail(500) // at this rate they would outlast the test's patience
	f.cfg.Limiter = consumer.NewLimiter(1)
	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	if summary, err := f.backlog().Replay(ctx, deadletter.Selection{ID: "0-499"}, f.handling(reject)); err != nil || summary.FailedAgain != 1 {
		t.Errorf("Replay = %+v, %v", summary, err)
	}
}

func TestLettersOfAnotherGroupInASharedTopicAreLeftAlone(t *testing.T) {
	f := setUp(t)
	f.policy.Pattern = "{topic}.g.dlt"
	f.fail(2)
	f.cfg.Group = "other"
	if lines := f.list(deadletter.Listing{All: true}); len(lines) > 0 {
		t.Errorf("another group lists %q", lines)
	}
	f.wantReplay(deadletter.Selection{})
}
