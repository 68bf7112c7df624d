package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/internal/verify/history"
)

// feed plays the workload. It writes each burst to the inputs or, if the service is a
// producer, gives it to one of the processes.
func (w *world) feed() error {
	for rest := w.events; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(e *scripted) bool { return e.at != rest[0].at })
		if n < 0 {
			n = len(rest)
		}
		burst := rest[:n]
		rest = rest[n:]
		time.Sleep(time.Until(dawn.Add(burst[0].at)))
		if w.spec.Consumes() {
			if err := w.cluster.write(burst); err != nil {
				return err
			}
			continue
		}
		w.locked(func() {
			if senders := w.undisturbed(); len(senders) > 0 {
				pick(w.dice, senders...).toSend <- burst
			}
		})
	}
	return nil
}

// send sends the bursts that the process is given, until ctx ends.
func (a *app) send(ctx context.Context) {
	for {
		var burst []*scripted
		select {
		case <-ctx.Done():
			return
		case burst = <-a.p.toSend:
		}
		if a.p.proceed(ctx) != nil {
			return
		}
		events, reports := a.offer(burst)
		switch spec := a.p.w.spec; {
		case spec.HasOutbox():
			for i, e := range events {
				a.enqueue(ctx, e, burst[i])
			}
		case spec.Batches():
			results, err := a.SendBatch(ctx, events)
			for i, result := range results {
				reports[i](result, err)
			}
		default:
			for i, e := range events {
				a.Producer().SendAsync(ctx, e, reports[i])
			}
		}
	}
}

// offer notes that a burst is about to be sent. It returns its events, and for each a
// function that notes the outcome.
func (a *app) offer(burst []*scripted) (events []event.Event, reports []func(producer.Result, error)) {
	p := a.p
	for _, e := range burst {
		book, index := p.w.books[e.topic], 0
		p.locked(func() {
			index = len(book.Sends)
			book.Sends = append(book.Sends, history.Send{
				Record: history.Record{ID: e.name, Key: e.key, Digest: digest(e.record())}, Process: p.Name, Batch: int(e.at), Given: time.Now(),
			})
		})
		events = append(events, event.Event{Topic: e.topic, ID: e.id, Key: []byte(e.key), Value: []byte(e.name)})
		reports = append(reports, func(result producer.Result, err error) {
			p.locked(func() {
				send := &book.Sends[index]
				send.Outcome, send.Time, send.Partition, send.Offset = history.Outcome(result.Outcome), time.Now(), result.Partition, result.Offset
				if err != nil {
					send.Error = err.Error()
				}
			})
		})
	}
	return events, reports
}

// enqueue writes an effect and its event in one transaction. Whatever fails, the store
// says afterwards whether that committed.
func (a *app) enqueue(ctx context.Context, e event.Event, script *scripted) {
	tx, err := a.database.Pool().BeginTx(ctx, nil)
	if err != nil {
		return
	}
	defer func() { _ = tx.Rollback() }()
	if err = addEffect(ctx, tx, script.name); err == nil {
		_, err = a.outbox.Enqueue(ctx, tx, e)
	}
	if err == nil && script.temper != poison {
		_ = tx.Commit()
	}
}
