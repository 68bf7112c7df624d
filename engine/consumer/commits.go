package consumer

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
)

// Commits returns the committed offsets of a group.
func Commits(ctx context.Context, cfg client.Config, group string) ([]Position, error) {
	cl, err := cfg.New()
	if err != nil {
		return nil, err
	}
	defer cl.Close()
	commits, err := kadm.NewClient(cl).FetchOffsets(ctx, group)
	if err = errors.Join(err, commits.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	var positions []Position
	commits.Each(func(c kadm.OffsetResponse) { positions = append(positions, Position{c.Topic, c.Partition, c.At}) })
	return positions, nil
}
