// Command peer is what a team might write in Go instead of using kgen. Its
// argument names the peer, which works until it is killed.
//
// Every consumer reads committed, decodes each record, and commits what
// it has handled once a second. Every producer is idempotent, waits for all
// replicas, compresses its batches with lz4 and gives each record an id.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/google/uuid"

	"github.com/kgen/kgen/e2e/bench/work"
)

const commitInterval = time.Second

var peers = map[string]func(context.Context, *work.Meter){
	"franz-consume":     franzConsume,
	"franz-transact":    franzTransact,
	"franz-produce":     franzProduce,
	"franz-latency":     franzLatency,
	"sarama-consume":    saramaConsume,
	"sarama-produce":    saramaProduce,
	"watermill":         watermillConsume,
	"watermill-forward": watermillForward,
	"postgres-bulk":     postgresBulk,
	"postgres-insert":   postgresInsert,
	"redis-script":      redisScript,
	"pool":              pool,
	"postgres-singly":   postgresSingly,
}

func main() {
	if len(os.Args) != 2 || peers[os.Args[1]] == nil {
		work.Must(fmt.Errorf("%q does not name a peer", os.Args[1:]))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	go peers[os.Args[1]](ctx, work.FromEnv())
	<-ctx.Done()
}

func encode(d work.Deposit) []byte {
	value, err := json.Marshal(d)
	work.Must(err)
	return value
}

func newID() []byte { return []byte(uuid.Must(uuid.NewV7()).String()) }
