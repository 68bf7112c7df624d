package store

import (
	"context"
	"slices"
)

// A Backup puts the run's part of a store back as it was when the backup was
// taken. Like a real restore or failover, it cuts the service's connections.
type Backup func(context.Context) (Erased, error)

// Erased are the ids that a restore took out of the probe's tables.
type Erased struct{ Effects, Writes []string }

// missing returns the ids that are in before, and not in after.
func missing(before, after []string) []string {
	kept := make(map[string]bool, len(after))
	for _, id := range after {
		kept[id] = true
	}
	return slices.DeleteFunc(before, func(id string) bool { return kept[id] })
}
