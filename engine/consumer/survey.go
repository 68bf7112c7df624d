package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// surveyTimeout bounds what a survey asks of Kafka.
const surveyTimeout = 3 * time.Second

// A survey is a group's position in each partition of a topic, worked out from its
// commits, the Keeper and the log's start offsets.
type survey struct {
	topicID    [16]byte
	partitions map[int32]resumption
	leaderless map[int32]bool
	// original is how many partitions the topic had when the group began, or 0
	// if another program made the commits.
	original int32
	since    int64 // as in metadata
}

// survey gathers the evidence for the partitions of the given commits. If commits is
// nil, it fetches them and covers every partition. It fails if it cannot list the
// start offset of a partition that has a leader, unless lenient is set.
func (cfg Config) survey(ctx context.Context, admin *kadm.Client, commits map[int32]groupCommit, lenient bool) (survey, error) {
	asking, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	topics, err := admin.ListTopics(asking, cfg.Topic)
	if err = errors.Join(err, topics.Error()); err != nil {
		return survey{}, err
	}
	topic := topics[cfg.Topic]
	all, err := cfg.commits(asking, admin, int32(len(topic.Partitions)))
	if err != nil {
		return survey{}, err
	}
	if commits == nil {
		commits = all
	}
	for p, commit := range commits {
		// Another instance has owned the partition since, as after a long pause of this
		// process. Taking it would move the store's position back.
		if cfg.Positions.Store != "" && all[p].Offset > max(0, commit.Offset) {
			return survey{}, fmt.Errorf("partition %d has been committed since it was assigned: %w", p, ErrRejoin)
		}
	}
	logStarts, listErr := admin.ListStartOffsets(asking, cfg.Topic)
	leaderless := make(map[int32]bool)
	for p := range commits {
		detail, exists := topic.Partitions[p]
		leaderless[p] = exists && detail.Leader < 0
		if start, found := logStarts.Lookup(cfg.Topic, p); (!found || start.Err != nil) && !leaderless[p] && !lenient {
			return survey{}, errors.Join(fmt.Errorf("no offset was listed for partition %d", p), start.Err, listErr)
		}
	}
	saved, err := cfg.load(ctx, commits, all)
	if err != nil {
		return survey{}, err
	}

	s := survey{topicID: topic.ID, leaderless: leaderless, partitions: make(map[int32]resumption, len(commits))}
	isNew := !slices.ContainsFunc(slices.Collect(maps.Values(all)), groupCommit.exists)
	for _, commit := range all {
		said := parseMetadata(commit.metadata)
		s.original, s.since = max(s.original, said.partitions), max(s.since, said.since)
	}
	for _, at := range saved {
		if at.TopicID == s.topicID {
			isNew, s.original = false, max(s.original, parseMetadata(at.Metadata).partitions)
		}
	}
	if isNew && len(saved) == 0 { // in a re-created topic, every partition counts as added later
		s.original = int32(len(topic.Partitions))
		if slices.ContainsFunc(topic.Partitions.Sorted(), func(p kadm.PartitionDetail) bool { return p.Leader < 0 }) {
			s.since = time.Now().UnixMilli()
		}
	}
	for p, commit := range commits {
		e := evidence{commit: commit, topicID: s.topicID, logStart: -1, sawRecreation: cfg.sawRecreation}
		e.saved, e.isSaved = saved[p]
		if !cfg.Positions.NeverQueued {
			e.queueRow = saved[queueRow(p)]
		}
		if start, found := logStarts.Lookup(cfg.Topic, p); found && start.Err == nil {
			e.logStart = start.Offset
		}
		s.partitions[p] = cfg.Positions.resume(e)
	}
	return s, cfg.checkCompaction(ctx, admin, s.partitions)
}

func (c groupCommit) exists() bool { return c.Offset >= 0 }

// commits returns an entry for each of the topic's partitions.
func (cfg Config) commits(ctx context.Context, admin *kadm.Client, partitions int32) (map[int32]groupCommit, error) {
	fetched, err := admin.FetchOffsets(ctx, cfg.Group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetching the offsets of group %s: %w", cfg.Group, err)
	}
	commits := make(map[int32]groupCommit, partitions)
	for p := range partitions {
		commits[p] = noCommit
	}
	for p, commit := range fetched[cfg.Topic] {
		if commit.Err != nil {
			return nil, fmt.Errorf("fetching the offset of partition %d: %w", p, commit.Err)
		}
		commits[p] = groupCommit{kgo.EpochOffset{Epoch: commit.LeaderEpoch, Offset: commit.At}, commit.Metadata}
	}
	return commits, nil
}

