package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/specs"
)

func TestEveryProfileHandlesRecordsFromKcat(t *testing.T) {
	t.Parallel()
	var projects []project.Project
	for _, profile := range profiles.Builtin().Profiles() {
		projects = append(projects, starterOf(profile))
	}
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		r := lab.New(t, p)
		r.Start("a")
		deposits := ledger(0, ledgerAccounts+2)
		for _, d := range deposits {
			value, err := json.Marshal(rig.Deposit{Account: d.Account, Amount: d.Amount, Version: d.Version})
			if err != nil {
				t.Fatal(err)
			}
			r.Kcat(string(value)+"\n", "-P", "-t", r.Topic, "-k", d.Account, "-H", "id="+d.ID)
		}
		promises := []history.Promise{history.NothingLost, history.InOrder(history.ByKey)}
		if p.IsProcessor() {
			promises = append(promises, history.OutputsOnce)
		}
		r.Verify(promises...)
		requireHandled(t, r, 0, len(deposits))
	})
}

// starterOf returns a profile's project as kgen writes it, with the default
// settings. Its flags repeat the profile's answers, which the rig goes by.
func starterOf(profile profiles.Profile) project.Project {
	answers := profile.Example()
	for key, values := range profile.Answers {
		answers[key] = values[0]
	}
	if answers[specs.KeyDelay] != "" {
		answers[specs.KeyDelay] = "1s"
	}
	var flags []string
	for _, key := range slices.Sorted(maps.Keys(answers)) {
		flags = append(flags, "--"+key, answers[key])
	}
	return project.Project{Name: "starter-" + profile.Name, Flags: strings.Join(flags, " ")}
}
