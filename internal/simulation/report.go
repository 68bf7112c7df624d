package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/verify/history"
)

// shrinkTries is how often a smaller schedule is run before it counts as passing.
const shrinkTries = 8

// Shrink takes faults out of a schedule for as long as it still shows the first finding of
// its result. It returns what is left, and a run of that.
func Shrink(t *testing.T, s Schedule, result Result) (Schedule, Result) {
	t.Helper()
	kind := result.Findings[0].Kind
	for _, number := range slices.Backward(s.Numbers()) {
		smaller := s.Only(slices.DeleteFunc(s.Numbers(), func(n int) bool { return n == number }))
		for range shrinkTries {
			if again := Run(t, smaller); again.Found(kind) {
				s, result = smaller, again
				break
			}
		}
	}
	return s, result
}

// Describe returns a failure's schedule and findings, and the command that replays it.
func Describe(s Schedule, result Result) string {
	text := s.String()
	for _, f := range result.Findings {
		text += f.String()
	}
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Numbers()), "[]"), " ", ",")
	return text + fmt.Sprintf("To replay it: go test -tags synctests ./internal/simulation -run TestReplay -seed %d -faults %s\n", s.Seed, cmp.Or(numbers, "none"))
}

// Summary adds up runs.
type Summary struct {
	Schedules, Violated, Undone int
	Profiles                    map[string]int
	// Features counts the schedules whose service has each, such as "batches".
	Features       map[string]int
	Planned, Fired map[Kind]int
	history.Totals
}

// Add counts a run.
func (sum *Summary) Add(s Schedule, result Result) {
	if sum.Schedules++; sum.Schedules == 1 {
		sum.Profiles, sum.Features = map[string]int{}, map[string]int{}
		sum.Planned, sum.Fired = map[Kind]int{}, map[Kind]int{}
	}
	if len(result.Findings) > 0 {
		sum.Violated++
	}
	if result.Undone {
		sum.Undone++
	}
	spec := s.Service.Spec
	sum.Profiles[spec.Profile]++
	for _, feature := range slices.Concat(
		[]string{string(spec.Role) + "s"}, when(len(spec.Inputs) > 1, "several topics"),
		when(spec.HandlesBatches(), "batches"), when(spec.RetriesDurably(), "durable retries"),
	) {
		sum.Features[feature]++
	}
	for kind, n := range result.Fired {
		sum.Fired[kind] += n
	}
	for _, f := range s.Faults {
		sum.Planned[f.Kind]++
	}
	sum.Totals = sum.Totals.Add(result.Totals)
}

func (sum *Summary) String() string {
	planned, fired := 0, 0
	for kind, n := range sum.Planned {
		planned, fired = planned+n, fired+sum.Fired[kind]
	}
	return fmt.Sprintf("%d schedules, %d with a violation\n%d kills and %d other faults fired, of %d planned: %s\nprofiles: %s\nservices: %s\n"+
		"%d records, %d handler calls, %d commits, %d dead letters, %d set aside, %d parked, %d effects erased, %d commits undone by a stray one",
		sum.Schedules, sum.Violated, sum.Fired[Kill], fired-sum.Fired[Kill], planned, list(sum.Fired), list(sum.Profiles), list(sum.Features),
		sum.Records, sum.Runs, sum.Commits, sum.Letters, sum.SetAside, sum.Parked, sum.Erased, sum.Undone)
}

func list[K ~string](counts map[K]int) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%s %d", name, counts[name]))
	}
	return strings.Join(items, ", ")
}
