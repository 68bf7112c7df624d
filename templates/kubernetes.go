package templates

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/kgen/kgen/specs"
)

const (
	kubernetesDir = "deploy/kubernetes/"
	// maxWorkloadName leaves room in a label for the hash that a StatefulSet adds to its name.
	maxWorkloadName = 52
)

// Kubernetes holds the choices that make a service's manifests fit its guarantee.
type Kubernetes struct {
	Name string // of its resources
	// Stateful says why each pod needs a name that lasts. Without a reason, they are a Deployment's.
	Stateful []string

	Replicas       int
	ReplicasReason string
	MaxReplicas    int // 0 unless lag is a reason to add pods

	// Partitions is KAFKA_PARTITIONS under a manual balancer.
	Partitions string
	// StaticMember is set if each pod joins the group under its own name.
	StaticMember bool

	SQLite    bool
	Volume    string // the size of each pod's, if it has one
	MountPath string

	// SecretFiles are the variables that the service must be given, and that may hold a password.
	SecretFiles []string

	// Setup are the job's commands, in order.
	Setup [][]string

	GraceSeconds int
	Memory       string
}

// Kind is that of the resource that runs the pods.
func (k Kubernetes) Kind() string {
	if len(k.Stateful) > 0 {
		return "StatefulSet"
	}
	return "Deployment"
}

// SecretKeys returns the keys that the service's Secret must have.
func (d Data) SecretKeys() []string {
	keys := d.Kubernetes().SecretFiles
	if d.CallsEndpoint() {
		keys = append(keys, "WEBHOOK_URL")
	}
	return keys
}

// Kubernetes returns the choices for the service.
func (d Data) Kubernetes() Kubernetes {
	const exitSeconds = 10 // to spare, so that the kubelet never cuts a shutdown short
	k := Kubernetes{
		Name:         resourceName(strings.ReplaceAll(d.Name, "_", "-"), maxWorkloadName),
		SQLite:       d.SQL() == specs.SQLite,
		GraceSeconds: int(math.Ceil(d.Settings.Service.ShutdownTimeout.Seconds())) + exitSeconds,
		Memory:       fmt.Sprint(d.MemoryLimit()>>20, "Mi"),
	}
	k.chooseKind(d.Spec)
	k.chooseReplicas(d.Spec)
	k.chooseVolume(d.Spec)
	k.Setup = [][]string{{"topics", "apply"}}
	if d.UsesRegistry() {
		k.Setup = append(k.Setup, []string{"schemas", "apply"})
	}
	if d.HasSQL() && !k.SQLite {
		k.Setup = append(k.Setup, []string{"migrate"})
		k.SecretFiles = append(k.SecretFiles, "DATABASE_URL")
	}
	if d.UsesRedis() {
		k.SecretFiles = append(k.SecretFiles, "REDIS_URL")
	}
	return k
}

func (k *Kubernetes) chooseKind(spec specs.Spec) {
	because := func(applies bool, reason string) {
		if applies {
			k.Stateful = append(k.Stateful, reason)
		}
	}
	because(k.SQLite, "The SQLite database is on the pod's volume.")
	because(spec.Spool == specs.DiskSpool, "Each pod's spool is on its own volume, and only that pod sends it on.")
	because(spec.UsesTransactions(), "The transactional id holds the pod's name, so a restart ends the old pod's transaction at once.")
	because(readsManually(spec), "Nothing fences a second reader of a partition, so the old pod must stop before the new one starts.")
	because(hasTotalOrder(spec), "Total order is kept by one pod at a time.")
	k.StaticMember = len(k.Stateful) > 0 && spec.Consumes() && !readsManually(spec)
}

