package audit

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// KeepsUp needs a group to read records well before retention deletes them.
type KeepsUp struct {
	Topic, Group string
	// Wait is how long a record is meant to stay unread.
	Wait time.Duration
}

func (n KeepsUp) gather(g *gathering) {
	var unread Unread
	unread.Err = g.ask(func(ctx context.Context) error {
		retention, err := g.topic(n.Topic).Configs.retention()
		if err != nil {
			return err
		}
		if n.Group == "" {
			return errors.New("no group was named")
		}
		commits, err := g.admin.FetchOffsets(ctx, n.Group)
		if err = cmp.Or(err, commits.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		if len(commits[n.Topic]) == 0 {
			return nil
		}
		starts, err := g.admin.ListStartOffsets(ctx, n.Topic)
		young := starts
		if err == nil && retention != forever {
			halfway := time.Now().Add(-n.Wait/2 - retention/2)
			young, err = g.admin.ListOffsetsAfterMilli(ctx, max(0, halfway.UnixMilli()), n.Topic)
		}
		for p, commit := range commits[n.Topic] {
			if start := starts[n.Topic][p].Offset; commit.At >= 0 {
				unread.Deleted += max(0, start-commit.At)
				unread.Ageing += max(0, young[n.Topic][p].Offset-max(start, commit.At))
			}
		}
		return cmp.Or(err, starts.Error(), young.Error())
	})
	g.Unread[n.Topic] = unread
}

func (n KeepsUp) judge(f Facts) []Finding { return []Finding{n.lag(f)} }

func (n KeepsUp) lag(f Facts) Finding {
	c, unread := check{"retention-lag", n.Topic}, f.Unread[n.Topic]
	retention, err := f.Topics[n.Topic].Configs.retention()
	if err = cmp.Or(err, unread.Err); err != nil {
		return c.unknown("the lag", err)
	}
	fix := f.set(n.Topic, "retention.bytes", -1)
	if retention != forever {
		fix = f.set(n.Topic, "retention.ms", 2*retention.Milliseconds())
	}
	switch {
	case unread.Deleted > 0:
		return c.found(Unsafe, "%d records were deleted before group %s committed them", unread.Deleted, n.Group).
			withRisk("Any of them that it had not handled are lost, unless their producer sends them again.", fix)
	case unread.Ageing > 0:
		return c.found(Warning, "group %s has %d records to read that are over half way through the retention of %s", n.Group, unread.Ageing, formatDuration(retention)).
			withRisk("They are deleted unread unless the group catches up.", fix)
	}
	return c.ok("no commit of group %s is near the end of the retention", n.Group)
}
