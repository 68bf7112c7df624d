package consumer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// Join connects a session to Kafka and arranges for it to get partitions.
type Join func(context.Context, *Session) (Member, error)

// Member is a session's connection.
type Member interface {
	// Client is the client to poll.
	Client() *kgo.Client
	// Commit returns nil only if all of the checkpoint is stored. After any
	// error but ErrRejoin or ErrFatal, it is safe to commit the same again.
	Commit(context.Context, Checkpoint) error
	// Leave gives up the partitions and closes the client.
	Leave(context.Context)
}

// Session is the life of one client.
type Session struct {
	*Consumer
	start    Start
	member   Member
	unpacker *unpacker
	// alive outlasts the request to stop by the shutdown timeout. A client
	// whose context is cancelled can neither commit nor leave its group.
	alive context.Context
	end   context.CancelCauseFunc

	// committing is held from choosing a commit's offsets to its answer, and
	// to give up a partition. Brokers accept a member's commit for a partition
	// that it no longer owns, so this lock is the ownership check.
	committing sync.Mutex
	unsure     bool // a commit's outcome is unknown: make no other

	postponed []int32 // assigned without a leader, and not read; mu guards it

	shareBytes  atomic.Int64 // the tracker's, as polling last saw it
	commitAgain atomic.Bool  // a commit has stopped short, and the rest is ready

	pausing sync.Mutex
	paused  []TopicPartition // as the client was last told
}

func (c *Consumer) runSession(ctx context.Context, start Start) error {
	unpacker, err := newUnpacker(max(c.cfg.Window.Bytes/2, 1<<20), c.cfg.MaxBatchBytes)
	if err != nil {
		return err
	}
	s := &Session{Consumer: c, start: start, unpacker: unpacker}
	ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	alive, kill := client.Outlive(ctx, c.cfg.ShutdownTimeout*9/10)
	defer kill()
	s.alive = alive

	s.committing.Lock() // until there is a member to commit with
	member, err := c.cfg.Join(ctx, s)
	s.member, s.unsure = member, err != nil
	s.committing.Unlock()
	if err != nil {
		s.lose(s.owned())
		return err
	}

	var loops sync.WaitGroup
	draining, drained := context.WithCancel(alive)
	loops.Go(func() { s.commitRegularly(draining) })
	loops.Go(func() { s.isolate(draining) })
	loops.Go(func() { s.pace(ctx) })
	loops.Go(func() { s.watch(ctx) })
	loops.Go(func() { s.poll(ctx) })

	<-ctx.Done()
	s.handOver(s.owned())
	drained()
	loops.Wait()
	member.Leave(alive)
	s.lose(s.owned()) // any that were assigned during the stop
	return context.Cause(ctx)
}

// newClient returns a client that fetches as every session must.
func (s *Session) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	// What a fetch brings beyond the window only waits in memory, and a pause
	// drops it. Under a delay, that is nearly all of it. A larger batch still
	// comes, though only one for each round trip to a broker.
	partitionBytes := int32(256 << 10)
	if s.cfg.Wait != nil {
		partitionBytes = 16 << 10
	}
	cfg := s.cfg.Client
	cfg.Defaults = []kgo.Opt{kgo.FetchMaxPartitionBytes(partitionBytes)}
	return cfg.New(append(opts,
		kgo.WithContext(s.alive),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// Without its markers, a commit could never reach the end of a log
		// that ends in a transaction.
		kgo.KeepControlRecords(),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(s.cfg.Rule.reset()),
		kgo.FetchMaxBytes(maxFetch),
		kgo.WithDecompressor(s.unpacker),
		kgo.WithHooks(s.unpacker),
		kgo.FetchMaxWait(100*time.Millisecond), // a resumed partition waits for the fetch under way
	)...)
}
