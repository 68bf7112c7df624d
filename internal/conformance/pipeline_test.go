package conformance

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/redisstore"
)

// lossy is a hook for a Redis client. Its connections break in place of every third read
// that reports a script as done, until three have broken.
type lossy struct{ replies atomic.Int64 }

const lossyReplies = 9

func (*lossy) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (*lossy) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (l *lossy) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := next(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return lossyConn{conn, l}, nil
	}
}

type lossyConn struct {
	net.Conn
	*lossy
}

func (c lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.Contains(p[:n], []byte("\r\ndone\r\n")) {
		if count := c.replies.Add(1); count <= lossyReplies && count%3 == 0 {
			return 0, io.EOF
		}
	}
	return n, err
}

func TestConcurrentRedisRecordsOutliveLostRepliesAndScripts(t *testing.T) {
	t.Parallel()
	group, ctx := rand.Text(), t.Context()
	s, faults := openRedis(t, redisURL(t), guard(group)), new(lossy)
	s.Client.AddHook(faults)
	take(t, s.Ledger, consumer.Position{Topic: "t"})
	list, want := group+":list", make(map[string]int)
	for round := range lossyReplies {
		if round%4 == 0 {
			check(t, s.Client.ScriptFlush(ctx).Err())
		}
		var records sync.WaitGroup
		for i := range 20 {
			id, refused := fmt.Sprint(round, "-", i), i%5 == 0
			if !refused {
				want[id] = 1
			}
			records.Go(func() {
				err := s.Once(ctx, attempt(id), func(_ context.Context, cmds *redisstore.Commands) error {
					if refused {
						cmds.Queue("INCRBY", group+":counter", id)
					}
					cmds.Queue("RPUSH", list, id)
					return nil
				})
				if refused != (err != nil) || refused && !strings.Contains(err.Error(), "not an integer") {
					t.Errorf("record %s gave %v", id, err)
				}
			})
		}
		records.Wait()
	}
	if n := faults.replies.Load(); n < lossyReplies {
		t.Errorf("only %d replies passed the hook", n)
	}
	checkCounts(t, s.Client.LRange(ctx, list, 0, -1).Val(), want)
}
