//go:build soak

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/verify/events"
	"github.com/kgen/kgen/internal/verify/history"
)

const soakSeeds = 20

func TestSoakVerifyEventsPassesEveryStarter(t *testing.T) {
	t.Parallel()
	requireStartersHold(t, append(everyProfile(),
		onceRedis,
		project.Project{Name: "once-mysql", Flags: "--profile exactly-once-store --dedupe mysql"},
		project.Project{Name: "once-sqlite", Flags: "--profile exactly-once-store --dedupe sqlite --role processor"},
		project.Project{Name: "pgx-batches", Flags: storeConsumer + " --handler batch --sql-api pgx"},
	), soakSeeds)
}

func TestSoakVerifyEventsPassesOtherAnswers(t *testing.T) {
	t.Parallel()
	requireStartersHold(t, []project.Project{
		{Name: "at-most-once-processor", Flags: "--semantics at-most-once --role processor"},
		{Name: "offset-ids", Flags: "--semantics at-least-once --role processor --id-from offset --codec bytes"},
		{Name: "versioned-redis", Flags: "--profile versioned --dedupe redis --role consumer"},
		{Name: "cloudevents", Flags: "--semantics at-least-once --role processor --codec protobuf --envelope cloudevents-structured"},
		{Name: "json-schema", Flags: "--semantics at-least-once --codec json-schema --id-from func --spool disk"},
	}, 2)
}

func TestSoakVerifyEventsPassesPayments(t *testing.T) {
	t.Parallel()
	requirePaymentsHolds(t, soakSeeds)
}

func TestSoakVerifyEventsFindsMistakesUnderExactlyOnce(t *testing.T) {
	t.Parallel()
	h := handlerOf(t, bank, depositsFile)
	t.Run("none", func(t *testing.T) {
		t.Parallel()
		requireBankHolds(t, h, soakSeeds)
	})
	h.requireFinds(t, []mistake{
		{"remembers ids", "rollback after the handler", history.Lost, "nothing in its place"},
		{"drops an error", "timeout in the handler", history.Lost, "has passed its deadline"},
		{"skips a retry", "timeout in the handler", history.Lost, "context deadline exceeded"},
		{"every error is permanent", "timeout in the handler", history.FalseLetter, "a dead letter says"},
		{"clock in a key", "no fault", events.KeyChanged, "another partition"},
		{"random amount", "no fault", events.DifferentEffect, "differ in table Notices"},
	})
}

func TestSoakVerifyEventsFindsMistakesUnderAtLeastOnce(t *testing.T) {
	t.Parallel()
	h := handlerOf(t, tally, depositsFile)
	t.Run("none", func(t *testing.T) {
		t.Parallel()
		allowed := h.requireHolds(t, 2).Allowed
		if !slices.ContainsFunc(allowed, func(line string) bool { return strings.Contains(line, "not idempotent") }) {
			t.Errorf("the doubled total is not among %q", allowed)
		}
	})
	h.requireFinds(t, []mistake{
		{"buffer", "kill -9 after the commit", history.Lost, "a clean stop"},
		{"goroutine", "kill -9 after the commit", history.Lost, "the goroutine that it started"},
		{"marks done first", "rollback after the handler", history.Lost, "output totals"},
	})
}
