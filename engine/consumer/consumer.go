package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// Config configures a Consumer.
type Config struct {
	Client client.Config
	Topic  string
	Group  string
	Join   Join
	Start  Start
	// StartIsSet says that an operator chose Start for this run. A warning is then
	// logged if Start is ignored because the group has a position.
	StartIsSet bool
	Positions  Positions
	// RewindCommand is the command that messages suggest for moving the group's
	// position.
	RewindCommand string
	Rule          Rule
	Order         Order
	// Wait, if set, says how long a record must still wait before it runs.
	// The rest of its partition waits behind it.
	Wait func(*kgo.Record) time.Duration
	// Outcomes lists the further outcomes that the Step may set, so that Status reports
	// each of them even while its count is zero.
	Outcomes []Outcome
	// Batching, if it has a Step, tries many records at once.
	Batching Batching
	// ListsFinished keeps the records that finished above each commit in its metadata, so
	// that the partition's next owner passes over them. It needs CommitAfterHandling, and a
	// Step whose work is done for good once it returns.
	ListsFinished bool
	Retries       Retries
	Limiter       *Limiter // nil for no limit

	Workers int
	Window  Limit // the most that is held in memory, shared equally among the partitions
	// MaxBatchBytes is the largest size of a record batch after decompression.
	MaxBatchBytes  int
	CommitInterval time.Duration
	Backoff        time.Duration // after a first failure; it doubles
	MaxBackoff     time.Duration
	// StuckAfter is how long a record may hold back its partition's commit
	// before it is named in the log.
	StuckAfter time.Duration
	// ShutdownTimeout bounds a stop. Handlers get half of it to finish, as
	// they do when a partition is revoked.
	ShutdownTimeout time.Duration

	// Process is nil except in a test that plays several processes in one.
	Process *Process

	sawRecreation bool // this process has seen the topic deleted and created again
}

// Consumer runs a Step on every record of a topic.
type Consumer struct {
	cfg   Config
	step  Step
	log   *slog.Logger
	cores int
	name  string // tells this process from others in a commit's metadata

	ignoredStart  sync.Once
	rollbacks     atomic.Int64 // times that the store was found behind
	spareAttempts sync.Pool    // of *[]Attempt, for batches

	commitNow chan struct{} // a window needs a commit
	paceNow   chan struct{} // a partition may need pausing, resuming or a timer
	aloneNow  chan struct{} // a task must run alone

	mu         sync.Mutex
	claims     []*claim   // one for each worker, and for each task that runs alone
	work       *sync.Cond // signalled when a task is ready, or stopped is set
	progress   *sync.Cond // signalled when a window drains, or no longer holds up polling
	tracker    tracker
	counters   counters
	fastStreak fastStreak
	stopped    bool
	retries    int // since retryLog, the time of the last log line about a retry
	retryLog   time.Time
	batchLog   time.Time   // the time of the last log line about a failed batch
	batchDue   *time.Timer // wakes a worker when the gathering has waited long enough
	nextTurn   instant     // before it, the Limiter allows no try
	turnDue    *time.Timer // wakes a worker then
}

// New returns a consumer. It does nothing until Run.
func New(cfg Config, step Step) *Consumer {
	cfg.Process = cmp.Or(cfg.Process, &thisProcess)
	c := &Consumer{
		cfg: cfg, step: step, log: cfg.Client.Log, cores: runtime.GOMAXPROCS(0), tracker: newTracker(cfg), counters: newCounters(cfg.Outcomes),
		commitNow: make(chan struct{}, 1), paceNow: make(chan struct{}, 1), aloneNow: make(chan struct{}, 1),
		name: fmt.Sprintf("%08x", rand.Uint32()),
	}
	c.work = sync.NewCond(&c.mu)
	c.progress = sync.NewCond(&c.mu)
	return c
}

// ErrRejoin ends a session that no longer knows its position. The consumer
// drops what it holds, and starts again from the group's committed offsets.
var ErrRejoin = errors.New("starting again from the committed offsets")

// Run consumes until ctx ends, then stops cleanly and returns nil. It waits
// through outages; an error is one that waiting cannot cure. Call it once.
func (c *Consumer) Run(ctx context.Context) error {
	if p, given := ctx.Value(processKey{}).(*Process); given {
		c.cfg.Process = p
	}
	defer c.cfg.Process.join(c)()
	worker := c.worker
	if c.cfg.Batching.Step != nil {
		worker = c.batchWorker
	}
	for range c.cfg.Workers {
		go worker()
	}
	defer c.stopWorkers()

	for start := c.cfg.Start; ; {
		err := c.runSession(ctx, start)
		if ctx.Err() != nil {
			return nil
		}
		if !errors.Is(err, ErrRejoin) {
			return err
		}
		if errors.Is(err, errRecreated) {
			start, c.cfg.sawRecreation = Earliest, true // every record of the new topic is unread
		}
		c.log.Warn("rejoining", "error", err)
		if !client.Sleep(ctx, time.Second) {
			return nil
		}
	}
}

// stopWorkers does not wait for them: a handler that is still running now has
// been abandoned, and may never return.
func (c *Consumer) stopWorkers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.work.Broadcast()
}

func (c *Consumer) reportLoss(what string, attrs ...any) {
	c.cfg.Client.ReportLoss("data loss: "+what, append(attrs, "topic", c.cfg.Topic)...)
}

// changed wakes the goroutines that may be waiting for a change to w. The caller holds
// mu.
func (c *Consumer) changed(w *window) {
	if w.draining || w.early || !w.exceeds(c.tracker.share) {
		c.progress.Broadcast()
	}
	if w.closed {
		return
	}
	if c.tracker.needsCommit(w) {
		signal(c.commitNow)
	}
	if w.paused && !w.exceeds(c.tracker.share.over(2)) {
		w.paused = false
		signal(c.paceNow)
	}
	if w.early && !w.timed {
		signal(c.paceNow)
	}
}

// wakeWorker is called, with mu held, by whoever may have left a task ready.
func (c *Consumer) wakeWorker() {
	if c.tracker.sched.pending() > 0 || len(c.tracker.gathering.tasks) > 0 {
		c.work.Signal()
	}
}

// wakeAfter sets a timer, which it makes if need be, to call wakeWorker. The caller holds mu.
func (c *Consumer) wakeAfter(timer **time.Timer, delay time.Duration) {
	if *timer != nil {
		(*timer).Reset(delay)
		return
	}
	*timer = time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.wakeWorker()
	})
}

// await waits until done reports true or ctx ends. The caller holds mu.
func (c *Consumer) await(ctx context.Context, done func() bool) {
	defer context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.progress.Broadcast()
	})()
	for !done() && ctx.Err() == nil {
		c.progress.Wait()
	}
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// Describe returns the log attributes that name a record.
func Describe(r *kgo.Record) slog.Attr { return slog.Any("", Described{r}) }

// Described is the value of those attributes, in which a log's handler can find the record.
type Described struct{ record *kgo.Record }

// Record returns the record, of which a line must show no more than LogValue does.
func (d Described) Record() *kgo.Record { return d.record }

// LogValue implements slog.LogValuer.
func (d Described) LogValue() slog.Value {
	r := d.record
	return slog.GroupValue(slog.String("topic", r.Topic), slog.Int("partition", int(r.Partition)), slog.Int64("offset", r.Offset), slog.String("key", fmt.Sprintf("%.200s", r.Key)))
}
