package templates_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/questions"
)

// manifest has the fields that the tests read, of every kind of resource.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Replicas  int
		TopicName string `yaml:"topicName"`
		Groups    any
		Claims    []struct {
			Spec struct {
				Resources struct{ Requests struct{ Storage string } }
			}
		} `yaml:"volumeClaimTemplates"`
		Template struct {
			Spec struct {
				Grace      int `yaml:"terminationGracePeriodSeconds"`
				Containers []struct {
					Env       []struct{ Name, Value string }
					Resources struct{ Limits struct{ Memory string } }
				}
			}
		}
	}
}

func onKubernetes(t *testing.T, answers questions.Answers) generator.Files {
	t.Helper()
	return render(t, questions.Answers{"semantics": "at-least-once", "deploy": "kubernetes"}.With(answers))
}

func manifestsIn(t *testing.T, files generator.Files, name string) (all []manifest) {
	t.Helper()
	decoder := yaml.NewDecoder(bytes.NewReader(files.Find("deploy/kubernetes/" + name).Content))
	for {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		all = append(all, m)
	}
}

func TestWorkloadFitsTheGuarantee(t *testing.T) {
	type workload struct {
		kind               string
		replicas           int
		volume, partitions string
		static, scales     bool
	}
	for _, tc := range []struct {
		answers questions.Answers
		want    workload
	}{
		{nil, workload{kind: "Deployment", replicas: 2, scales: true}},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "postgres"}, workload{kind: "Deployment", replicas: 2, scales: true}},
		{questions.Answers{"role": "producer", "spool": "redis"}, workload{kind: "Deployment", replicas: 2}},
		{questions.Answers{"delay": "1h"}, workload{kind: "Deployment", replicas: 2}},
		{questions.Answers{"consumer.rate_limit": "10"}, workload{kind: "Deployment", replicas: 2}},
		{questions.Answers{"topic": "a,b", "a:ordering": "total"}, workload{kind: "Deployment", replicas: 2, scales: true}},
		{questions.Answers{"semantics": "exactly-once", "role": "processor", "dedupe": "none"}, workload{kind: "StatefulSet", replicas: 2, static: true, scales: true}},
		{questions.Answers{"semantics": "exactly-once", "role": "producer"}, workload{kind: "StatefulSet", replicas: 2}},
		{questions.Answers{"ordering": "total"}, workload{kind: "StatefulSet", replicas: 1, static: true}},
		{questions.Answers{"spool": "disk", "spool.max_bytes": "8GiB"}, workload{kind: "StatefulSet", replicas: 2, volume: "10Gi", static: true}},
		{questions.Answers{"outbox": "sqlite", "role": "producer"}, workload{kind: "StatefulSet", replicas: 1, volume: "10Gi"}},
		{questions.Answers{"balancer": "manual"}, workload{kind: "StatefulSet", replicas: 6, partitions: "$(POD_INDEX)"}},
		{questions.Answers{"balancer": "manual", "ordering": "total"}, workload{kind: "StatefulSet", replicas: 1, partitions: "$(POD_INDEX)"}},
		{questions.Answers{"balancer": "manual", "topic": "a,b", "a:ordering": "total", "b:ordering": "total"}, workload{kind: "StatefulSet", replicas: 1, partitions: "$(POD_INDEX)"}},
		{questions.Answers{"balancer": "manual", "dedupe": "sqlite", "spool": "disk"}, workload{kind: "StatefulSet", replicas: 1, volume: "12Gi", partitions: "0,1,2,3,4,5"}},
	} {
		files := onKubernetes(t, tc.answers)
		m := manifestsIn(t, files, "workload.yaml")[0]
		got := workload{kind: m.Kind, replicas: m.Spec.Replicas, scales: files.Find("deploy/kubernetes/components/keda/scaler.yaml") != nil}
		for _, claim := range m.Spec.Claims {
			got.volume = claim.Spec.Resources.Requests.Storage
		}
		for _, v := range m.Spec.Template.Spec.Containers[0].Env {
			if got.static = got.static || v.Name == "KAFKA_INSTANCE_ID"; v.Name == "KAFKA_PARTITIONS" {
				got.partitions = v.Value
			}
		}
		if got != tc.want {
			t.Errorf("%v: got %+v, want %+v", tc.answers, got, tc.want)
		}
	}
}

func TestPodLimitsFollowTheSettings(t *testing.T) {
	files := onKubernetes(t, questions.Answers{"service.shutdown_timeout": "90500ms", "consumer.window_bytes": "100MiB"})
	pod := manifestsIn(t, files, "workload.yaml")[0].Spec.Template.Spec
	if memory := pod.Containers[0].Resources.Limits.Memory; pod.Grace != 101 || memory != "760Mi" {
		t.Errorf("the pod has %d s to stop and %s of memory, want 101 and 760Mi", pod.Grace, memory)
	}
}

