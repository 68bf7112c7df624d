package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
)

func TestAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"--semantics at-most-once --name no --topic on --group 010",
		"--semantics at-least-once --spool disk --codec avro",
		"--profile outbox --outbox postgres --role producer",
		"--profile delayed --delay 90m --role consumer",
		"--profile exactly-once-kafka",
		"--profile versioned --dedupe redis",
	} {
		deploy := filepath.Join(sourceOf(t, project.Project{Flags: flags}), "deploy")
		for _, args := range [][]string{
			{"check", "rules", "--lint-fatal", filepath.Join(deploy, "alerts.yaml")},
			{"test", "rules", filepath.Join(deploy, "alerts_test.yaml")},
		} {
			if ran := execute(t, nil, "", tool(t, "promtool"), args...); ran.status != 0 {
				t.Errorf("%s: promtool %s: %v", flags, args[0], ran)
			}
		}
	}
}

// composed is the part of docker-compose's reading of a file that is checked.
type composed struct {
	Name     string
	Services map[string]struct {
		Environment map[string]string
		Ports       []struct {
			HostIP string `json:"host_ip"`
		}
	}
}

// No container is started: this reads the files as Compose does.
func TestComposeFileIsValidAndKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ flags, services string }{
		{"--semantics at-least-once --balancer manual", ""},
		{"--profile exactly-once-kafka --output-topic 1e3 --set topic.replication_factor=5", ""},
		{"--semantics exactly-once --dedupe postgres", "migrate postgres"},
		{"--semantics at-least-once --dedupe redis --outbox mysql", "migrate mysql redis"},
		{"--semantics exactly-once --dedupe sqlite --spool disk", "migrate"},
		{"--semantics at-least-once --spool redis", "redis"},
		{"--semantics at-least-once --codec avro", "registry schemas"},
	} {
		p := project.Project{Flags: "--name no --topic on --group 010 " + tc.flags}
		dir := sourceOf(t, p)
		ran := execute(t, nil, "", tool(t, "docker-compose"), "--file", filepath.Join(dir, "compose.yaml"), "config", "--format", "json")
		var file composed
		if err := json.Unmarshal([]byte(ran.stdout), &file); err != nil || ran.status != 0 || ran.stderr != "" {
			t.Fatalf("%s: %v: %v", tc.flags, err, ran)
		}
		want := strings.Fields("app kafka1 kafka2 kafka3 topics " + tc.services)
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(file.Services)); !slices.Equal(got, want) {
			t.Errorf("%s: the services are %v, want %v", tc.flags, got, want)
		}
		env := file.Services["app"].Environment
		if file.Name != "no" || env["KAFKA_TOPIC"] != "on" || env["KAFKA_GROUP"] != "010" || env["KAFKA_OUTPUT_TOPIC"] != p.Flag("output-topic") {
			t.Errorf("%s: the project is %q, with %v", tc.flags, file.Name, env)
		}
		for name, service := range file.Services {
			for _, port := range service.Ports {
				if port.HostIP != "127.0.0.1" {
					t.Errorf("%s: %s is published on %q", tc.flags, name, port.HostIP)
				}
			}
		}
		requireVariables(t, dir, env)
	}
}

// requireVariables checks env against the project's own list of what it must be given.
func requireVariables(t *testing.T, dir string, env map[string]string) {
	t.Helper()
	readme, err := os.ReadFile(filepath.Join(dir, "README.md"))
	required := regexp.MustCompile("(?m)^\\| `(\\w+)`[^|]*\\| required ").FindAllSubmatch(readme, -1)
	if err != nil || len(required) == 0 {
		t.Fatalf("the README requires no variable: %v", err)
	}
	for _, name := range required {
		if env[string(name[1])] == "" {
			t.Errorf("compose.yaml does not set %s: %v", name[1], env)
		}
	}
}
