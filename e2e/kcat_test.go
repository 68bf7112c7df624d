package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// Kafka's numbers for the codecs.
const (
	uncompressed uint8 = iota
	gzipCodec
	snappyCodec
	lz4Codec
	zstdCodec
)

// compressible makes any batch that holds it smaller when compressed. A client
// sends a batch as it is otherwise.
var compressible = strings.Repeat("z", 500)

func TestKcatAgreesOnPartitionsAndReadsEveryCompression(t *testing.T) {
	t.Parallel()
	// With a power of two, hashes that differ in how they treat the sign could agree.
	const partitions = 7
	tests := []struct {
		name        string
		project     project.Project
		partitioner string // librdkafka's
		codec       uint8
	}{
		{"murmur2 and lz4 by default", defaultProducer, "murmur2_random", lz4Codec},
		{"murmur2 and gzip", plainProducer, "murmur2_random", gzipCodec},
		{"murmur2 and none", acksOneProducer, "murmur2_random", uncompressed},
		{"crc32 and zstd", diskProducer, "consistent_random", zstdCodec},
		{"fnv1a and snappy", redisProducer, "fnv1a_random", snappyCodec},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project, rig.Spool, rig.InputTopic(partitions))
			r.CreateTopic(r.Output, partitions)
			deposits := variedKeys(300)
			want := kcatPartitions(r, test.partitioner, deposits)

			p := r.StartProducer(nil)
			p.Send(deposits...)
			requireAllSafe(t, p, p.Finish())

			unread := map[rig.Deposit]bool{}
			for _, d := range deposits {
				unread[d] = true
			}
			for _, record := range r.KcatRead(r.Topic, len(deposits)) {
				if record.Partition != want[record.Key] {
					t.Fatalf("the key %q is on partition %d, and kcat puts it on %d", record.Key, record.Partition, want[record.Key])
				}
				delete(unread, decodeKcat(t, record))
			}
			if len(unread) > 0 {
				t.Errorf("kcat did not read back %d of %d deposits", len(unread), len(deposits))
			}

			for _, record := range r.Read(r.Topic) {
				got := record.Attrs.CompressionType()
				if got != test.codec && (got != uncompressed || strings.Contains(string(record.Key), compressible)) {
					t.Fatalf("the batch at %d:%d has codec %d, want %d", record.Partition, record.Offset, got, test.codec)
				}
			}
		})
	}
}

// variedKeys returns deposits whose keys differ, are short and long, end at
// every place in a hash's word, and have bytes with the high bit set.
func variedKeys(n int) []rig.Deposit {
	deposits := depositRange(0, n)
	endings := []string{"", "a", "é", "日", "-ü-", compressible, compressible + "é"}
	for i := range deposits {
		deposits[i].Account = fmt.Sprint(i, endings[i%len(endings)])
	}
	return deposits
}

// kcatPartitions has kcat write each deposit's key to the output topic, and returns where they went.
func kcatPartitions(r *rig.Rig, partitioner string, deposits []rig.Deposit) map[string]int32 {
	var lines strings.Builder
	for _, d := range deposits {
		lines.WriteString(d.Account + ":value\n")
	}
	r.Kcat(lines.String(), "-P", "-t", r.Output, "-K", ":", "-X", "partitioner="+partitioner)
	partitions := map[string]int32{}
	for _, record := range r.KcatRead(r.Output, len(deposits)) {
		partitions[record.Key] = record.Partition
	}
	return partitions
}

func decodeKcat(t *testing.T, record rig.KcatRecord) (d rig.Deposit) {
	t.Helper()
	name := slices.Index(record.Headers, "id")
	if err := json.Unmarshal([]byte(record.Value), &d); err != nil || name < 0 || d.Account != record.Key {
		t.Fatalf("kcat read %+v, which is not a deposit with its key and id: %v", record, err)
	}
	d.ID = record.Headers[name+1]
	return d
}
