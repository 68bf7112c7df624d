//go:build projects

package templates_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A platform is a company in a temporary folder: a git server, and a working folder with a
// clone of kgen. Its git can reach nothing but files.
type platform struct {
	t         *testing.T
	top, work string
	env       []string
}

const exampleServer = "https://git.example.com/"

func newPlatform(t *testing.T) platform {
	top := t.TempDir()
	goEnv := func(name string) string { return strings.TrimSpace(run(t, top, "go", "env", name)) }
	p := platform{t, top, filepath.Join(top, "work"), []string{
		"TOP=" + top, "SERVER=file://" + top + "/server", "GOBIN=" + top + "/bin", "PATH=" + top + "/bin:" + os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL=" + top + "/gitconfig", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "XDG_CACHE_HOME=" + top + "/cache",
		"GOENV=" + top + "/goenv", "GOFLAGS=-trimpath -modcacherw", "GOSUMDB=off", "GOCACHE=" + goEnv("GOCACHE"), "GOMODCACHE=" + goEnv("GOMODCACHE"),
		"GOPROXY=file://" + goEnv("GOMODCACHE") + "/cache/download," + goEnv("GOPROXY"), "KGEN_PROFILES=", "KGEN_SOURCE=", "KGEN_REF=",
	}}
	p.sh("..", `
		git ls-files -z --cached --others --exclude-standard | grep -zvE '^(golden|e2e)/' >"$TOP/files"
		mkdir -p "$TOP/work/kgen" && tar -c --null --ignore-failed-read -T "$TOP/files" | tar -x -C "$TOP/work/kgen"
		cd "$TOP"
		git config --global user.name test && git config --global user.email test@example.com && git config --global init.defaultBranch main
		for name in platform/kgen platform/profiles shop orders; do git init -q --bare server/$name; done
		cd work/kgen && git init -q && git add . && git commit -qm kgen`)
	return p
}

// local points the examples' URLs at the platform's server.
func (p platform) local(text string) string {
	return strings.ReplaceAll(text, exampleServer, "file://"+p.top+"/server/")
}

// sh runs a script, in which a line may end with "# exits with 1", and returns its output.
func (p platform) sh(dir, script string, env ...string) string {
	p.t.Helper()
	script = regexp.MustCompile(`(?m)^(.*) # exits with 1$`).ReplaceAllString(p.local(script), `status=0; $1 || status=$$?; test $$status = 1`)
	cmd := command(p.t, dir, "bash", "-eo", "pipefail", "-c", script)
	cmd.Env = append(append(cmd.Env, p.env...), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return string(out)
}

func (p platform) read(path ...string) string {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(text)
}

// examples runs the commands in the named sections of docs/platform.md.
func (p platform) examples(headings ...string) {
	p.t.Helper()
	for _, heading := range headings {
		_, section, _ := strings.Cut(p.read("../docs/platform.md"), "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		blocks := exampleBlock.FindAllStringSubmatch(section, -1)
		if len(blocks) == 0 {
			p.t.Fatalf("the section %q has no example", heading)
		}
		for _, block := range blocks {
			p.sh(p.work, block[1])
		}
	}
}

var exampleBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

func (p platform) wantIn(text string, wanted ...string) {
	p.t.Helper()
	for _, want := range wanted {
		if !regexp.MustCompile(want).MatchString(text) {
			p.t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// Three services are generated from v1 and edited. Once v2 is published, the check names them
// all, and each moves, builds and keeps its edits.
func TestFleetMovesToNewProfiles(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.examples("Publishing kgen and your profiles", "Generating a service")
	services := filepath.Join(p.work, "services")
	// With one module path, the three share Go's build cache.
	p.sh(services, `
		export KGEN_PROFILES=$SERVER/platform/profiles#v1
		kgen new payouts --module example.com/orders --name payouts --profile ledger --role both
		kgen new emails --module example.com/orders --name emails --semantics at-least-once
		for name in orders payouts emails; do
			printf '\n// Team is who gets paged.\nconst Team = "%s"\n' $name >>$name/internal/app/handler.go
			sed -i "s/^lint:/deploy-$name:\n\ttrue\n\nlint:/" $name/Makefile
		done
		sed -i 's/release: test/release: lint test/' ../profiles/templates/Makefile.tmpl`)

	// Before the examples move the fleet, a copy of it stays behind.
	p.sh(p.work, "cp -R services behind")
	p.examples("Moving to a new version")
	behind := filepath.Join(p.work, "behind")
	out := p.sh(behind, `
		printf '#!/bin/sh\necho "$@" >>"$TOP/calls"\nexec %s "$@"\n' "$(command -v git)" >"$TOP/bin/git" && chmod +x "$TOP/bin/git"
		kgen regen --check --profiles $SERVER/platform/profiles#v2 ./... # exits with 1
		rm "$TOP/bin/git" && echo "fetches: $(grep -c ' fetch ' "$TOP/calls")"`)
	p.wantIn(out, `orders .* outdated`, `payouts .* outdated`, `emails .* outdated`, `#v1 -> .*#v2`, `fetches: 1\n`)

	for _, name := range []string{"orders", "payouts", "emails"} {
		dir := filepath.Join(services, name)
		p.sh(dir, "make build")
		p.wantIn(p.read(dir, "Makefile"), "deploy-"+name+":", "release: lint test")
		p.wantIn(p.read(dir, "internal/app/handler.go"), `const Team = "`+name+`"`)
		p.wantIn(p.read(dir, "kgen.yaml"), "profiles#v2\n")
	}
	p.wantIn(p.read(services, "payouts/internal/kafka/settings.go"), `7 \* time.Second`)
	out = p.sh(p.work, `
		kgen regen --check --profiles $SERVER/platform/profiles#v2 services/...
		mv "$TOP/server" "$TOP/gone"
		PATH=$TOP/bin kgen regen --check services/... behind/...
		mv "$TOP/gone" "$TOP/server"`)
	p.wantIn(out, "3 projects: 3 current", "6 projects: 6 current")
}
