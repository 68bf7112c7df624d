package consumer

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Adopt copies a group's committed offsets to the Keeper, for each partition that the
// Keeper has no position for. That is the case if the group has not run since it got a
// Keeper. Adopt commits nothing, so the group may be running.
func Adopt(ctx context.Context, cfg Config) error {
	cl, err := cfg.Client.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	admin, keeper := kadm.NewClient(cl), cfg.Positions.Keeper
	found, err := cfg.survey(ctx, admin, nil, false)
	if err != nil {
		return err
	}
	saved, err := keeper.Load(ctx, cfg.Topic)
	if err != nil {
		return err
	}
	for p, r := range found.partitions {
		if _, isSaved := saved[p]; isSaved || r.finding != committed && r.finding != adopted {
			continue
		}
		_, said := cutCrashes(r.commit.metadata)
		_, _, said = cutExtent(said)
		at := Saved{TopicID: found.topicID, Offset: r.offset, Metadata: said, Exact: true}
		if takeErr := keeper.Take(ctx, cfg.Topic, p, at); takeErr != nil || cfg.Positions.Store != "" {
			err = errors.Join(err, takeErr) // a store's Take has already written the position
		} else {
			err = errors.Join(err, keeper.Save(ctx, cfg.Topic, map[int32]Saved{p: at}))
		}
	}
	return err
}