func (k *Kubernetes) chooseReplicas(spec specs.Spec) {
	partitions := spec.Settings.Topic.Partitions
	switch {
	case k.SQLite:
		k.Replicas, k.ReplicasReason = 1, "Never more: a second pod would have a database of its own."
		if readsManually(spec) {
			numbers := make([]string, partitions)
			for p := range numbers {
				numbers[p] = strconv.Itoa(p)
			}
			k.Partitions = strings.Join(numbers, ",")
		}
	case readsManually(spec):
		k.Replicas, k.ReplicasReason = partitions, "Pod N reads partition N, so this must equal the number of partitions."
		k.Partitions = "$(POD_INDEX)"
	case hasTotalOrder(spec):
		k.Replicas, k.ReplicasReason = 1, "Total order cannot be shared among pods."
	case spec.Spool == specs.DiskSpool:
		k.Replicas, k.ReplicasReason = 2, "Remove a pod only while its spool is empty: its events would wait on its volume until it is back."
	default:
		k.Replicas, k.ReplicasReason = 2, "One goes on while the other is replaced."
		// A delayed service always lags, and more pods would multiply a rate limit.
		if spec.Consumes() && spec.Delay == 0 && spec.Settings.Consumer.RateLimit == 0 && partitions > k.Replicas {
			k.MaxReplicas = partitions
		}
	}
}

func (k *Kubernetes) chooseVolume(spec specs.Spec) {
	const databaseGiB = 10
	gib := 0
	if spec.Spool == specs.DiskSpool {
		// A quarter more is for the file system's own needs.
		gib, k.MountPath = int(math.Ceil(float64(spec.Settings.Spool.MaxBytes)*1.25/(1<<30))), "/data"
	}
	if k.SQLite {
		gib, k.MountPath = gib+databaseGiB, "/data/pod-0"
	}
	if gib > 0 {
		k.Volume = fmt.Sprint(gib, "Gi")
	}
}

func readsManually(spec specs.Spec) bool {
	return spec.Consumes() && spec.Balancer == specs.BalanceManual
}

// hasTotalOrder reports whether all of the service's inputs have it.
func hasTotalOrder(spec specs.Spec) bool {
	for _, in := range spec.Inputs {
		if in.Ordering != specs.OrderTotal {
			return false
		}
	}
	return true
}

var notInResourceName = regexp.MustCompile(`[^a-z0-9]+`)

// resourceName returns text if it is a DNS label of at most limit characters. Otherwise it
// returns one that is like it, and that ends in a hash to keep different texts apart.
func resourceName(text string, limit int) string {
	name := strings.Trim(notInResourceName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if name == text && len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(text))
	hash := fmt.Sprintf("-%x", sum[:4])
	return strings.TrimRight(name[:min(len(name), limit-len(hash))], "-") + hash
}

func (s *selection) kubernetes(spec specs.Spec) {
	k := Data{Spec: spec}.Kubernetes()
	shared := s.read("project/" + kubernetesDir + "parts.tmpl")
	for _, file := range []part{
		always("kustomization.yaml"), always("settings.env"), always("workload.yaml"), always("job.yaml"),
		{"components/keda/kustomization.yaml", k.MaxReplicas > 0},
		{"components/keda/scaler.yaml", k.MaxReplicas > 0},
		always("components/prometheus/kustomization.yaml"),
		always("components/prometheus/monitor.yaml"),
		always("components/strimzi/kustomization.yaml"),
		always("components/strimzi/user.yaml"),
		always("components/strimzi/topics.yaml"),
		{"components/strimzi/input-topics.yaml", !spec.Produces()},
	} {
		if path := kubernetesDir + file.name; file.wanted {
			s.sources = append(s.sources, Source{Path: path, Owner: Shared, Text: append(s.read("project/"+path+".tmpl"), shared...)})
		}
	}

	// The rules are the template of deploy/alerts.yaml, indented to be a resource's spec.
	const rules = kubernetesDir + "components/prometheus/rules.yaml"
	text := s.read("project/" + rules + ".tmpl")
	for line := range bytes.Lines(s.read("project/deploy/alerts.yaml.tmpl")) {
		if len(line) > 1 {
			text = append(text, "  "...)
		}
		text = append(text, line...)
	}
	s.sources = append(s.sources, Source{Path: rules, Owner: Shared, Text: text})
	s.add("project/deploy/dashboard.json.tmpl", "deploy/dashboard.json", Shared, Template)
}
