package deadletter

import (
	"errors"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Position names a record. A service that reads one topic may leave Topic empty.
type Position struct {
	Topic     string
	Partition int32
	Offset    int64
}

// Positions is a set of records.
type Positions map[Position]bool

// Has reports whether r is in the set.
func (p Positions) Has(r *kgo.Record) bool {
	return len(p) > 0 && (p[Position{"", r.Partition, r.Offset}] || p[Position{r.Topic, r.Partition, r.Offset}])
}

// ParsePositions reads a list of PARTITION:OFFSET or TOPIC:PARTITION:OFFSET, separated
// by commas.
func ParsePositions(s string) (Positions, error) {
	positions := make(Positions)
	for item := range strings.SplitSeq(s, ",") {
		var topic string
		if item = strings.TrimSpace(item); strings.Count(item, ":") == 2 {
			topic, item, _ = strings.Cut(item, ":")
		}
		p, o, _ := strings.Cut(item, ":")
		partition, partitionErr := strconv.ParseUint(p, 10, 31)
		offset, offsetErr := strconv.ParseUint(o, 10, 63)
		if partitionErr != nil || offsetErr != nil {
			return nil, errors.New("want PARTITION:OFFSET pairs separated by commas, such as 0:42,3:1007 or, with the topic, orders:0:42")
		}
		positions[Position{topic, int32(partition), int64(offset)}] = true
	}
	return positions, nil
}
