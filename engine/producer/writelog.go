package producer

import (
	"bytes"
	"hash/maphash"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A writeLog notes which batches of a round may have reached a broker. That is
// what tells a Failed send from an Unknown one.
//
// It learns of them as the client's compressor, because Compress is the only call
// that the client makes before it writes a batch. HookBrokerWrite comes after the
// write, when the batch's records may have timed out already, and it does not say
// which batches a request held.
type writeLog struct {
	codec kgo.Compressor // nil for no compression

	mu      sync.Mutex
	batches map[uint64]bool // by their hashes
	resent  bool
}

var batchSeed = maphash.MakeSeed()

// Compress implements kgo.Compressor.
func (l *writeLog) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	hash := maphash.Bytes(batchSeed, src)
	l.mu.Lock()
	l.resent = l.resent || l.batches[hash]
	l.batches[hash] = true
	l.mu.Unlock()
	if l.codec == nil {
		return src, kgo.CodecNone
	}
	return l.codec.Compress(dst, src, flags...)
}

// endRound reports whether any batch went into a request since the last call, and
// whether any did so twice.
func (l *writeLog) endRound() (wrote, resent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wrote, resent = len(l.batches) > 0, l.resent
	clear(l.batches)
	l.resent = false
	return wrote, resent
}
