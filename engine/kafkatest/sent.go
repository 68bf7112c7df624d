package kafkatest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/rig/membroker"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/transaction"
)

// Sent returns all that the service has written so far to the named topics, or to any if none is
// named: a handler's outputs, sends, and events that committed transactions have enqueued. They
// come topic by topic, oldest first, as a reader's decode function would get them. Topic is the
// name in kgen.yaml.
func (d driver) Sent(topics ...string) (sent []consumer.Record) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	var names []string
	for _, to := range d.parts.Destinations() {
		names = append(names, to.Name)
	}
	for _, name := range topics {
		if !slices.Contains(names, name) {
			d.t.Fatalf("kafkatest: the service does not write %q: it writes %q", name, names)
		}
	}
	if err := d.flush(ctx); err != nil {
		d.t.Fatalf("kafkatest: %v", err)
	}
	for _, to := range d.parts.Destinations() {
		if len(topics) > 0 && !slices.Contains(topics, to.Name) {
			continue
		}
		records, err := d.read(ctx, to)
		if err != nil {
			d.t.Fatalf("kafkatest: reading %s: %v", to.Name, err)
		}
		sent = append(sent, records...)
	}
	return sent
}

// flush waits for queued sends, and relays the outbox.
func (s *state) flush(ctx context.Context) error {
	if p := s.engine.Producer(); p != nil {
		if err := producer.AwaitIdle(ctx, p); err != nil {
			return fmt.Errorf("waiting for queued sends: %w", err)
		}
	}
	outbox := s.parts.Definition.Outbox
	if outbox == nil {
		return nil
	}
	defer client.Beside(ctx, outbox.Relay)()
	for {
		depth := outbox.Depth(ctx)
		if depth.Rows == 0 && depth.Error == "" {
			return nil
		}
		if !client.Sleep(ctx, time.Millisecond) {
			return fmt.Errorf("the outbox cannot be relayed, as while the test has a transaction open: %+v", depth)
		}
	}
}

func (s *state) read(ctx context.Context, to service.Destination) ([]consumer.Record, error) {
	written, err := membroker.ReadAll(ctx, s.parts.Config.Brokers, to.Topic)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.Concat(s.results...) {
		written = append(written, slices.DeleteFunc(transaction.Held(r.held), func(r *kgo.Record) bool { return r.Topic != to.Topic })...)
	}
	records := make([]consumer.Record, len(written))
	for i, r := range written {
		if records[i], err = s.parts.Decode(ctx, to, r); err != nil {
			return nil, err
		}
	}
	return records, nil
}
