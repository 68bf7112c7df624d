package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/outbox"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/database"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqlstore"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

var errScripted = errors.New("the script fails this event")

// An app is the team's part of a process: its handler, or the code that sends events.
type app struct {
	*service.Service
	p        *process
	database *database.Database
	outbox   *outbox.Table
}

type message = consumer.Message[*scripted]

// open wires the service as a generated project does.
func (p *process) open(d service.Definition, cfg service.Config) (_ *app, err error) {
	a, spec := &app{p: p}, p.w.spec
	if spec.HasSQL() {
		a.database = &database.Database{Dialect: p.dialect(), Migrations: p.w.store.schema.migrations}
	}
	if spec.HasOutbox() {
		a.outbox = outbox.NewTable(a.database)
		d.Outbox = a.outbox
	}
	d.Dedupe.Store = guardOf(spec, a.database)
	switch {
	case !spec.Consumes():
		a.Service, err = service.OpenProducer(p.running, d, cfg)
	case spec.Atomic():
		a.Service, err = service.OpenRoutes(p.running, d, cfg, routes(p, func(ctx context.Context, tx sqldb.Tx, e *scripted) error {
			return addEffect(ctx, tx, e.name)
		}))
	default: // the note in the history is the effect
		a.Service, err = service.OpenRoutes(p.running, d, cfg, routes(p, func(context.Context, service.Nothing, *scripted) error { return nil }))
	}
	return a, err
}

// guardOf returns nil for a service without a store.
func guardOf(spec specs.Spec, db *database.Database) service.Store {
	switch {
	case spec.Versioned():
		return sqlstore.NewVersionGuard(db)
	case spec.Atomic():
		return sqlstore.NewIDGuard(db)
	case spec.Leased():
		return sqlstore.NewLeaseGuard(db)
	}
	return nil
}

func routes[T any](p *process, apply func(context.Context, T, *scripted) error) map[string]service.Route[T] {
	spec := p.w.spec
	handle := func(ctx context.Context, tx T, m message, batchBegan time.Time) ([]event.Event, error) {
		err := p.handle(m, batchBegan, func() error { return apply(ctx, tx, m.Value) })
		return when(err == nil && spec.Processes(), event.Event{Key: m.Key, Value: []byte(m.Value.name)}), err
	}
	chain := service.Chain[*scripted, T]{Decode: func(r consumer.Record) (*scripted, error) { return p.w.script[string(r.Value)], nil }}
	if spec.Versioned() {
		chain.Version = func(m message) (int64, error) { return m.Value.version, nil }
	}
	if !spec.HandlesBatches() {
		chain.Handle = func(ctx context.Context, tx T, m message) ([]event.Event, error) {
			return handle(ctx, tx, m, time.Time{})
		}
	} else {
		chain.HandleBatch = func(ctx context.Context, tx T, batch []message) (outputs [][]event.Event, _ error) {
			began := time.Now()
			for i, m := range batch {
				events, err := handle(ctx, tx, m, began)
				switch {
				case err == nil:
					outputs = append(outputs, events)
				case m.Offset%2 == 0 || m.Value.temper == ailing:
					return nil, consumer.Blame(i, err)
				default: // the engine must search for the record at fault
					return nil, err
				}
			}
			return when(spec.Processes(), outputs...), nil
		}
	}
	all := map[string]service.Route[T]{}
	for _, topic := range spec.InputTopics() {
		all[topic] = chain
	}
	return all
}

// handle is one call of the handler. It is deaf to its context, as the worst handler is.
func (p *process) handle(m message, batchBegan time.Time, apply func() error) (err error) {
	e, book, index := m.Value, p.w.books[m.Topic], 0
	run := history.Run{Process: p.Name, ID: e.name, Partition: m.Partition, Offset: m.Offset, Attempt: m.Attempt, BatchBegan: batchBegan}
	defers := e.temper == ailing && m.Attempt <= ailingAttempts
	if defers {
		run.Deferral = deferral
	}
	if p.proceed(p.life) != nil || !p.locked(func() {
		run.Began, index = time.Now(), len(book.Runs)
		book.Runs = append(book.Runs, run)
	}) {
		return errDead
	}
	defer p.locked(func() {
		noted := &book.Runs[index]
		if noted.Ended = time.Now(); err != nil {
			noted.Error = err.Error()
		}
		p.w.say("%s: %s at %d:%d, attempt %d, ends with the error %v", p.Name, e.name, m.Partition, m.Offset, m.Attempt, err)
	})

	time.Sleep(time.Microsecond) // so that the history can tell which of two runs came first
	switch first := m.Attempt == 1; {
	case e.temper == poison, e.temper == curable && first:
		return consumer.Permanent(errScripted)
	case e.temper == flaky && first:
		return errScripted
	case defers:
		return consumer.RetryAfter(errScripted, deferral)
	}
	time.Sleep(e.work)
	if err := p.reach(beforeEffect); err != nil {
		return err
	}
	if err := apply(); err != nil {
		return consumer.Outage(err)
	}
	p.locked(func() { book.Runs[index].Effect = time.Now() })
	return p.reach(afterEffect)
}

// reach passes a point in the handler.
func (p *process) reach(at Point) error {
	if p.pass(at, false).Hold > 0 {
		<-p.life.Done()
	}
	return p.proceed(p.life)
}
