package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
)

// Target is where to move a group: to a Start in every partition, or to an offset
// in some.
type Target struct {
	start   Start
	offsets map[int32]int64
}

// ParseTarget reads a Start, or PARTITION:OFFSET pairs separated by commas.
func ParseTarget(s string) (Target, error) {
	if start, err := ParseStart(s); err == nil {
		return Target{start: start}, nil
	}
	offsets := make(map[int32]int64)
	for pair := range strings.SplitSeq(s, ",") {
		p, o, _ := strings.Cut(strings.TrimSpace(pair), ":")
		partition, partitionErr := strconv.ParseUint(p, 10, 31)
		offset, offsetErr := strconv.ParseUint(o, 10, 63)
		if partitionErr != nil || offsetErr != nil {
			return Target{}, errors.New("want earliest, latest, a time with its zone such as 2030-01-31T09:00:00Z, or PARTITION:OFFSET pairs such as 0:42,3:1007")
		}
		if earlier, twice := offsets[int32(partition)]; twice && earlier != int64(offset) {
			return Target{}, fmt.Errorf("partition %d has two offsets: keep one", partition)
		}
		offsets[int32(partition)] = int64(offset)
	}
	return Target{offsets: offsets}, nil
}

// Rewind is a planned move of a group's position, which Apply makes.
type Rewind struct {
	cfg     Config
	topicID [16]byte
	moves   []move
	// Notes are sentences on what the move will do.
	Notes []string
}

type move struct {
	partition int32
	from, to  int64 // from is -1 for a partition that has not been read
	said      metadata
	found     resumption
}

