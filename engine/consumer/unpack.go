package consumer

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// recordOverhead is about what the client allocates for a record beside its bytes.
	recordOverhead = 250
	// firstFetch is the size of a fetch until it is known how the records unpack.
	firstFetch, maxFetch = 64 << 10, 8 << 20
	// unpackTime is longer than the client takes to get from one batch of a fetch to
	// the next. What was unpacked within that time may not be in the client's buffer
	// yet.
	unpackTime = 250 * time.Millisecond
)

// errNoRoom makes the client fetch a batch again later.
var errNoRoom = errors.New("no room to unpack a batch yet")

// An unpacker is the client's decompressor. It bounds the memory of records that the
// client has fetched and the session has not polled yet. The client's own limits count
// compressed bytes, and a fetch can unpack to a thousand times as many.
//
// It sizes each fetch by the compression ratio of the last one. When that guess is
// wrong, it refuses further batches until it is within its budget again.
type unpacker struct {
	inner  kgo.Decompressor
	budget int
	// These are set as the client is made.
	client         *kgo.Client
	partitionBytes int32
	// largest is the size of the largest buffer that a recently fetched record keeps in
	// memory.
	largest atomic.Int64

	unpacking sync.Mutex // one batch at a time, so that only one can overshoot

	mu      sync.Mutex
	fetches map[int32]unpacked // the latest from each broker
	unseen  unpacked           // batches that are decompressed, but not yet seen by OnFetchBatchRead
}

type unpacked struct {
	packed, memory, largest int
	at                      time.Time
}

func newUnpacker(budget, maxBatch int) (*unpacker, error) {
	// Only a client makes a decompressor with a limit. This one never connects.
	cl, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxBatch))
	if err != nil {
		return nil, err
	}
	defer cl.Close()
	return &unpacker{inner: cl.OptValue(kgo.WithDecompressor).(kgo.Decompressor), budget: budget, fetches: make(map[int32]unpacked)}, nil
}

// Decompress implements kgo.Decompressor.
func (u *unpacker) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	u.unpacking.Lock()
	defer u.unpacking.Unlock()
	if u.spent() >= u.budget {
		return nil, errNoRoom
	}
	out, err := u.inner.Decompress(src, codec)
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.unseen.at) > unpackTime {
		u.unseen.memory = 0 // the client never reported those, so they were corrupt
	}
	u.unseen.memory, u.unseen.at = u.unseen.memory+len(out), time.Now()
	return out, err
}

func (u *unpacker) spent() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	recent, older := 0, 0
	if time.Since(u.unseen.at) < unpackTime {
		recent = u.unseen.memory
	}
	for _, f := range u.fetches {
		if time.Since(f.at) < unpackTime {
			recent += f.memory
		} else {
			older += f.memory
		}
	}
	// The client may have discarded an older fetch, so count at most what it has
	// buffered.
	return recent + min(older, int(u.client.BufferedFetchBytes()+recordOverhead*u.client.BufferedFetchRecords()))
}

// OnNewClient implements kgo.HookNewClient.
func (u *unpacker) OnNewClient(cl *kgo.Client) {
	u.client, u.partitionBytes = cl, cl.OptValue(kgo.FetchMaxPartitionBytes).(int32)
	cl.UpdateFetchMaxBytes(firstFetch, u.partitionBytes)
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (u *unpacker) OnFetchBatchRead(broker kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords == 0 {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	f := u.fetches[broker.NodeID]
	f.packed += batch.CompressedBytes
	f.memory += batch.UncompressedBytes + recordOverhead*batch.NumRecords
	f.largest, f.at = max(f.largest, batch.UncompressedBytes+recordOverhead*batch.NumRecords), time.Now()
	if batch.CompressionType == 0 {
		f.largest = f.memory // uncompressed records point into the whole response
	} else {
		u.unseen.memory = max(0, u.unseen.memory-batch.UncompressedBytes)
	}
	u.fetches[broker.NodeID] = f
	u.largest.Store(max(u.largest.Load(), int64(f.largest)))
}

// OnBrokerWrite implements kgo.HookBrokerWrite. The client fetches from a broker
// again only once its last fetch has been polled or dropped.
func (u *unpacker) OnBrokerWrite(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key != kmsg.Fetch.Int16() {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	last := u.fetches[broker.NodeID]
	u.fetches[broker.NodeID] = unpacked{}
	if last.memory == 0 {
		return
	}
	largest := last.largest
	for _, f := range u.fetches {
		largest = max(largest, f.largest)
	}
	u.largest.Store(int64(largest))

	// Aim well below the budget, as the garbage collector scans each waiting record in every cycle.
	share := float64(u.budget) * 3 / 8 / float64(len(u.fetches))
	size := min(max(share*float64(last.packed)/float64(last.memory), 1), maxFetch)
	u.client.UpdateFetchMaxBytes(int32(size), u.partitionBytes)
}
