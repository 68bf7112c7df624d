package producer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

func TestBatchIsWholeOrAbsent(t *testing.T) {
	for name, tc := range map[string]struct {
		size      int
		fault     *kfake.Fault
		outcome   producer.Outcome
		retryable bool
	}{
		"refused by the client": {size: 200_000, outcome: producer.Failed},
		"refused by the broker": {size: 99_500, outcome: producer.Failed},
		"no answer to a write": {
			fault: &kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: -1}, outcome: producer.Failed, retryable: true,
		},
		"no answer to the commit": {
			fault: &kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnknownServerError, Count: -1}, outcome: producer.Unknown, retryable: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, nil)
			b := producer.NewBatcher(f.cfg, "b1", 5*time.Second)
			defer b.Close(t.Context())
			heal := func() {}
			if tc.fault != nil {
				heal = f.Fault(*tc.fault).Remove
			}
			results, err := b.SendBatch(t.Context(), []event.Event{{ID: "1", Value: make([]byte, 1000)}, {ID: "2", Value: make([]byte, tc.size)}})
			heal()
			if err == nil || len(results) != 2 || results[0].Outcome != tc.outcome || results[1].Retryable != tc.retryable {
				t.Errorf("SendBatch = %+v, %v", results, err)
			}

			results, err = b.SendBatch(t.Context(), []event.Event{{ID: "3"}, {ID: "4"}})
			if err != nil || results[1].Outcome != producer.Acknowledged || results[1].Offset != results[0].Offset+1 {
				t.Fatalf("the next SendBatch = %+v, %v", results, err)
			}
			if got := f.stored(); !slices.Equal(got, []string{"3", "4"}) {
				t.Errorf("the topic holds %v", got)
			}
		})
	}
}
