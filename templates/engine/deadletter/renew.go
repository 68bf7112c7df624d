package deadletter

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/templates/engine/client"
)

// RememberReplays keeps Kafka from forgetting how far replays have got, until
// ctx ends. Kafka drops the offsets of a group without members after a week, by
// default, and the next replay would then run every old letter again.
func RememberReplays(ctx context.Context, cfg client.Config, group string) {
	for running := true; running; running = client.Sleep(ctx, time.Hour) {
		if err := renew(ctx, cfg, ReplayGroup(group)); err != nil && ctx.Err() == nil {
			cfg.Log.Warn("cannot renew the position of dlq replay", "group", ReplayGroup(group), "error", err)
		}
	}
}

func renew(ctx context.Context, cfg client.Config, group string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // never write what was read long ago
	defer cancel()
	cl, err := cfg.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	commits, err := admin.FetchOffsets(ctx, group)
	if err = errors.Join(err, commits.Error()); err == nil && len(commits) > 0 {
		err = admin.CommitAllOffsets(ctx, group, commits.Offsets())
	}
	if errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.UnknownMemberID) {
		return nil // there has been no replay, or one is running
	}
	return err
}
