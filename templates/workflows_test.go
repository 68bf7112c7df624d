//go:build projects && ecosystem

package templates_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// No variable or secret is set, so an expression gives its fallback or nothing.
var expression = regexp.MustCompile(`^\$\{\{[^']*(?:'(.*)')? *\}\}$`)

// job runs the command lines of a workflow's job in a fresh clone, on a machine that has no
// kgen. It leaves out go vet and the tests, which other tests run.
func (p platform) job(repository, workflow, name string, env ...string) string {
	p.t.Helper()
	runner := p.t.TempDir()
	p.sh(runner, "git clone -q "+repository+` checkout && mkdir bin && printf '#!/bin/sh\ncat\n' >bin/gh && chmod +x bin/gh`)
	var parsed struct {
		Env  map[string]string
		Jobs map[string]struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(p.local(p.read(runner, "checkout", workflow))), &parsed); err != nil {
		p.t.Fatal(err)
	}
	p.sh(runner, `git config --file gitconfig user.name runner`)
	env = append(env, "RUNNER_TEMP="+runner, "GITHUB_RUN_ID=1", "GOBIN="+runner+"/bin", "PATH="+runner+"/bin:"+os.Getenv("PATH"),
		"XDG_CACHE_HOME="+runner+"/cache", "GIT_CONFIG_GLOBAL="+runner+"/gitconfig", "GOENV=off")
	var out string
	for _, step := range parsed.Jobs[name].Steps {
		if step.Run == "" || step.Run == "go vet ./..." || step.Run == "make test" {
			continue
		}
		all := map[string]string{}
		maps.Copy(all, parsed.Env)
		maps.Copy(all, step.Env)
		stepEnv := append([]string{}, env...)
		for key, value := range all {
			stepEnv = append(stepEnv, key+"="+expression.ReplaceAllString(value, "$1"))
		}
		out += p.sh(filepath.Join(runner, "checkout"), step.Run, stepEnv...)
	}
	return out
}

// Each job builds kgen anew, which is too slow for every run of the tests.
func TestEcosystemWorkflows(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.examples("Publishing kgen and your profiles", "Generating a service")
	// Each goes on from the one before.
	firstPush(p)
	oneRepository(p)
	backstage(p)
}

// CI builds the kgen that the lock names, though the default branch has moved on.
func firstPush(p platform) {
	p.examples("The kgen that a project pins")
	p.sh(p.work, `
		cd kgen && echo '# Newer.' >>templates/project/root/gitignore.tmpl && git commit -qam newer && git tag v0.2.1
		git push -q $SERVER/platform/kgen HEAD:main v0.2.1
		cd ../services/orders && git init -q && git add . && git commit -qm first`)
	orders := filepath.Join(p.work, "services/orders")
	p.wantIn(p.job(orders, ".github/workflows/ci.yml", "regen"), "up to date")

	// The upgrade moves the pin, and the kgen that is installed then refuses to undo it.
	out := p.sh(orders, `KGEN_REF=main make regen && make regen-check && { kgen regen || true; }`)
	p.wantIn(out, "was updated", "up to date", "written by a newer kgen")
	p.wantIn(p.read(orders, ".kgen/lock.json"), strings.TrimSpace(p.sh(p.work, "git -C kgen rev-parse HEAD")))
}

func oneRepository(p platform) {
	p.examples("Profiles in a folder")
	p.sh(p.work, `cd shop && cp ../kgen/docs/platform/workflow.yml . && git add . && git commit -qm first && git push -q $SERVER/shop main`)
	p.wantIn(p.job("$SERVER/shop", "workflow.yml", "check"), "up to date")
	p.job("$SERVER/shop", "workflow.yml", "update")
	p.wantIn(p.job("-b kgen/1 $SERVER/shop", "workflow.yml", "check"), "up to date")
	p.wantIn(p.sh(p.top, "git -C server/shop show kgen/1:services/refunds/.gitignore"), "Newer")
}

func backstage(p platform) {
	profiles := regexp.MustCompile(`profiles: (\S+)`).FindStringSubmatch(p.read("../docs/platform/backstage/template.yaml"))[1]
	p.sh(p.work, `
		cp -R kgen/docs/platform/backstage/skeleton scaffolded && cd scaffolded
		fill() { sed -i "s,\${{ values.$1 | dump }},\"$2\"," kgen.yaml; }
		fill profiles `+profiles+`; fill module github.com/acme/orders; fill profile ledger; fill dedupe postgres; fill topic orders
		git init -q && git add . && git commit -qm scaffold && git push -q $SERVER/orders main`)
	p.job("$SERVER/orders", ".github/workflows/generate.yml", "generate")
	p.wantIn(p.job("$SERVER/orders", ".github/workflows/ci.yml", "regen"), "up to date")
	p.wantIn(p.sh(p.top, "git -C server/orders show main:deploy/topic.yaml"), "partitions: 12")
}

func TestEcosystemEngineFromATeamsRepository(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.examples("Publishing kgen and your profiles")
	p.sh(p.work, `
		git -C profiles push -q $SERVER/platform/profiles main:refs/tags/v2
		cd kgen && git commit -qm newer --allow-empty && git tag v0.2.1 && git push -q $SERVER/platform/kgen v0.2.1`)
	// A module cache of its own keeps these made-up versions out of the real one.
	p.env = append(p.env, "GOMODCACHE="+t.TempDir())
	p.examples("The engine as a dependency")
	p.sh(p.work, `
		cd billing && git init -q && git add . && git commit -qm first
		cache=$(go env GOMODCACHE) && rm -rf "$cache"/cache/vcs "$cache"/{,cache/download/}github.com/kgen`)
	p.wantIn(p.job(filepath.Join(p.work, "billing"), ".github/workflows/ci.yml", "test"), "downloading github.com/kgen/kgen v0.2.1", "up to date")
}
