package regen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

func TestAPathThatChangesOnlyInCaseLosesNoFile(t *testing.T) {
	dir, team := generate(t, t.TempDir(), onRedis), t.TempDir()
	writeFile(t, team, "owner.tmpl", "paged: true\n")
	writeFile(t, team, "policy.yaml", `version: 2
vars: [{key: owner, summary: Who owns it}]
files: [{path: "{{.Vars.owner}}.yaml", template: owner.tmpl}]
`)
	ownedBy := func(owner string) Result {
		opts := options(questions.Answers{"vars.owner": owner})
		opts.Finder = generator.NewFinder(team)
		return Run(t.Context(), dir, opts)
	}
	checkStatus(t, ownedBy("Billing"), Updated)

	// A hard link gives a file both names, as it has already where case is ignored.
	renames := [][2]string{{"Billing.yaml", "billing.yaml"}, {".kgen/base/Billing.yaml.base", ".kgen/base/billing.yaml.base"}}
	for _, names := range renames {
		if err := os.Link(filepath.Join(dir, names[0]), filepath.Join(dir, names[1])); !os.IsExist(err) {
			check(t, err)
		}
	}
	before := treeOf(t, dir)
	refused := ownedBy("billing")
	checkStatus(t, refused, Failed)
	checkTree(t, treeOf(t, dir), before)

	for _, names := range renames {
		if want := filepath.Join(dir, names[0]) + ", which becomes " + names[1]; !strings.Contains(fmt.Sprint(refused.Err), want) {
			t.Errorf("the error does not say %q: %v", want, refused.Err)
		}
		check(t, os.RemoveAll(filepath.Join(dir, names[0])))
		check(t, os.RemoveAll(filepath.Join(dir, names[1])))
	}
	checkStatus(t, ownedBy("billing"), Updated)
	after := treeOf(t, dir)
	for _, names := range renames {
		if after[names[0]] != "" || after[names[1]] != "paged: true\n" {
			t.Errorf("%s holds %q, and %s holds %q", names[0], after[names[0]], names[1], after[names[1]])
		}
	}
	checkStatus(t, ownedBy("billing"), Current)
}
