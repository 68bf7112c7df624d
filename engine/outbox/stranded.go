package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/ops"
)

// Rows are stranded if their topic was removed or renamed before they were sent. Several
// services may share the table, so a row for another topic proves nothing by itself. The
// topic's lease tells more: it names the service whose relay held it last.

// strandedInterval is how often watchStranded looks.
const strandedInterval = time.Minute

// ownerSeparator ends the service's name in a lease's owner.
const ownerSeparator = "/"

// notDeclared is the error that a listing gives a stranded row.
const notDeclared = "the service no longer writes this topic, so no relay sends its rows"

// abandoned returns an outbox for each topic that is not in the set, and that no relay
// holds. Those in own were last relayed by this service, and those in unclaimed by a
// relay that gave no name.
func (s Set) abandoned(ctx context.Context) (own, unclaimed Set, err error) {
	db := s[0].DB
	leases, err := db.Pool.QueryContext(ctx, `SELECT topic, lease_owner FROM kgen_outbox_relay WHERE lease_until <= `+db.Now+` ORDER BY topic`)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the outbox's leases: %w", err)
	}
	defer leases.Close()
	for leases.Next() {
		var topic, owner string
		if err := leases.Scan(&topic, &owner); err != nil {
			return nil, nil, err
		}
		switch service, _, named := strings.Cut(owner, ownerSeparator); {
		case slices.ContainsFunc(s, func(o Outbox) bool { return o.Topic == topic }):
		case !named:
			unclaimed = append(unclaimed, Outbox{DB: db, Topic: topic})
		case service == s[0].Service:
			own = append(own, Outbox{DB: db, Topic: topic})
		}
	}
	return own, unclaimed, leases.Err()
}

// watchStranded logs the rows that no relay will send, until ctx ends.
func (s Set) watchStranded(ctx context.Context, log *slog.Logger) {
	for running := true; running; running = client.Sleep(ctx, strandedInterval) {
		own, unclaimed, err := s.abandoned(ctx)
		if err != nil {
			continue // the relays report an outage of the database
		}
		for _, o := range own {
			if d := o.depth(ctx); d.Rows > 0 {
				log.Error("the outbox has rows for a topic that this service no longer writes: "+
					"run it with that topic again until they are sent, or see them with outbox list and discard them", "topic", o.Topic, "rows", d.Rows)
			}
		}
		for _, o := range unclaimed {
			if d := o.depth(ctx); d.Rows > 0 {
				log.Warn("the outbox has rows for a topic that no relay is sending: "+
					"if they are this service's, run it with that topic again until they are sent", "topic", o.Topic, "rows", d.Rows)
			}
		}
	}
}

// Depth counts the rows that are yet to be sent, including the service's stranded ones,
// and gives the number of the oldest.
func (s Set) Depth(ctx context.Context) (sum ops.OutboxDepth) {
	stranded, _, err := s.abandoned(ctx)
	if err != nil {
		return ops.OutboxDepth{Error: err.Error()}
	}
	for _, o := range slices.Concat(s, stranded) {
		d := o.depth(ctx)
		if d.Error != "" {
			return d
		}
		if sum.Rows += d.Rows; d.Rows > 0 && (sum.OldestRow == 0 || d.OldestRow < sum.OldestRow) {
			sum.OldestRow = d.OldestRow
		}
	}
	return sum
}
