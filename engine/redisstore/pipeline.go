package redisstore

import (
	"context"
	"encoding"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxSenders is how many pipelines may be in flight. Redis then has work while a reply
	// is being read, and a connection that hangs does not stop the queue.
	maxSenders = 8
	// maxPipelined is the most calls in one pipeline. Redis reads about 16 KiB from each
	// connection between two syncs of its log, so longer ones gain nothing.
	maxPipelined = 32
	// maxSharedBytes is the size above which a call goes alone, so as not to delay others.
	maxSharedBytes = 8 << 10
)

// A pipeliner sends the calls of concurrent records to Redis together, which saves system
// calls at both ends, and lets Redis sync its log once for all of them. They stay separate
// commands, each with its own reply. The client's AutoPipeline would do the same, but it
// ignores a call's context, and sends a failed pipeline again as a whole.
//
// A pipeline is tried once. A call that fails in it is made again alone, so that loading
// a script, retrying and reconnecting are left to the client, under the caller's context.
// Every call must therefore be safe to repeat, as the client's own retries require too.
type pipeliner struct {
	client *redis.Client

	mu      sync.Mutex
	queue   []*call
	senders int
}

// A call is a command in the queue or in flight. It belongs to the sender until done is
// closed.
type call struct {
	*redis.Cmd
	abandoned <-chan struct{}
	done      chan struct{}
	recall    context.CancelFunc // stops its pipeline from being sent; set under the lock
}

// NoRetry keeps the client from sending a pipeline again, with calls that have been
// answered or abandoned.
func (*call) NoRetry() bool { return true }

// do is the client's Do.
func (p *pipeliner) do(ctx context.Context, args ...any) *redis.Cmd {
	if cmd := p.try(ctx, slices.Clone(args)); cmd != nil {
		return cmd
	}
	return p.client.Do(ctx, args...)
}

// run is the script's Run.
func (p *pipeliner) run(ctx context.Context, script *redis.Script, keys []string, args ...any) *redis.Cmd {
	all := append(make([]any, 0, 3+len(keys)+len(args)), "evalsha", script.Hash(), len(keys))
	for _, key := range keys {
		all = append(all, key)
	}
	if cmd := p.try(ctx, append(all, args...)); cmd != nil {
		return cmd
	}
	return script.Run(ctx, p.client, keys, args...)
}

// try sends a command in a pipeline, and takes args over. It returns nil if the caller must
// send the command itself. If ctx ends first, a command that was written may still run.
func (p *pipeliner) try(ctx context.Context, args []any) *redis.Cmd {
	if !detach(args) {
		return nil
	}
	c := &call{Cmd: redis.NewCmd(ctx, args...), abandoned: ctx.Done(), done: make(chan struct{})}
	p.mu.Lock()
	p.queue = append(p.queue, c)
	if p.senders < maxSenders {
		p.senders++
		go p.send()
	}
	p.mu.Unlock()

	select {
	case <-ctx.Done():
		// Its pipeline may be waiting for a connection, as in a failover. The call must not
		// be sent after that, when the partition may have been rewound.
		p.mu.Lock()
		defer p.mu.Unlock()
		if c.recall != nil {
			c.recall()
		}
		return redis.NewCmdResult(nil, ctx.Err())
	case <-c.done:
	}
	if err := c.Err(); err != nil && !errors.Is(err, redis.Nil) {
		return nil
	}
	return c.Cmd
}

// send runs pipelines until the queue is empty. Once one has its connection, only the
// client's timeouts end it.
func (p *pipeliner) send() {
	pipeline := p.client.Pipeline()
	for {
		runtime.Gosched() // let the records that are ready to run join this pipeline
		ctx, recall := context.WithCancel(context.Background())
		calls := p.take(recall)
		if len(calls) == 0 {
			recall()
			return
		}
		for _, c := range calls {
			_ = pipeline.Process(ctx, c) // this only queues it
		}
		_, _ = pipeline.Exec(ctx) // each call gets its own error
		recall()
		for _, c := range calls {
			close(c.done)
		}
	}
}

// take returns the oldest calls that are still wanted. If there are none, the sender must end.
func (p *pipeliner) take(recall context.CancelFunc) []*call {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := make([]*call, 0, min(len(p.queue), maxPipelined))
	for len(p.queue) > 0 && len(calls) < maxPipelined {
		select {
		case <-p.queue[0].abandoned:
		default:
			p.queue[0].recall = recall
			calls = append(calls, p.queue[0])
		}
		p.queue[0], p.queue = nil, p.queue[1:]
	}
	if len(calls) == 0 {
		p.senders--
	}
	return calls
}

// detach copies the bytes among args, as a sender may read them after the caller has given
// up. It reports false if the call must go alone: it is large, or encoding it would run
// the team's code, which might fail, block or panic.
func detach(args []any) bool {
	size := 0
	for i, arg := range args {
		size += 16 // about what a number takes, or the framing of a string
		switch arg := arg.(type) {
		case string:
			size += len(arg)
		case []byte:
			if size += len(arg); size <= maxSharedBytes {
				args[i] = string(arg)
			}
		case time.Time:
		case encoding.BinaryMarshaler:
			return false
		}
	}
	return size <= maxSharedBytes
}
