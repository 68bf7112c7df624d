package consumer

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Adopt gives the Keeper each commit of a group for which it has no position, as
// for one that has not run since it got a Keeper. It commits nothing, so the
// group may be running.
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
		at := Saved{TopicID: found.topicID, Offset: r.offset, Metadata: said, Exact: true}
		if takeErr := keeper.Take(ctx, cfg.Topic, p, at); takeErr != nil || cfg.Positions.Store != "" {
			err = errors.Join(err, takeErr) // a store writes the position as it is taken
		} else {
			err = errors.Join(err, keeper.Save(ctx, cfg.Topic, map[int32]Saved{p: at}))
		}
	}
	return err
}
