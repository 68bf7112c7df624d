package rig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// WaitingKey is a line of retries list.
type WaitingKey struct {
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Key       string    `json:"key"`
	Records   int       `json:"records"`
	Attempts  int       `json:"attempts"`
	Offset    int64     `json:"offset"`
	Since     time.Time `json:"since"`
	Due       time.Time `json:"due"`
	Error     string    `json:"error"`
}

// AwaitWaiting waits until retries list shows exactly these keys, and returns its lines by key.
func (r *Rig) AwaitWaiting(keys ...string) map[string]WaitingKey {
	r.t.Helper()
	want, listed := slices.Sorted(slices.Values(keys)), map[string]WaitingKey{}
	r.Await(fmt.Sprintf("the waiting keys to be %q", want), func(context.Context) error {
		clear(listed)
		for _, k := range JSONLines[WaitingKey](r.t, r.Run("retries", "list")) {
			listed[k.Key] = k
		}
		if got := slices.Sorted(maps.Keys(listed)); !slices.Equal(got, want) {
			return fmt.Errorf("they are %q", got)
		}
		return nil
	})
	return listed
}
