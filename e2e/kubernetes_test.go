//go:build ecosystem

package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/profiles"
)

// longestName has the most characters that kgen allows, and some that Kubernetes does not.
var longestName = "pay__out-_" + strings.Repeat("x", 53)

func TestEcosystemKubernetes(t *testing.T) {
	t.Parallel()
	cluster, err := servers.StartKubernetes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	for name, test := range map[string]func(*testing.T, *servers.Kubernetes){
		"accepts": acceptsManifests, "refuses": refusesBrokenManifests, "second release": takesASecondRelease, "pods": podsGiveTheServiceWhatItNeeds,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster)
		})
	}
}

func acceptsManifests(t *testing.T, cluster *servers.Kubernetes) {
	projects := []project.Project{
		{Name: "disk spool", Flags: "--semantics at-least-once --role producer --spool disk --tracing none"},
		{Name: "transactional producer", Flags: "--semantics exactly-once --role producer"},
		{Name: "manual", Flags: "--semantics at-least-once --balancer manual"},
		{Name: "all on one volume", Flags: "--semantics exactly-once --dedupe sqlite --spool disk --balancer manual"},
		{Name: "three steps", Flags: "--semantics at-least-once --dedupe redis --outbox mysql --codec avro --retry durable"},
		{Name: "like YAML", Flags: "--profile exactly-once-kafka --name no --topic on,1e3,null --group 010 --output-topic 0x1F,-"},
		{Name: "like YAML, stateless", Flags: "--semantics at-least-once --name y --topic 2027-01-02 --group .inf"},
		{Name: "long", Flags: "--profile exactly-once-kafka --name " + longestName + " --group G --topic Orders.V2,_" + strings.Repeat("T", 99)},
	}
	for _, profile := range profiles.Builtin().Profiles() {
		projects = append(projects, starterOf(profile))
	}
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		d := newDeployment(t, cluster, p)
		d.dryRun()
		d.enable("keda", "prometheus", "strimzi")
		if p.Flag("role") == "processor" {
			d.edit("components/strimzi/kustomization.yaml", "# - input-topics", "- input-topics")
		}
		all := d.dryRun()
		if len(all.ofKind("KafkaTopic")) == 0 || len(all.ofKind("KafkaUser", "PodMonitor", "PrometheusRule")) != 3 {
			t.Errorf("a component's resources are missing")
		}
		settings := all.ofKind("ConfigMap")[0].Data
		if group := p.Flag("group"); group != "" && settings["KAFKA_GROUP"] != group {
			t.Errorf("the group is not %q: %v", group, settings)
		}
		// A dry run does not show whether the names that the controllers derive are valid.
		d.apply()
		d.pods("setup", 1)
		d.pods("service", 1)
	})
}

// The dry run would prove nothing if it accepted these.
func refusesBrokenManifests(t *testing.T, cluster *servers.Kubernetes) {
	for _, tc := range []struct{ file, old, broken, refusal string }{
		{"workload.yaml", "allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", "would violate PodSecurity"},
		{"job.yaml", "drop: [ALL]", "drop: []", "would violate PodSecurity"},
		{"workload.yaml", "minReadySeconds", "minReadySecs", "unknown field"},
		{"workload.yaml", "containerPort: 8080", "containerPort: 80800", "must be between"},
		{"components/strimzi/topics.yaml", "topicName", "topic", "unknown field"},
		{"components/strimzi/user.yaml", "DescribeConfigs", "DescribeConfig", "Unsupported value"},
		{"components/keda/scaler.yaml", "minReplicaCount", "minReplicas", "unknown field"},
		{"components/prometheus/monitor.yaml", "honorLabels", "honourLabels", "unknown field"},
		{"components/prometheus/rules.yaml", "for: 2m", "for: soon", "should match"},
	} {
		d := newDeployment(t, cluster, untouched)
		d.enable("keda", "prometheus", "strimzi")
		d.edit(tc.file, tc.old, tc.broken)
		if ran := d.kubectl(d.applyArgs("--dry-run=server")...); ran.status == 0 || !strings.Contains(ran.stderr, tc.refusal) {
			t.Errorf("%s with %q: want %q: %v", tc.file, tc.broken, tc.refusal, ran)
		}
	}
	d := newDeployment(t, cluster, untouched)
	if ran := d.kubectl("run", "root", "--image", "registry.invalid/root"); ran.status == 0 || !strings.Contains(ran.stderr, "violates PodSecurity") {
		t.Errorf("the namespace does not enforce the restricted profile: %v", ran)
	}
}

