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

// Member is a session's connection to Kafka: a member of a consumer group, or a reader
// of fixed partitions.
type Member interface {
	// Client is the client to poll.
	Client() *kgo.Client
	// Commit returns nil only if all of the checkpoint is stored. After any
	// error but ErrRejoin or ErrFatal, it is safe to commit the same again.
	Commit(context.Context, Checkpoint) error
	// Leave gives up the partitions and closes the client.
	Leave(context.Context)
}

// Session is the lifetime of one Kafka client, from joining to leaving. After
// ErrRejoin the Consumer starts a new one.
type Session struct {
	*Consumer
	start    Start
	member   Member
	unpacker *unpacker
	// alive ends only when the shutdown timeout has nearly run out after a request to
	// stop. The client runs under it, because with a cancelled context it could neither
	// commit nor leave its group.
	alive context.Context
	end   context.CancelCauseFunc

	// committing is held from choosing a commit's offsets until the broker answers, and
	// while giving up a partition. Brokers accept a member's commit for a partition
	// that it no longer owns, so only this lock prevents such a commit.
	committing client.Mutex
	unsure     bool // a commit's outcome is unknown: make no other
	// metadataLimit is the most that a commit's metadata may take. The same lock guards it.
	metadataLimit int
	strays        strays
	// savingFirstEnd is taken before committing, so that a commit waits behind one such save at most.
	savingFirstEnd client.Mutex

	postponed []TopicPartition // assigned without a leader, and not read; mu guards it

	topicID    [16]byte  // the first that the session has seen; mu guards it
	recreation sync.Once // reports that it has seen another

	shareBytes  atomic.Int64 // a copy of tracker.share.Bytes, to read without mu
	commitAgain atomic.Bool  // a refused output was replaced, so commit again now

	pausing sync.Mutex
	paused  []TopicPartition // as the client was last told
}

func (c *Consumer) runSession(ctx context.Context, start Start) error {
	unpacker, err := newUnpacker(max(c.cfg.Window.Bytes/2, 1<<20), c.cfg.MaxBatchBytes)
	if err != nil {
		return err
	}
	s := &Session{Consumer: c, start: start, unpacker: unpacker, metadataLimit: maxMetadata}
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
	s.committing.Lock()
	s.unsure = true // an abandoned try must not commit for the next session
	s.committing.Unlock()
	member.Leave(alive)
	s.lose(s.owned()) // any that were assigned during the stop
	return context.Cause(ctx)
}

// newClient returns a client that fetches as every session must.
func (s *Session) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	// Fetch little of each partition: what the window has no room for only waits in
	// memory, and a pause discards it. With a delay, that is nearly all of a fetch. A
	// larger batch still arrives, though only one for each round trip to a broker.
	partitionBytes := int32(256 << 10)
	if s.cfg.Wait != nil {
		partitionBytes = 16 << 10
	}
	cfg := s.cfg.Client
	cfg.Defaults = []kgo.Opt{kgo.FetchMaxPartitionBytes(partitionBytes)}
	return cfg.New(append(opts,
		kgo.WithContext(s.alive),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// Without the transaction markers, a commit could never reach the end of a log
		// that ends in one.
		kgo.KeepControlRecords(),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(s.cfg.Rule.reset()),
		kgo.FetchMaxBytes(maxFetch),
		kgo.WithDecompressor(s.unpacker),
		kgo.WithHooks(s.unpacker),
		kgo.FetchMaxWait(100*time.Millisecond), // a resumed partition waits for the fetch under way
	)...)
}
