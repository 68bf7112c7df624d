package e2e

import (
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
)

func TestABatchIsReadWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	const lines, refused = 30, 19
	tests := []struct {
		name      string
		flags     []string
		committed int
	}{
		{"the whole input", nil, 0},
		{"ten lines at a time", []string{"--batch", "10"}, 10},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, batchProducer, rig.InputTopic(3))
			deposits := depositRange(0, lines)
			deposits[refused] = tooLargeFor(r, refused)

			p := r.StartProducer(test.flags)
			p.Send(deposits...)
			if status := p.Finish(); status != 1 {
				t.Errorf("produce exited with status %d", status)
			}
			h := p.Verify(producerPromises...)
			requireArrived(t, h, deposits[:test.committed])
			if count := rig.Tally(h.Sends[test.committed : refused+1]); len(count) != 1 || count[history.Failed] == 0 {
				t.Errorf("the outcomes of the refused batch are %v", count)
			}
			if s := h.Sends[refused]; !strings.Contains(s.Error, "MESSAGE_TOO_LARGE") {
				t.Errorf("the error of the refused record is %q", s.Error)
			}
			if len(r.ReadUncommitted(r.Topic)) <= test.committed {
				t.Error("no record of the refused batch reached a broker, so there was nothing to abort")
			}

			deposits[refused] = rig.Nth(refused)
			p = r.StartProducer(test.flags)
			p.Send(deposits[test.committed:]...)
			requireAllSafe(t, p, p.Finish())
			requireArrived(t, p.History(), deposits)
		})
	}
}

func TestASpooledRecordThatTheTopicRefusesIsSetAside(t *testing.T) {
	t.Parallel()
	for _, spooler := range spoolProducers {
		t.Run(spooler.Flag("spool"), func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, spooler, rig.Spool, rig.InputTopic(1))
			before, refused, after := depositRange(0, 5), tooLargeFor(r, 5), depositRange(6, 10)

			p := r.StartProducer(nil, "KAFKA_BROKERS="+silentBroker(t))
			p.Send(slices.Concat(before, []rig.Deposit{refused}, after)...)
			requireAllSafe(t, p, p.Finish())
			requireSpooled(t, r, rig.Waiting, depositRange(0, 10)...)

			service := r.Start("a")
			r.AwaitDrainedSpool()
			requireSpooled(t, r, rig.SetAside, refused)
			service.Stop()
			requireSpooled(t, r, rig.SetAside, refused)
			requireArrived(t, p.Verify(history.OnlySendsArrive, history.OutcomesAreTrue, history.SendOrderWithoutHoles), slices.Concat(before, after))
		})
	}
}

// tooLargeFor lowers the topic's size limit, and returns deposit n grown so
// that the producer takes it and the broker does not, compressed or not.
func tooLargeFor(r *rig.Rig, n int) rig.Deposit {
	r.SetConfig(r.Topic, "max.message.bytes", "8000")
	d := rig.Nth(n)
	d.Account = noise(16_000)
	return d
}

// silentBroker returns an address that takes connections and never answers.
func silentBroker(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// requireSpooled requires that the spool holds these deposits in one state, and nothing else.
func requireSpooled(t *testing.T, r *rig.Rig, state string, deposits ...rig.Deposit) {
	t.Helper()
	want := map[string][]string{state: depositIDs(deposits)}
	if got := r.Spooled(); !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("spool list shows %v, want %v", got, want)
	}
}

// requireArrived requires that the topic holds each of these deposits once, and nothing else.
func requireArrived(t *testing.T, h history.History, deposits []rig.Deposit) {
	t.Helper()
	var got []string
	for _, record := range h.Input {
		got = append(got, record.ID)
	}
	if want := depositIDs(deposits); !sameIDs(got, want) {
		t.Errorf("the topic holds %v, want %v", got, want)
	}
}