func takesASecondRelease(t *testing.T, cluster *servers.Kubernetes) {
	d := newDeployment(t, cluster, project.Project{Flags: "--profile webhook --dedupe sqlite"})
	d.apply()
	d.edit("kustomization.yaml", `"0.1.0"`, `"0.2.0"`)
	d.edit("settings.env", "KAFKA_BROKERS=", "LOG_LEVEL=debug\nKAFKA_BROKERS=")
	d.must("delete", "job", "deposits-setup", "--ignore-not-found")
	for _, workload := range d.apply().ofKind("StatefulSet", "Job") {
		spec := workload.Spec.Template.Spec
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			if c.Image != "registry.invalid/deposits:0.2.0" {
				t.Errorf("%s of the %s has the image %s", c.Name, workload.Kind, c.Image)
			}
		}
	}
}

// A deployment is a project's kustomization, and a restricted namespace of its own.
type deployment struct {
	t         *testing.T
	cluster   *servers.Kubernetes
	project   project.Project
	dir       string // of the kustomization
	namespace string
}

func newDeployment(t *testing.T, cluster *servers.Kubernetes, p project.Project) deployment {
	t.Helper()
	p.Flags += " --deploy kubernetes"
	d := deployment{t, cluster, p, filepath.Join(sourceOf(t, p), "deploy", "kubernetes"), strings.ToLower(rand.Text())}
	d.must("create", "namespace", d.namespace)
	d.must("label", "namespace", d.namespace, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	return d
}

func (d deployment) kubectl(args ...string) outcome {
	d.t.Helper()
	return execute(d.t, d.cluster.Env, "", d.cluster.Kubectl, append([]string{"--namespace", d.namespace, "--warnings-as-errors"}, args...)...)
}

func (d deployment) must(args ...string) string {
	d.t.Helper()
	ran := d.kubectl(args...)
	if ran.status != 0 || ran.stderr != "" {
		d.t.Fatalf("kubectl %s: %v", args, ran)
	}
	return ran.stdout
}

func (d deployment) applyArgs(more ...string) []string {
	return append([]string{"apply", "--kustomize", d.dir, "--validate=strict"}, more...)
}

func (d deployment) apply() resources  { return d.list(d.applyArgs()...) }
func (d deployment) dryRun() resources { return d.list(d.applyArgs("--dry-run=server")...) }

func (d deployment) list(args ...string) resources {
	d.t.Helper()
	var list struct{ Items resources }
	if err := json.Unmarshal([]byte(d.must(append(args, "--output", "json")...)), &list); err != nil {
		d.t.Fatal(err)
	}
	return list.Items
}

// pods waits until the controllers have made at least n pods of a component.
func (d deployment) pods(component string, n int) (pods resources) {
	d.t.Helper()
	err := await.Until(d.t.Context(), 2*time.Minute, func(context.Context) error {
		if pods = d.list("get", "pods", "--selector", "app.kubernetes.io/component="+component); len(pods) < n {
			return fmt.Errorf("there are %d pods of %s, not %d", len(pods), component, n)
		}
		return nil
	})
	if err != nil {
		d.t.Fatalf("%v\n%v", err, d.kubectl("get", "events"))
	}
	return pods
}

func (d deployment) read(file string) string {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.dir, file))
	if err != nil {
		d.t.Fatal(err)
	}
	return string(text)
}

func (d deployment) edit(file, old, replacement string) {
	d.t.Helper()
	text := d.read(file)
	if !strings.Contains(text, old) {
		d.t.Fatalf("%s does not hold %q", file, old)
	}
	if err := os.WriteFile(filepath.Join(d.dir, file), []byte(strings.Replace(text, old, replacement, 1)), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

// enable uncomments those of the components that the project has.
func (d deployment) enable(components ...string) {
	d.t.Helper()
	for _, line := range regexp.MustCompile(`# (- components/(\w+))`).FindAllStringSubmatch(d.read("kustomization.yaml"), -1) {
		if slices.Contains(components, line[2]) {
			d.edit("kustomization.yaml", line[0], line[1])
		}
	}
}

// A resource has the fields that the tests read, of every kind.
type resource struct {
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Data map[string]string
	Spec struct {
		podSpec
		Replicas int // of a workload or of a KafkaTopic
		Template struct{ Spec podSpec }

		TopicName     string
		Partitions    int
		Config        map[string]string
		Authorization struct {
			ACLs []struct {
				Resource   struct{ Type, Name, PatternType string }
				Operations []string
			}
		}
	}
}

type resources []resource

func (all resources) ofKind(kinds ...string) resources {
	return slices.DeleteFunc(slices.Clone(all), func(r resource) bool { return !slices.Contains(kinds, r.Kind) })
}
