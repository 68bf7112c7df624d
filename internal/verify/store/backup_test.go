package store

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/internal/verify/probe"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRestoreCoversTablesThatVerifyDoesNotKnow(t *testing.T) {
	ctx := t.Context()
	s := must(SQLite(ctx, t.TempDir()))
	defer func() { _ = s.Remove(ctx) }()
	run := func(statements ...string) {
		for _, statement := range statements {
			must(s.db.Pool.ExecContext(ctx, statement))
		}
	}
	run("CREATE TABLE kgen_new (seq integer PRIMARY KEY AUTOINCREMENT, data blob)",
		"INSERT INTO kgen_new (data) VALUES (x'00ff'), (x''), (NULL)", probe.Entry(probe.EffectsTable, "e1"))
	restore := must(s.BackUp(ctx))
	run("DELETE FROM kgen_new WHERE seq = 1", "INSERT INTO kgen_new (data) VALUES (x'04')",
		probe.Entry(probe.EffectsTable, "e2"), probe.Entry(probe.WritesTable, "s1"))

	if got, want := must(restore(ctx)), (Erased{Effects: []string{"e2"}, Writes: []string{"s1"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("it erased %v, want %v", got, want)
	}
	run("INSERT INTO kgen_new (data) VALUES (x'05')")
	got := must(texts(ctx, s.db.Pool, "SELECT seq || ' ' || quote(data) FROM kgen_new ORDER BY seq"))
	if want := []string{"1 X'00FF'", "2 X''", "3 NULL", "4 X'05'"}; !slices.Equal(got, want) {
		t.Errorf("the rows are %q, want %q", got, want)
	}
}

func TestRedisRestoreAndRemovalTouchOnlyTheRunsKeys(t *testing.T) {
	const name = "kgen-verify-abc"
	ctx := t.Context()
	server := must(OpenRedis(ctx, "", "kgen-verify-server"))
	defer func() { _ = server.Remove(ctx) }()
	r := must(OpenRedis(ctx, server.URL(), name))
	service := redis.NewClient(must(redis.ParseURL(r.URL())))
	defer service.Close()
	run := func(commands ...command) {
		for _, c := range commands {
			must(service.Do(ctx, c...).Result())
		}
	}
	var (
		text, hash, set, sorted = "kgen:2:@orders:" + name, "kgen:9:" + name + ":h", "kgen:9:" + name + ":s", "kgen:1:" + name + ":z"
		later, spool, foreign   = "kgen:9:" + name + ":later", "kgen:1:spool:" + name + ":waiting", "kgen:1:orders:z"
	)
	run(command{"SET", text, "old", "EX", 600}, command{"HSET", hash, "f", "\x00\xff"}, command{"SADD", set, "old"},
		command{"ZADD", sorted, 1798696946123, "old"}, command{"RPUSH", probe.EffectsKey(name), "e2", "e1"})
	restore := must(r.BackUp(ctx))
	run(command{"SET", text, "new"}, command{"DEL", hash}, command{"SADD", set, "new"}, command{"ZADD", sorted, 1, "old"},
		command{"RPUSH", probe.EffectsKey(name), "e3"}, command{"SET", later, 1}, command{"SET", spool, 1}, command{"SET", foreign, 1})

	erased, db := must(restore(ctx)), server.client
	got := []any{
		erased.Effects, must(r.Effects(ctx)), db.Get(ctx, text).Val(), db.TTL(ctx, text).Val() > time.Minute, db.HGet(ctx, hash, "f").Val(),
		db.SMembers(ctx, set).Val(), db.ZScore(ctx, sorted, "old").Val(), db.Exists(ctx, later).Val(), db.Exists(ctx, spool, foreign).Val(),
	}
	want := []any{[]string{"e3"}, []string{"e2", "e1"}, "old", true, "\x00\xff", []string{"old"}, 1798696946123.0, int64(0), int64(2)}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("after the restore:\n got %#v\nwant %#v", got, want)
	}

	if err := r.Remove(ctx); err != nil {
		t.Fatal(err)
	}
	if left := must(db.Keys(ctx, "*").Result()); !slices.Equal(left, []string{foreign}) {
		t.Errorf("the keys left are %q, want only %s", left, foreign)
	}
}