// load returns the Keeper's positions. Without a store, it asks for them only if a
// wanted partition has no commit, or may have one of an earlier topic.
func (cfg Config) load(ctx context.Context, wanted, all map[int32]groupCommit) (map[int32]Saved, error) {
	lacking := slices.ContainsFunc(slices.Collect(maps.Values(wanted)), func(c groupCommit) bool { return !c.exists() })
	if cfg.Positions.Keeper == nil || cfg.Positions.Store == "" && !lacking && !cfg.sawRecreation {
		return nil, nil
	}
	saved, err := cfg.Positions.Keeper.Load(ctx, cfg.Topic)
	if errors.Is(err, ErrDenied) && slices.ContainsFunc(slices.Collect(maps.Values(all)), groupCommit.exists) {
		return nil, nil // Kafka has not forgotten the group, so these partitions are new to it
	}
	return saved, err
}

// checkCompaction rules out reading again from a compacted topic, which may have
// dropped any record.
func (cfg Config) checkCompaction(ctx context.Context, admin *kadm.Client, partitions map[int32]resumption) error {
	behind := func(r resumption) bool { return r.finding == storeBehind }
	if cfg.Positions.Recovery != ReadAgain || !slices.ContainsFunc(slices.Collect(maps.Values(partitions)), behind) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	described, err := admin.DescribeTopicConfigs(ctx, cfg.Topic)
	_, denied := errors.AsType[*kadm.AuthError](err)
	if err == nil && len(described) > 0 {
		err = described[0].Err
	}
	if err != nil && !denied {
		return err
	}
	compacts := func(c kadm.Config) bool {
		return c.Key == "cleanup.policy" && strings.Contains(c.MaybeValue(), "compact")
	}
	for p, r := range partitions {
		if behind(r) && (denied || len(described) > 0 && slices.ContainsFunc(described[0].Configs, compacts)) {
			r.finding = beyondRepair
			r.why = fmt.Sprintf("the store is at offset %d and the group at %d, and compaction may have removed records between them", r.offset, r.commit.Offset)
			if denied {
				r.why += ": to let the service rule that out, grant it DescribeConfigs on the topic"
			}
			partitions[p] = r
		}
	}
	return nil
}

// refusal returns why a consumer must not start from the survey, or nil.
func (cfg Config) refusal(s survey) error {
	var problems []error
	for _, p := range slices.Sorted(maps.Keys(s.partitions)) {
		switch r := s.partitions[p]; r.finding {
		case unknownAfter:
			problems = append(problems, fmt.Errorf("partition %d of %s: %s", p, cfg.Topic, r.why))
		case beyondRepair:
			problems = append(problems, fmt.Errorf("data loss: partition %d of %s: %w: %s", p, cfg.Topic, ErrBehind, r.why))
		}
	}
	if problems == nil {
		return nil
	}
	return fmt.Errorf("%w\nsay where to go on with `%s`", errors.Join(problems...), cfg.RewindCommand)
}

// Standing is where a consumer would resume if it started now.
type Standing struct {
	// Offsets has -1 for a partition that the consumer has never read.
	Offsets map[int32]int64
	// Behind is set if its store lacks what the group has committed.
	Behind bool
	// Refusal, if not nil, says why it would not start.
	Refusal error
}

// Locate finds a consumer's Standing, and changes nothing.
func Locate(ctx context.Context, admin *kadm.Client, cfg Config) (Standing, error) {
	s, err := cfg.survey(ctx, admin, nil, false)
	if err != nil {
		return Standing{}, err
	}
	standing := Standing{Offsets: make(map[int32]int64), Refusal: cfg.refusal(s)}
	for p, r := range s.partitions {
		standing.Offsets[p] = r.offset
		standing.Behind = standing.Behind || r.finding == storeBehind || r.finding == beyondRepair
	}
	return standing, nil
}
