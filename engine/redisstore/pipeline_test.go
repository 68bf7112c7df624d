package redisstore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/internal/brokertest"
)

// A held is a pipeliner whose pipelines of RPUSH stop before they are sent. Each sends a
// channel to arrived, and goes on when that is closed.
type held struct {
	*pipeliner
	t       *testing.T
	arrived chan chan struct{}
	// connected makes a held pipeline one that has its connection, and cannot be recalled.
	connected bool
}

func newHeld(t *testing.T) *held {
	t.Parallel()
	client := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr()})
	t.Cleanup(func() { _ = client.Close() })
	h := &held{&pipeliner{client: client}, t, make(chan chan struct{}), false}
	client.AddHook(h)
	return h
}

func (*held) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*held) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (h *held) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() == "rpush" {
			release := make(chan struct{})
			h.arrived <- release
			<-release
			if h.connected {
				ctx = context.WithoutCancel(ctx)
			}
		}
		return next(ctx, cmds)
	}
}

// start makes a call, and returns a function that waits for its error.
func (h *held) start(ctx context.Context, args ...any) func() error {
	result := make(chan error, 1)
	go func() { result <- h.do(ctx, args...).Err() }()
	return func() error { return <-result }
}

// enqueue is start, for when every sender is held.
func (h *held) enqueue(ctx context.Context, args ...any) func() error {
	queued := func() int {
		h.mu.Lock()
		defer h.mu.Unlock()
		return len(h.queue)
	}
	before, wait := queued(), h.start(ctx, args...)
	brokertest.Eventually(h.t, "the call to be queued", func() bool { return queued() > before })
	return wait
}

// occupy holds every sender, and returns the channels that release them.
func (h *held) occupy() (releases []chan struct{}) {
	for range maxSenders {
		h.start(h.t.Context(), "rpush", "other", "")
		releases = append(releases, <-h.arrived)
	}
	h.t.Cleanup(func() {
		for _, release := range releases[1:] {
			close(release)
		}
	})
	return releases
}

func (h *held) wantList(want ...string) {
	h.t.Helper()
	if got := h.client.LRange(h.t.Context(), "list", 0, -1).Val(); !slices.Equal(got, want) {
		h.t.Errorf("the list is %.20q, want %.20q", got, want)
	}
}

// All but one of the senders hang throughout.
func TestCallsInOnePipelineEndSeparately(t *testing.T) {
	h, ctx := newHeld(t), t.Context()
	h.connected = true
	first := h.occupy()[0]
	early, cancelEarly := context.WithCancel(ctx)
	late, cancelLate := context.WithCancel(ctx)
	reused := []byte("late")
	a := h.enqueue(ctx, "rpush", "list", "a")
	neverSent := h.enqueue(early, "rpush", "list", "early")
	refused := h.enqueue(ctx, "incr", "list")
	inFlight := h.enqueue(late, "rpush", "list", reused)
	missing := h.enqueue(ctx, "get", "nothing")
	b := h.enqueue(ctx, "rpush", "list", "b")

	cancelEarly()
	if err := neverSent(); !errors.Is(err, context.Canceled) {
		t.Errorf("a call that was cancelled in the queue gave %v", err)
	}
	close(first)
	release := <-h.arrived
	cancelLate()
	if err := inFlight(); !errors.Is(err, context.Canceled) {
		t.Errorf("a call that was cancelled in flight gave %v", err)
	}
	copy(reused, "next")
	close(release)

	if err := errors.Join(a(), b()); err != nil {
		t.Error(err)
	}
	if err := refused(); !redis.HasErrorPrefix(err, "WRONGTYPE") {
		t.Errorf("the refused call gave %v", err)
	}
	if err := missing(); !errors.Is(err, redis.Nil) {
		t.Errorf("a missing key gave %v", err)
	}
	h.wantList("a", "late", "b")
}

type unencodable struct{}

var errEncoding = errors.New("it has no encoding")

func (unencodable) MarshalBinary() ([]byte, error) { return nil, errEncoding }

func TestCallsThatCouldHarmOthersGoAlone(t *testing.T) {
	h, ctx := newHeld(t), t.Context()
	defer close(h.occupy()[0])
	large := strings.Repeat("x", maxSharedBytes)
	if err := errors.Join(h.do(ctx, "rpush", "list", large).Err(), h.do(ctx, "rpush", "list", []byte(large)).Err()); err != nil {
		t.Error(err)
	}
	if err := h.do(ctx, "rpush", "list", unencodable{}).Err(); !errors.Is(err, errEncoding) {
		t.Errorf("got %v, want the argument's own error", err)
	}
	h.wantList(large, large)
}

func TestEveryCallGetsItsOwnReplyAndSendersEnd(t *testing.T) {
	h := newHeld(t)
	echo := redis.NewScript(`return ARGV[1]`)
	var calls sync.WaitGroup
	for i := range 3 * maxPipelined {
		calls.Go(func() {
			if got, err := h.run(t.Context(), echo, nil, i).Int(); err != nil || got != i {
				t.Errorf("call %d got %d, %v", i, got, err)
			}
		})
	}
	calls.Wait()
	brokertest.Eventually(t, "the senders to end", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.senders == 0
	})
}

func TestCallThatIsAbandonedBeforeItsPipelineHasAConnectionIsNotSent(t *testing.T) {
	h := newHeld(t)
	ctx, cancel := context.WithCancel(t.Context())
	wait := h.start(ctx, "rpush", "list", "late")
	release := <-h.arrived
	cancel()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Fatalf("the call ended with %v", err)
	}
	close(release)
	brokertest.Eventually(t, "the sender to end", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.senders == 0
	})
	if list, err := h.client.LRange(t.Context(), "list", 0, -1).Result(); err != nil || len(list) > 0 {
		t.Errorf("the list has %q, with the error %v", list, err)
	}
}
