package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/cli"
	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

// hanging is the line by which the consumer says that it is ready to be killed.
// Its other lines are the ids of the deposits that it has handled.
const hanging = "hanging"

// The consumer gets its stores in these variables. As arguments, their passwords
// would be visible to other users.
const (
	databaseVariable = "DEMO_DATABASE_URL"
	redisVariable    = "DEMO_REDIS_URL"
	registryVariable = "DEMO_SCHEMA_REGISTRY_URL"
)

// workTime is how long the handler takes over a deposit.
const workTime = 2 * time.Millisecond

// startConsumer starts the child process of a Crash or a Webhook, which runs consumeCommand.
func startConsumer(ctx context.Context, cfg service.Config, flags ...string) (*child, error) {
	env := []string{databaseVariable + "=" + cfg.DatabaseURL, redisVariable + "=" + cfg.RedisURL, registryVariable + "=" + cfg.SchemaRegistryURL}
	return startChild(ctx, env, append([]string{"consume", "-brokers", strings.Join(cfg.Brokers, ",")}, flags...)...)
}

func (d Demo) consumeCommand(newService func(context.Context, service.Config, Worker) (Service, error)) cli.Command {
	var brokers string
	w := Worker{database: d.Database, output: d.Config.Formats[d.written()]}
	return cli.Command{
		Name: "consume",
		Help: "The consumer that show starts and kills",
		Flags: func(f *flag.FlagSet) {
			f.StringVar(&brokers, "brokers", "", "the embedded broker's addresses")
			f.BoolVar(&w.hang, "hang", false, "stop in the middle of one deposit")
			f.StringVar(&w.endpoint, "endpoint", "", "the URL of a webhook's endpoint")
		},
		Run: func(ctx context.Context) error {
			cfg := d.configFor(strings.Split(brokers, ","))
			cfg.DatabaseURL, cfg.RedisURL = os.Getenv(databaseVariable), os.Getenv(redisVariable)
			cfg.SchemaRegistryURL = os.Getenv(registryVariable)
			cfg.WithoutSpool = true // this process sends no events of its own
			svc, err := newService(ctx, cfg, w)
			if err != nil {
				return err
			}
			return errors.Join(svc.Run(untilStopped(ctx)), svc.Close(ctx))
		},
	}
}

// Worker has the handlers of a Crash, one for each signature. The one for Redis
// is rediscredit.Handler, and that of a Webhook is Deliver.
type Worker struct {
	hang     bool   // at deposit crashAt, until it is killed
	endpoint string // of a Webhook
	database *Database
	output   codec.Format
}

// Handle tells the parent process that a deposit was handled. Count it with [Handled].
func (w Worker) Handle(ctx context.Context, msg Message) error {
	time.Sleep(workTime)
	if w.hang && msg.Value.Number == crashAt {
		fmt.Println(hanging)
		<-ctx.Done()
		return ctx.Err()
	}
	fmt.Println(msg.ID)
	return nil
}

// Process is Handle that also passes the deposit on. Count it with [Outputs].
func (w Worker) Process(ctx context.Context, msg Message) ([]event.Event, error) {
	if err := w.Handle(ctx, msg); err != nil {
		return nil, err
	}
	return w.outputsOf(msg), nil
}

// Credit is Handle that first adds a row in tx, so the kill comes between the
// write and its commit. Count it with [Credits].
func (w Worker) Credit(ctx context.Context, tx sqldb.Tx, msg Message) error {
	if err := insertCredit(ctx, tx, w.database.Dialect, msg.ID); err != nil {
		return err
	}
	return w.Handle(ctx, msg)
}

// CreditAndProcess is Credit that also passes the deposit on. Count it with [Credits].
func (w Worker) CreditAndProcess(ctx context.Context, tx sqldb.Tx, msg Message) ([]event.Event, error) {
	if err := w.Credit(ctx, tx, msg); err != nil {
		return nil, err
	}
	return w.outputsOf(msg), nil
}

func (w Worker) outputsOf(msg Message) []event.Event {
	return []event.Event{asData(w.output, event.Event{Key: []byte(msg.Value.Account), Value: msg.Value.encode()}, "")}
}
