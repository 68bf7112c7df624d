package service_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

// twoOutputs sets up a service whose second output has another name in Kafka.
func twoOutputs(t *testing.T, role service.Role, guarantee service.Guarantee) (*brokertest.Broker, service.Definition, service.Config) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), definition()
	d.Role, d.Guarantee, d.Topics.Outputs, d.Topics.Partitions = role, guarantee, []string{"ledger", "audit"}, 2
	d.Consumer.CommitInterval, d.Consumer.RetryBackoff, d.Consumer.RetryBackoffMax = 20*time.Millisecond, time.Millisecond, 20*time.Millisecond
	d.Producer.Partitioner = service.PartitionerCustom
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log, cfg.Topics["audit"] = b.ListenAddrs(), b.Config().Log, "prod.audit"
	cfg.Partition = func([]byte, int) int { return 1 }
	if err := d.ApplyTopics(t.Context(), cfg, 1, nil); err != nil {
		t.Fatal(err)
	}
	return b, d, cfg
}

// fanOut returns an event, with the input's id, for each topic that the input's value lists.
var fanOut = routes{"in": chain{
	Decode: decode,
	Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) (outputs []event.Event, _ error) {
		for topic := range strings.SplitSeq(msg.Value, ",") {
			outputs = append(outputs, event.Event{ID: msg.ID, Topic: topic})
		}
		return outputs, nil
	},
}}

func eachWayToEmit(t *testing.T, test func(*testing.T, service.Guarantee)) {
	t.Parallel()
	for _, guarantee := range []service.Guarantee{service.AtLeastOnce, service.ExactlyOnce} {
		t.Run(string(guarantee), func(t *testing.T) { test(t, guarantee) })
	}
}

func TestOutputsGoToTheirTopicsOrNoneIsWritten(t *testing.T) {
	eachWayToEmit(t, func(t *testing.T, guarantee service.Guarantee) {
		b, d, cfg := twoOutputs(t, service.RoleProcessor, guarantee)
		b.Produce("in", record("1", "", ",audit"), record("2", "", "ledger,audits"), record("3", "", "prod.audit,ledger"))
		run(t, d, cfg, fanOut)
		b.AwaitCommit("g", "in", 0, 3)
		for _, topic := range []string{"ledger", "prod.audit"} {
			misplaced := slices.ContainsFunc(b.Read(topic), func(r *kgo.Record) bool { return r.Partition != 1 })
			if !slices.Equal(b.IDs(topic), []string{"1", "3"}) || misplaced {
				t.Errorf("%s holds %v; the partition function was passed over: %t", topic, b.IDs(topic), misplaced)
			}
		}
		if letters := deadLetters(t, d, cfg); strings.Count(letters, "\n") != 1 || !strings.Contains(letters, "(ledger, audit)") {
			t.Errorf("the dead letters are %s", letters)
		}
	})
}

func TestTopicThatAcceptsDoesNotHideOneThatRefusesEverything(t *testing.T) {
	eachWayToEmit(t, func(t *testing.T, guarantee service.Guarantee) {
		b, d, cfg := twoOutputs(t, service.RoleProcessor, guarantee)
		refusal := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "prod.audit", Err: kerr.InvalidRecord, Count: -1})
		const pairs = 6
		for i := range pairs {
			b.Produce("in", record(fmt.Sprint("fine", i), "", "ledger"), record(fmt.Sprint("refused", i), "", "ledger,audit"))
		}
		run(t, d, cfg, fanOut)
		brokertest.Eventually(t, "a record to wait", func() bool { return b.Log.Count("is being refused") > 0 || b.Committed("g", "in", 0) == 2*pairs })
		refusal.Remove()
		b.AwaitCommit("g", "in", 0, 2*pairs)
		letters, audited := strings.Count(deadLetters(t, d, cfg), "\n"), len(b.FirstDeliveries("prod.audit"))
		if letters > 3 || letters+audited != pairs {
			t.Errorf("%d records were dead-lettered for the topic's fault, and %d were written", letters, audited)
		}
		if n := len(b.Read("ledger")); guarantee == service.ExactlyOnce && n != pairs+audited {
			t.Errorf("the ledger has %d records, want %d", n, pairs+audited)
		}
	})
}

func TestConsumingServiceSendsToItsOutputs(t *testing.T) {
	for _, tc := range []struct {
		role      service.Role
		guarantee service.Guarantee
	}{{service.RoleConsumer, service.AtLeastOnce}, {service.RoleProcessor, service.AtLeastOnce}, {service.RoleProcessor, service.ExactlyOnce}} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			b, d, cfg := twoOutputs(t, tc.role, tc.guarantee)
			svc, stop := run(t, d, cfg, routes{"in": chain{Decode: decode, Handle: ignore}})
			if _, err := svc.Producer().Send(t.Context(), event.Event{ID: "1", Topic: "audit"}); err != nil || len(b.Read("prod.audit")) != 1 {
				t.Fatalf("Send = %v", err)
			}
			if sends := svc.Status(t.Context()).Sends; sends == nil || sends.Acknowledged != 1 {
				t.Errorf("the status counts %+v", sends)
			}

			b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "ledger", Err: kerr.RequestTimedOut, Count: -1})
			svc.Producer().SendAsync(t.Context(), event.Event{}, nil)
			_ = stop()
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if err := svc.Close(ctx); err == nil || !strings.Contains(err.Error(), "1 sends failed") {
				t.Errorf("with a send left over, Close = %v", err)
			}
		})
	}
}

func TestTypistPutsTheTypeWhereTheReadersLook(t *testing.T) {
	d := shop()
	d.Role = service.RoleBoth
	d.Inputs = append(d.Inputs, service.Input{Topic: "mail", OwnIDs: true, Types: service.Types{From: service.TypeFromField("t"), Handled: []string{"Sent"}}})
	for _, tc := range []struct{ topic, value, given, want string }{
		{"", "", "Placed", "Placed"},
		{"", "", "Viewed", "Viewed"},
		{"", "", "", "one of Placed, Cancelled with --type"},
		{"", "", "Plced", "the service handles Placed, Cancelled"},
		{"refunds", "v", "", "v"},
		{"refunds", "", "Placed", "has no types"},
		{"mail", "{}", "Sent", `{"t":"Sent"}`},
		{"mail", `{"t":"Sent"}`, "", `{"t":"Sent"}`},
		{"mail", `{"t":"Lost"}`, "Sent", `"Lost", and not Sent`},
		{"male", "", "", "not declared"},
	} {
		var got string
		if err := d.WithHost(t.Context(), d.DefaultConfig(), func(h *service.Host) error {
			e, err := h.Typist(tc.given)(event.Event{Topic: tc.topic, Value: []byte(tc.value)})
			got = string(e.Value) + string(e.Headers.Get("kind"))
			return err
		}); err == nil && got != tc.want || err != nil && (len(tc.want) < 10 || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%+v gave %q, %v", tc, got, err)
		}
	}
}
