package outbox

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/lease"
	"github.com/kgen/kgen/engine/producer"
)

// leaseLength is how long a dead relay keeps the others waiting.
const leaseLength = 10 * time.Second

// Relay sends one topic's rows, oldest first, and deletes those that Kafka has
// acknowledged. It keeps no cursor: a row with a low number can commit late,
// and a cursor would have passed it.
//
// Every instance runs one, and a lease lets one work at a time. A relay that
// goes on past its lease can only repeat events, never lose or reorder their
// first deliveries.
type Relay struct {
	Outbox
	// Retrier sends the rows that Producer could not, so that they slow no others. The
	// relays of several topics may share the two.
	Producer, Retrier *producer.Producer
	Log               *slog.Logger
}

// Run relays, or stands by, until ctx ends.
func (r Relay) Run(ctx context.Context) {
	owner := r.Service + ownerSeparator + rand.Text()
	claim := func(ctx context.Context) (bool, error) { return r.claim(ctx, owner) }
	for running := true; running; running = client.Sleep(ctx, 500*time.Millisecond) {
		asked := time.Now()
		claimed, err := claim(ctx)
		if err != nil && ctx.Err() == nil {
			r.Log.Warn("the relay cannot reach the database", "error", err)
			client.Sleep(ctx, 2*time.Second)
		}
		if !claimed {
			continue
		}
		r.Log.Info("relay started", "topic", r.Topic)
		leased, stop := lease.Keep(ctx, asked, leaseLength, claim)
		r.relay(leased)
		stop()
		r.release(ctx, owner)
		r.Log.Info("relay stopped", "topic", r.Topic)
	}
}

// claim takes the lease or renews it.
func (r Relay) claim(ctx context.Context, owner string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseLength/2)
	defer cancel()
	until := r.DB.Now + ` + ?`
	n, err := r.DB.Exec(ctx, r.DB.Pool, `UPDATE kgen_outbox_relay SET lease_owner = ?, lease_until = `+until+`
		WHERE topic = ? AND (lease_owner = ? OR lease_until <= `+r.DB.Now+`)`, owner, leaseLength.Milliseconds(), r.Topic, owner)
	if err == nil && n == 0 {
		n, err = r.DB.Exec(ctx, r.DB.Pool, `INSERT INTO kgen_outbox_relay (topic, lease_owner, lease_until)
			VALUES (?, ?, `+until+`)`+r.DB.IfAbsent("topic"), r.Topic, owner, leaseLength.Milliseconds())
	}
	return n > 0, err
}

// release spares the next relay its wait. If it fails, the lease runs out.
func (r Relay) release(ctx context.Context, owner string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = r.DB.Exec(ctx, r.DB.Pool, `UPDATE kgen_outbox_relay SET lease_until = 0 WHERE topic = ? AND lease_owner = ?`, r.Topic, owner)
}
