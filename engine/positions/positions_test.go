package positions_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

const (
	topic, group = consumertest.Topic, consumertest.Group
	saved        = "in.g.pos"
)

type service struct {
	*brokertest.Broker
	t        *testing.T
	recovery consumer.Recovery
	handled  brokertest.List[int64]
}

func start(t *testing.T, recovery consumer.Recovery) *service {
	t.Parallel()
	return &service{Broker: brokertest.Start(t, kfake.SeedTopics(1, topic)), t: t, recovery: recovery}
}

// config is that of a new process.
func (s *service) config() consumer.Config {
	cfg := consumertest.Config(s.Broker)
	keeper, err := positions.New(cfg.Client, topic, group, s.recovery)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(keeper.Close)
	cfg.Start, cfg.Order, cfg.RewindCommand = consumer.Latest, consumer.ByPartition, "orders rewind"
	cfg.Positions = consumer.Positions{Keeper: keeper, Recovery: s.recovery}
	if s.recovery == consumer.NeverRepeat {
		cfg.Rule = consumer.CommitBeforeHandling
	}
	return cfg
}

func (s *service) run() (stop func() error) {
	return brokertest.Go(s.t, consumer.New(s.config(), consumertest.Collect(&s.handled)).Run)
}

// handle runs the service from its start until it has handled n new records.
func (s *service) handle(n int) (stop func() error) {
	stop = s.run()
	s.AwaitCommit(group, topic, 0, 0)
	s.Produce(topic, consumertest.Records(0, n)...)
	s.AwaitCommit(group, topic, 0, int64(n))
	return stop
}

func (s *service) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *service) forgetGroup() {
	s.t.Helper()
	_, err := kadm.NewClient(s.Client()).DeleteGroup(s.t.Context(), group)
	s.check(err)
}

func (s *service) rewind(to string) (table string, err error) {
	target, err := consumer.ParseTarget(to)
	if err != nil {
		return "", err
	}
	plan, err := consumer.PlanRewind(s.t.Context(), s.config(), target, 0)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	s.check(plan.WriteTable(&text))
	return text.String(), plan.Apply(s.t.Context())
}

func (s *service) wantHandled(stop func() error, end int64, offsets ...int64) {
	s.t.Helper()
	s.AwaitCommit(group, topic, 0, end)
	s.check(stop())
	if got := s.handled.All(); !slices.Equal(got, offsets) {
		s.t.Errorf("handled %v, want %v", got, offsets)
	}
}

func TestForgottenGroupResumesWhereItStopped(t *testing.T) {
	for name, recovery := range map[string]consumer.Recovery{"at least once": consumer.Repeat, "at most once": consumer.NeverRepeat} {
		t.Run(name, func(t *testing.T) {
			s := start(t, recovery)
			s.check(s.handle(3)())
			s.Produce(topic, consumertest.Records(0, 2)...)
			s.forgetGroup()
			s.wantHandled(s.run(), 5, 0, 1, 2, 3, 4)
			s.AwaitLog("Kafka has forgotten")
		})
	}
}

func TestAtMostOnceRefusesAPositionThatMayHaveBeenPassed(t *testing.T) {
	s := start(t, consumer.NeverRepeat)
	stop := s.handle(3)
	// The position of the stop is never stored, as after a crash.
	refusing := s.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: saved, Err: kerr.InvalidRecord, Count: -1})
	s.check(stop())
	refusing.Remove()
	s.forgetGroup()

	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	if err := consumer.New(s.config(), consumertest.Collect(&s.handled)).Run(ctx); err == nil || !strings.Contains(err.Error(), "orders rewind") {
		t.Fatalf("Run = %v, want a refusal that names rewind", err)
	}
	_, err := s.rewind("0:3")
	s.check(err)
	s.Produce(topic, consumertest.Records(0, 1)...)
	s.wantHandled(s.run(), 4, 0, 1, 2, 3)
}

func TestAtMostOnceRunsNothingPastAnExactPosition(t *testing.T) {
	s := start(t, consumer.NeverRepeat)
	s.check(s.handle(1)())
	refusing := s.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: saved, Err: kerr.InvalidRecord, Count: -1})
	s.Produce(topic, consumertest.Records(0, 1)...)
	stop := s.run()
	s.AwaitLog("commit failed", saved)
	if s.handled.Len() > 1 {
		t.Error("a record ran while the saved position said that it had not")
	}
	refusing.Remove()
	s.wantHandled(stop, 2, 0, 1)
}

func TestGroupThatKafkaKnowsNeedsNoAccessToTheTopic(t *testing.T) {
	s := start(t, consumer.NeverRepeat)
	s.check(s.handle(1)())
	s.Fault(kfake.Fault{Topic: saved, Err: kerr.TopicAuthorizationFailed, Count: -1})
	s.Produce(topic, consumertest.Records(0, 1)...)
	s.wantHandled(s.run(), 2, 0, 1)
	s.AwaitLog("cannot save the position", "topics apply")

	s.forgetGroup()
	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	if err := consumer.New(s.config(), consumertest.Collect(&s.handled)).Run(ctx); !errors.Is(err, consumer.ErrDenied) {
		t.Errorf("Run = %v, want a refusal", err)
	}
}

func TestRewindMovesAStoppedGroupForGood(t *testing.T) {
	s := start(t, consumer.Repeat)
	stop := s.handle(3)
	if _, err := s.rewind("earliest"); err == nil || !strings.Contains(err.Error(), "has members") {
		t.Errorf("beside a member, rewind gave %v", err)
	}
	s.check(stop())
	for to, want := range map[string]string{"0:4": "from 0 to 3", "1:0": "no partition 1", "0:1,0:2": "two offsets", "2030-01-31": "want earliest"} {
		if _, err := s.rewind(to); err == nil || !strings.Contains(err.Error(), want) || s.Committed(group, topic, 0) != 3 {
			t.Errorf("%s gave %v, want %q and no move", to, err, want)
		}
	}
	if table, err := s.rewind("0:1"); err != nil || !strings.Contains(table, "reads 2 again") {
		t.Fatalf("rewind gave %v and:\n%s", err, table)
	}
	s.forgetGroup()
	s.wantHandled(s.run(), 3, 0, 1, 2, 1, 2)
}

// This record is what topics hold: every later release must read it.
func TestEntryOfFormat1(t *testing.T) {
	s := start(t, consumer.Repeat)
	s.check(s.CreateTopic(saved, 1, nil))
	s.Produce(saved, &kgo.Record{
		Key: []byte("in/4"), Value: []byte(`{"format":1,"topic_id":"BwAAAAAAAAAAAAAAAAAAAA==","offset":9,"exact":true,"metadata":"kgen/1 partitions=6"}`),
	})
	keeper := s.config().Positions.Keeper
	got, err := keeper.Load(t.Context(), topic)
	if want := (consumer.Saved{TopicID: [16]byte{7}, Offset: 9, Exact: true, Metadata: "kgen/1 partitions=6"}); err != nil || got[4] != want {
		t.Errorf("Load = %+v, %v", got, err)
	}
	s.Produce(saved, &kgo.Record{Key: []byte("in/4"), Value: []byte(`{"format":2}`)})
	if _, err := keeper.Load(t.Context(), topic); !errors.Is(err, consumer.ErrFatal) {
		t.Errorf("a newer format gave %v", err)
	}
}
