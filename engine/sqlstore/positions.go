package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/sqldb"
)

// Positions implements dedupe.LedgerStore.
func (s *Store) Positions(ctx context.Context, topic string) (map[int32]consumer.Saved, error) {
	ctx, cancel := s.DB.StatementContext(ctx, dedupe.StoreTimeout)
	defer cancel()
	rows, err := s.DB.Pool.QueryContext(ctx, s.DB.Bind(`
		SELECT partition_id, topic_id, next_offset, metadata, owner, write_serial FROM kgen_positions
		WHERE consumer_group = ? AND topic = ?`), s.Group, topic)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	positions := make(map[int32]consumer.Saved)
	for rows.Next() {
		var (
			partition int32
			topicID   []byte
			at        consumer.Saved
		)
		if err := rows.Scan(&partition, &topicID, &at.Offset, &at.Metadata, &at.Owner, &at.Serial); err != nil {
			return nil, err
		}
		copy(at.TopicID[:], topicID)
		positions[partition] = at
	}
	return positions, rows.Err()
}

// Replace implements dedupe.LedgerStore.
func (s *Store) Replace(ctx context.Context, topic string, partition int32, old, next consumer.Saved) (bool, error) {
	args := []any{next.TopicID[:], next.Offset, next.Metadata, next.Owner, next.Serial, s.Group, topic, partition}
	if old.Serial == 0 {
		n, err := s.exec(ctx, `
			INSERT INTO kgen_positions (topic_id, next_offset, metadata, owner, write_serial, consumer_group, topic, partition_id)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?)`+s.DB.IfAbsent("partition_id"), args...)
		return n > 0, err
	}
	n, err := s.exec(ctx, `
		UPDATE kgen_positions SET topic_id = ?, next_offset = ?, metadata = ?, owner = ?, write_serial = ?
		WHERE consumer_group = ? AND topic = ? AND partition_id = ? AND owner = ? AND write_serial = ?`, append(args, old.Owner, old.Serial)...)
	return n > 0, err
}

// Advance implements dedupe.LedgerStore, with one statement for all partitions.
func (s *Store) Advance(ctx context.Context, topic string, serial int64, moves []dedupe.Move) (bool, error) {
	var offsets, owners, known, partitions []any
	for _, m := range moves {
		offsets, partitions = append(offsets, m.Partition, m.Offset), append(partitions, m.Partition)
		owners, known = append(owners, m.Partition, m.Owner), append(known, m.Partition, m.Known)
	}
	// Each ELSE only tells Postgres the type of the values before it.
	byPartition := `CASE partition_id` + strings.Repeat(` WHEN ? THEN ?`, len(moves))
	n, err := s.exec(ctx, `
		UPDATE kgen_positions SET next_offset = `+byPartition+` ELSE next_offset END, write_serial = ?
		WHERE consumer_group = ? AND topic = ? AND partition_id IN (`+sqldb.Placeholders(len(moves))+`)
		AND owner = `+byPartition+` ELSE owner END
		AND write_serial < ? AND write_serial >= `+byPartition+` ELSE write_serial END`,
		slices.Concat(offsets, []any{serial, s.Group, topic}, partitions, owners, []any{serial}, known)...)
	return n == int64(len(moves)), err
}

// CountIDs implements dedupe.LedgerStore.
func (s *Store) CountIDs(ctx context.Context, ids []dedupe.Hash) (n int, err error) {
	ctx, cancel := s.DB.StatementContext(ctx, dedupe.StoreTimeout)
	defer cancel()
	return s.countIDs(ctx, s.DB.Pool, ids)
}

// ServedGroup implements dedupe.GroupStore.
func (s *Store) ServedGroup(ctx context.Context, service, topic string) (group string, err error) {
	ctx, cancel := s.DB.StatementContext(ctx, dedupe.StoreTimeout)
	defer cancel()
	err = s.DB.Pool.QueryRowContext(ctx, s.DB.Bind(`SELECT consumer_group FROM kgen_groups WHERE service = ? AND topic = ?`), service, topic).Scan(&group)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return group, err
}

// ServeGroup implements dedupe.GroupStore.
func (s *Store) ServeGroup(ctx context.Context, service, topic string, replace bool) error {
	_, err := s.exec(ctx, `INSERT INTO kgen_groups (consumer_group, service, topic) VALUES (?, ?, ?)`+s.DB.IfAbsent("topic"), s.Group, service, topic)
	if err == nil && replace {
		_, err = s.exec(ctx, `UPDATE kgen_groups SET consumer_group = ? WHERE service = ? AND topic = ?`, s.Group, service, topic)
	}
	return err
}

// GroupsWithoutPositions implements dedupe.GroupStore.
func (s *Store) GroupsWithoutPositions(ctx context.Context, topic string) (groups []string, err error) {
	if s.Scope != "" {
		return nil, nil // format 1 had no scopes
	}
	query, args := s.groupsQuery(topic)
	rows, err := s.DB.Pool.QueryContext(ctx, s.DB.Bind(query+` AND consumer_group NOT IN (SELECT consumer_group FROM kgen_positions)`), args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var group string
		if err := rows.Scan(&group); err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	return groups, rows.Err()
}

func (s *Store) exec(ctx context.Context, query string, args ...any) (int64, error) {
	ctx, cancel := s.DB.StatementContext(ctx, dedupe.StoreTimeout)
	defer cancel()
	return s.DB.Exec(ctx, s.DB.Pool, query, args...)
}
