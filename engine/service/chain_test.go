package service_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

// impatient is a consumer of one topic that gives a record two attempts.
func impatient() service.Definition {
	d := shop()
	d.Inputs, d.Consumer.MaxAttempts = nil, 2
	return d
}

func TestDecodingMayWaitAndNamesTheEvent(t *testing.T) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), impatient()
	d.ID, d.Consumer.HandlerTimeout = service.IDFromFunc(), 200*time.Millisecond
	cfg := configOn(t, b, d)
	b.Produce("in", record("1", "", "outage"), record("2", "", "slow"), record("3", "", "bad"), record("4", "", "nameless"))
	var seen brokertest.List[string]
	tries := make(map[string]int) // the records have one key
	run(t, d, cfg, routes{"in": chain{
		Decode: func(r consumer.Record) (string, error) {
			value := string(r.Value)
			switch tries[value]++; {
			case value == "outage" && tries[value] < 5:
				return "", consumer.Outage(errors.New("the registry is down"))
			case value == "slow" && tries[value] == 1:
				<-r.Context().Done()
				return "", r.Context().Err()
			case value == "bad":
				return "", fmt.Errorf("bad, and the context says %v", r.Context().Err()) //nolint:errorlint // It is nil.
			}
			return strings.ToUpper(value), nil
		},
		ID: func(msg consumer.Message[string]) (string, error) {
			if msg.Value == "NAMELESS" {
				return "", errors.New("no name")
			}
			return msg.Value, nil
		},
		Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
			seen.Add(fmt.Sprint(msg.ID, " ", msg.Attempt))
			return nil, nil
		},
	}})
	b.AwaitCommit("g", "in", 0, 4)
	if got := seen.All(); !slices.Equal(got, []string{"OUTAGE 1", "SLOW 2"}) || !slices.Equal(b.IDs("in.g.dlt"), []string{"3", "4"}) {
		t.Errorf("handled %q, and the dead letters are:\n%s", got, deadLetters(t, d, cfg))
	}
}

type tenantKey struct{}

func TestMiddlewareCannotLoseOrRepeatTheHandlersWork(t *testing.T) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), impatient()
	cfg := configOn(t, b, d)
	cfg.Middleware = []service.Middleware{
		func(ctx context.Context, call service.Call, next func(context.Context) error) error {
			return next(context.WithValue(ctx, tenantKey{}, "outer "+call.Records[0].ID))
		},
		func(ctx context.Context, call service.Call, next func(context.Context) error) error {
			switch call.Records[0].ID {
			case "skips":
				return nil
			case "swallows":
				_ = next(ctx)
				return nil
			case "recovers":
				defer func() { _ = recover() }()
			case "twice":
				return errors.Join(next(ctx), nilIfError(next(ctx)))
			}
			return next(ctx)
		},
	}
	for _, id := range []string{"passes", "skips", "swallows", "recovers", "twice"} {
		b.Produce("in", record(id, "", "a"))
	}
	var done brokertest.List[string]
	run(t, d, cfg, routes{"in": chain{Decode: decode, Handle: func(ctx context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
		switch msg.ID {
		case "swallows":
			return nil, errors.New("failed")
		case "recovers":
			panic("failed")
		}
		done.Add(ctx.Value(tenantKey{}).(string))
		return nil, nil
	}}})
	b.AwaitCommit("g", "in", 0, 5)
	if got := done.All(); !slices.Equal(got, []string{"outer passes", "outer twice"}) || !slices.Equal(b.IDs("in.g.dlt"), []string{"skips", "swallows", "recovers"}) {
		t.Errorf("handled %q, and the dead letters are:\n%s", got, deadLetters(t, d, cfg))
	}
}

func nilIfError(err error) error {
	if err == nil {
		return errors.New("it was not refused")
	}
	return nil
}