// PlanRewind works out a move, and changes nothing. remembered is how long the
// consumer's store keeps ids, or 0 if it has no such limit.
func PlanRewind(ctx context.Context, cfg Config, to Target, remembered time.Duration) (Rewind, error) {
	cl, err := cfg.Client.New()
	if err != nil {
		return Rewind{}, err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	found, err := cfg.survey(ctx, admin, nil, false)
	if err != nil {
		return Rewind{}, fmt.Errorf("finding the group's position in %s: %w", cfg.Topic, err)
	}
	targets, err := to.resolve(ctx, admin, cfg.Topic)
	if err != nil {
		return Rewind{}, err
	}

	rewind := Rewind{cfg: cfg, topicID: found.topicID}
	for _, p := range slices.Sorted(maps.Keys(targets)) {
		r := found.partitions[p]
		said := metadata{partitions: found.original, store: cfg.Positions.Store, topicID: shortID(found.topicID), origin: min(r.origin, targets[p]), moves: r.moves + 1}
		if r.finding == neverRead {
			said.origin = targets[p]
		} else if targets[p] > r.offset || r.finding == beyondRepair {
			said.origin = -1 // an empty store must not be given what is skipped here
		}
		rewind.moves = append(rewind.moves, move{p, r.offset, targets[p], said, r})
		if r.finding == storeBehind || r.finding == beyondRepair {
			rewind.note("The store is behind the group's commit of %d in partition %d.", r.commit.Offset, p)
		}
		if r.queueRow.Serial != 0 && r.offset < targets[p] && targets[p] < r.commit.Offset {
			rewind.note("In partition %d, the skipped records include any that were set aside for a retry.", p)
		}
	}
	if err := rewind.noteExpiry(ctx, admin, remembered); err != nil {
		return Rewind{}, err
	}
	if err := CheckEmpty(ctx, cfg.Client, cfg.Group); err != nil {
		rewind.note("The move cannot be made yet: %v.", err)
	}
	return rewind, nil
}

func (t Target) resolve(ctx context.Context, admin *kadm.Client, topic string) (map[int32]int64, error) {
	list := func(s Start) (map[int32]int64, error) {
		listed, err := s.list(ctx, admin, topic)
		if err = errors.Join(err, listed.Error()); err != nil {
			return nil, fmt.Errorf("listing the offsets of %s: %w", topic, err)
		}
		offsets := make(map[int32]int64)
		listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
		return offsets, nil
	}
	if t.offsets == nil {
		return list(t.start)
	}
	first, firstErr := list(Earliest)
	end, endErr := list(Latest)
	if err := errors.Join(firstErr, endErr); err != nil {
		return nil, err
	}
	for _, p := range slices.Sorted(maps.Keys(t.offsets)) {
		if _, exists := end[p]; !exists {
			return nil, fmt.Errorf("%s has no partition %d, only 0 to %d", topic, p, len(end)-1)
		}
		if at := t.offsets[p]; at < first[p] || at > end[p] {
			return nil, fmt.Errorf("partition %d of %s has no offset %d: give one from %d to %d", p, topic, at, first[p], end[p])
		}
	}
	return t.offsets, nil
}

func (r *Rewind) noteExpiry(ctx context.Context, admin *kadm.Client, remembered time.Duration) error {
	if remembered == 0 {
		return nil
	}
	young, err := admin.ListOffsetsAfterMilli(ctx, max(0, time.Now().Add(-remembered).UnixMilli()), r.cfg.Topic)
	if err = errors.Join(err, young.Error()); err != nil {
		return fmt.Errorf("listing the offsets of %s: %w", r.cfg.Topic, err)
	}
	for _, m := range r.moves {
		if old := min(m.from, young[r.cfg.Topic][m.partition].Offset); m.to < old {
			r.note("In partition %d, the records before offset %d are older than dedupe.retention. The store may have forgotten their ids, and they would then take effect a second time.", m.partition, old)
		}
	}
	return nil
}

func (r *Rewind) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// WriteTable prints the move for a person.
func (r Rewind) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Group %s in %s:\n\nPARTITION\tFROM\tTO\tEFFECT\n", r.cfg.Group, r.cfg.Topic)
	for _, m := range r.moves {
		from, effect := strconv.FormatInt(m.from, 10), "stays"
		switch {
		case m.from < 0:
			from, effect = "-", "begins"
		case m.to < m.from:
			effect = fmt.Sprintf("reads %d again", m.from-m.to)
		case m.to > m.from:
			effect = fmt.Sprintf("skips %d", m.to-m.from)
		}
		fmt.Fprintf(&text, "%d\t%s\t%d\t%s\n", m.partition, from, m.to, effect)
	}
	text.WriteString("\n")
	for _, note := range r.Notes {
		text.WriteString(note + "\n")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}

// Apply makes the move, unless the group has members.
func (r Rewind) Apply(ctx context.Context) error {
	if err := CheckEmpty(ctx, r.cfg.Client, r.cfg.Group); err != nil {
		return err
	}
	cl, err := r.cfg.Client.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	commit := func(said func(move) metadata) error {
		var offsets kadm.Offsets
		for _, m := range r.moves {
			waiting, _, _ := cutExtent(m.found.commit.metadata) // without its list of finished records
			text := waiting.addTo(said(m).String(), commitID{}, maxMetadata)
			offsets.Add(kadm.Offset{Topic: r.cfg.Topic, Partition: m.partition, At: m.to, LeaderEpoch: -1, Metadata: text})
		}
		return kadm.NewClient(cl).CommitAllOffsets(ctx, r.cfg.Group, offsets)
	}
	// Commit to Kafka first, as only it can tell for sure that the group is empty. This
	// commit names no store, so a consumer accepts it even if the steps below fail.
	if err := commit(func(m move) metadata { return metadata{partitions: m.said.partitions} }); err != nil {
		return fmt.Errorf("committing the offsets of group %s, which must have no members: %w", r.cfg.Group, err)
	}
	if err := r.save(ctx); err != nil {
		return fmt.Errorf("the group has been moved, but not the saved copy of its position, so run this again: %w", err)
	}
	return commit(func(m move) metadata { return m.said })
}

func (r Rewind) save(ctx context.Context) error {
	keeper := r.cfg.Positions.Keeper
	if keeper == nil {
		return nil
	}
	positions := make(map[int32]Saved)
	for _, m := range r.moves {
		at := Saved{TopicID: r.topicID, Offset: m.to, Metadata: m.said.String(), Exact: true, Owner: m.found.saved.Owner, Serial: m.found.saved.Serial}
		// A store that is behind is to go on without what it has lost. So its retry queue must
		// not go back with it, or the records that were set aside since would be dropped.
		if row := m.found.queueRow; row.Serial != 0 && m.found.saved.Offset < m.found.commit.Offset && m.to >= m.found.commit.Offset {
			row.Offset = WholeLog
			if err := keeper.Take(ctx, r.cfg.Topic, queueRow(m.partition), row); err != nil {
				return err
			}
		}
		if err := keeper.Take(ctx, r.cfg.Topic, m.partition, at); err != nil {
			return err
		}
		positions[m.partition] = at
	}
	return keeper.Save(ctx, r.cfg.Topic, positions)
}

// CheckEmpty returns an error if a group has members.
func CheckEmpty(ctx context.Context, cfg client.Config, group string) error {
	cl, err := cfg.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	members, err := describeMembers(ctx, kadm.NewClient(cl), "", group)
	if err != nil {
		return fmt.Errorf("describing group %s: %w", group, client.Needing(acl.Describe, acl.Group(group), err))
	}
	if len(members) > 0 {
		return fmt.Errorf("group %s has members, such as %s: stop every instance, and wait out the session of any that crashed or is static", group, members[0].name)
	}
	return nil
}
