package deadletter

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// Writer sends each dead letter at once, outside any transaction.
type Writer struct {
	client *kgo.Client
	cfg    client.Config
	stop   context.CancelFunc
	room   *semaphore.Weighted
}

// NewWriter returns a writer. It connects on the first dead letter.
func NewWriter(cfg client.Config) (*Writer, error) {
	ctx, stop := context.WithCancel(context.Background())
	cl, err := cfg.New(
		kgo.WithContext(ctx),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(MaxBytes),
		kgo.RecordDeliveryTimeout(10*time.Second),
		kgo.AllowIdempotentProduceCancellation(),
	)
	if err != nil {
		stop()
		return nil, err
	}
	return &Writer{client: cl, cfg: cfg, stop: stop, room: semaphore.NewWeighted(BatchBytes)}, nil
}

// Store is a Policy.Store that waits for the brokers' acknowledgement.
func (w *Writer) Store(ctx context.Context, _ *consumer.Attempt, letter *kgo.Record) error {
	_, err := w.send(ctx, letter, min(event.Size(letter), BatchBytes))
	if TooLarge(err) {
		// The batch that it shared may have been too large, so send it again alone.
		_, err = w.send(ctx, letter, BatchBytes)
	}
	return err
}

func (w *Writer) send(ctx context.Context, original *kgo.Record, size int) (offset int64, _ error) {
	weight, letter := int64(size), new(*original) // the client writes to it
	if err := w.room.Acquire(ctx, weight); err != nil {
		return 0, err
	}
	stored := make(chan error, 1)
	// Not under ctx: its cancellation would also fail the letters of other records.
	w.client.Produce(context.WithoutCancel(ctx), letter, func(_ *kgo.Record, err error) {
		w.room.Release(weight)
		stored <- err
	})
	select {
	case err := <-stored:
		w.cfg.ForgetIfRecreated(w.client, letter.Topic, err)
		return letter.Offset, err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// Close drops whatever is unsent. Its records were not committed.
func (w *Writer) Close() {
	w.stop()
	w.client.Close()
}
