package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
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
		url, delivered := startEndpoint(t)
		r := lab.New(t, p, rig.Env("WEBHOOK_URL="+url))
		r.Start("a")
		deposits := ledger(0, ledgerAccounts+2)
		for _, d := range deposits {
			value, err := json.Marshal(rig.Deposit{Account: d.Account, Amount: d.Amount, Version: d.Version})
			if err != nil {
				t.Fatal(err)
			}
			r.Kcat(string(value)+"\n", "-P", "-t", r.Topic, "-k", d.Account, "-H", "id="+d.ID)
		}
		if p.Flag("profile") == "webhook" {
			r.Finish()
			if got, want := delivered(), depositIDs(deposits); !sameIDs(got, want) {
				t.Errorf("the endpoint got the idempotency keys %q, want %q", got, want)
			}
			return
		}
		promises := []history.Promise{history.NothingLost, history.InOrder(history.ByKey)}
		if p.IsProcessor() {
			promises = append(promises, history.OutputsOnce)
		}
		r.Verify(promises...)
		requireHandled(t, r, 0, len(deposits))
	})
}

// startEndpoint serves a webhook on loopback. The function returns each idempotency key that it has seen.
func startEndpoint(t *testing.T) (url string, delivered func() []string) {
	var mu sync.Mutex
	keys := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		keys[req.Header.Get("Idempotency-Key")] = true
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Collect(maps.Keys(keys))
	}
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
