package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Start is where a new group begins: "earliest", "latest" or an RFC 3339 time.
type Start string

// The Start values that are not times.
const (
	Earliest Start = "earliest"
	Latest   Start = "latest"
)

// ParseStart checks the text of a Start.
func ParseStart(s string) (Start, error) {
	if start := Start(s); start == Earliest || start == Latest {
		return start, nil
	}
	if at, err := time.Parse(time.RFC3339, s); err != nil || at.UnixMilli() < 0 {
		return "", errors.New("want earliest, latest or a time such as 2030-01-31T09:00:00Z")
	}
	return Start(s), nil
}

func (s Start) list(ctx context.Context, admin *kadm.Client, topic string) (kadm.ListedOffsets, error) {
	if s == Latest {
		return admin.ListCommittedOffsets(ctx, topic) // the last stable offset, before any open transaction
	}
	if s == Earliest {
		return admin.ListStartOffsets(ctx, topic)
	}
	at, err := time.Parse(time.RFC3339, string(s))
	if err != nil {
		return nil, err
	}
	return admin.ListOffsetsAfterMilli(ctx, at.UnixMilli(), topic)
}
