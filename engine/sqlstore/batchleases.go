package sqlstore

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/kgen/kgen/engine/dedupe"
)

// ClaimAll implements dedupe.BatchLeases.
func (s Leases) ClaimAll(ctx context.Context, c dedupe.Claims) (refused []dedupe.Hash, err error) {
	inserted, err := s.insertAll(ctx, s.DB.Pool, c.Items, &c, s.DB.IfAbsent("id_hash"))
	if err != nil || inserted == len(c.Items) {
		return nil, err
	}
	expired, err := s.changeAll(ctx, c, `DELETE FROM kgen_leases WHERE lease_owner <> ? AND lease_until <= `+s.DB.Now, c.Owner)
	if err == nil && expired > 0 {
		_, err = s.insertAll(ctx, s.DB.Pool, c.Items, &c, s.DB.IfAbsent("id_hash"))
	}
	if err != nil {
		return nil, err
	}

	others := make(map[dedupe.Hash]bool)
	for _, item := range c.Items {
		others[item.ID] = true
	}
	for some := range chunks(dedupe.IDsOf(c.Items)) {
		var id sql.RawBytes
		query, args := s.selectIDs(some, `id_hash`, `lease_owner = ?`)
		if err := s.eachRow(ctx, s.DB.Pool, query, append(args, c.Owner), []any{&id}, func() { delete(others, dedupe.Hash(id)) }); err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Keys(others)), nil
}

// RenewAll implements dedupe.BatchLeases.
func (s Leases) RenewAll(ctx context.Context, c dedupe.Claims) (bool, error) {
	// As in Renew, handled_at changes so that MySQL counts the row.
	renewed, err := s.changeAll(ctx, c, `UPDATE kgen_leases SET lease_until = `+s.DB.Now+` + ?, handled_at = handled_at + 1 WHERE lease_owner = ?`,
		c.Length.Milliseconds(), c.Owner)
	return renewed == len(c.Items), err
}

// ReleaseAll implements dedupe.BatchLeases.
func (s Leases) ReleaseAll(ctx context.Context, c dedupe.Claims) error {
	_, err := s.changeAll(ctx, c, `DELETE FROM kgen_leases WHERE lease_owner = ?`, c.Owner)
	return err
}

// MarkAll implements dedupe.BatchLeases.
func (s Leases) MarkAll(ctx context.Context, c dedupe.Claims) error {
	marked, err := s.changeAll(ctx, c, `UPDATE kgen_leases SET lease_owner = NULL, handled_at = `+s.DB.Now+` WHERE lease_owner = ?`, c.Owner)
	if err != nil || marked == len(c.Items) {
		return err
	}
	// Some leases ran out, or an earlier call has marked them.
	done, err := s.FindAll(ctx, dedupe.IDsOf(c.Items))
	for _, item := range c.Items {
		if _, isDone := done[item.ID]; err == nil && !isDone {
			err = s.Mark(ctx, c.One(item))
		}
	}
	return err
}

// changeAll runs a statement that ends with a condition on the rows of the claims' ids, and
// returns how many it changed.
func (s Leases) changeAll(ctx context.Context, c dedupe.Claims, statement string, args ...any) (changed int, err error) {
	for some := range chunks(dedupe.IDsOf(c.Items)) {
		hasID, ids := s.hasID(some)
		n, err := s.DB.Exec(ctx, s.DB.Pool, statement+` AND `+hasID, slices.Concat(args, ids)...)
		if err != nil {
			return 0, err
		}
		changed += int(n)
	}
	return changed, nil
}