func TestResourceNamesAreValidAndDistinct(t *testing.T) {
	label, long := regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`), strings.Repeat("x", 90)
	taken := map[string]bool{}
	for _, name := range []string{"no", "a_b", "a-_b", "a", long[:62] + "1", long[:62] + "2"} {
		topics := []string{"b", "b-c", "c", "Orders.V2", "010", long + "1", long + "2"}
		files := onKubernetes(t, questions.Answers{"name": name, "group": "G", "topic": questions.List(topics...)})
		workload, declared := manifestsIn(t, files, "workload.yaml")[0], manifestsIn(t, files, "components/strimzi/topics.yaml")
		if len(workload.Metadata.Name) > 52 {
			t.Errorf("%s is too long for a StatefulSet", workload.Metadata.Name)
		}
		for _, m := range append(declared, workload) {
			if name := m.Metadata.Name; !label.MatchString(name) || len(name) > 63 || taken[name] {
				t.Errorf("a %s has the name %q, which is invalid or taken", m.Kind, name)
			}
			taken[m.Metadata.Name] = true
		}
		for i, topic := range topics {
			if declared[i].Spec.TopicName != topic {
				t.Errorf("topic %q is declared as %q", topic, declared[i].Spec.TopicName)
			}
		}
	}
}

func TestStrimziLeavesTopicsThatAreOnlyReadToTheirOwner(t *testing.T) {
	files := onKubernetes(t, questions.Answers{"role": "processor"})
	for file, want := range map[string][]string{
		"input-topics.yaml": {"orders"},
		"topics.yaml":       {"orders.out", "orders.orders.dlt", "orders.orders.ack", "orders.orders.pos"},
	} {
		var got []string
		for _, m := range manifestsIn(t, files, "components/strimzi/"+file) {
			got = append(got, m.Spec.TopicName)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s declares %v, want %v", file, got, want)
		}
	}
	var component struct{ Resources []string }
	err := yaml.Unmarshal(files.Find("deploy/kubernetes/components/strimzi/kustomization.yaml").Content, &component)
	if err != nil || !slices.Equal(component.Resources, []string{"user.yaml", "topics.yaml"}) {
		t.Errorf("the component has %v: %v", component.Resources, err)
	}
}

func TestPrometheusRuleHoldsTheAlerts(t *testing.T) {
	for _, answers := range []questions.Answers{
		{"role": "producer"},
		{"delay": "1h", "spool": "disk", "outbox": "postgres"},
		{"semantics": "exactly-once", "dedupe": "redis", "dedupe-by": "version", "topic": "a,b"},
		{"retry": "durable", "name": "no"},
	} {
		files := onKubernetes(t, answers)
		var alerts struct{ Groups any }
		if err := yaml.Unmarshal(files.Find("deploy/alerts.yaml").Content, &alerts); err != nil || alerts.Groups == nil {
			t.Fatalf("%v: no alerts: %v", answers, err)
		}
		if rules := manifestsIn(t, files, "components/prometheus/rules.yaml")[0].Spec.Groups; !reflect.DeepEqual(rules, alerts.Groups) {
			t.Errorf("%v: the rules are\n%v\nwant\n%v", answers, rules, alerts.Groups)
		}
	}
}

func TestRegenSwitchesKubernetesOnAndOff(t *testing.T) {
	dir := t.TempDir()
	if _, err := generator.Generate(t.Context(), dir, questions.Answers{"module": module, "semantics": "at-least-once"}); err != nil {
		t.Fatal(err)
	}
	deployed := func() (names []string) {
		err := filepath.WalkDir(filepath.Join(dir, "deploy"), func(name string, _ os.DirEntry, err error) error {
			names = append(names, filepath.ToSlash(strings.TrimPrefix(name, dir))[1:])
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(slices.Values(names))
	}
	for _, deploy := range []string{"kubernetes", "compose", "kubernetes"} {
		answers := questions.Answers{"deploy": deploy}
		if r := regen.Run(t.Context(), dir, regen.Options{Changes: answers, Finder: generator.NewFinder("")}); r.Status != regen.Updated {
			t.Fatalf("to %s: %s: %v %v", deploy, r.Status, r.Err, r.Problems)
		}
		want := map[string]bool{}
		for _, f := range onKubernetes(t, answers) {
			for name := f.Path; strings.HasPrefix(name, "deploy"); name = path.Dir(name) {
				want[name] = true
			}
		}
		if got := deployed(); !slices.Equal(got, slices.Sorted(maps.Keys(want))) || want["deploy/kubernetes"] != (deploy == "kubernetes") {
			t.Errorf("with %s, the project has %v", deploy, got)
		}
	}
}
