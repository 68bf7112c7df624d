//go:build ecosystem

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/servers"
)

func podsGiveTheServiceWhatItNeeds(t *testing.T, cluster *servers.Kubernetes) {
	const oneDeposit = `{"account":"a1","amount":100}` + "\n"
	run := func(name, flags string, test func(t *testing.T, d deployment)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDeployment(t, cluster, project.Project{Name: "kubernetes-" + name, Flags: flags}))
		})
	}
	brokers := strings.Join(lab.Servers.Kafka.Brokers, ",")

	run("transactions", "--profile exactly-once-kafka --name "+longestName+" --group K8s_01 --topic K8s.Orders,k8s_refunds --output-topic 1e3", func(t *testing.T, d deployment) {
		// The processes share this machine's host name, from which the transactional id is made.
		d.edit("workload.yaml", "replicas: 2", "replicas: 1")
		pods := d.launch(brokers)
		pods[0].exec("", "sample", "--topic", "K8s.Orders")
		if lag := pods[0].awaitOwners(); !strings.Contains(lag, pods[0].Metadata.Name) {
			t.Errorf("the group's member is not named after the pod:\n%s", lag)
		}
		d.finish(brokers, pods)
	})

	run("sqlite", "--profile webhook --dedupe sqlite --name k8s_hooks", func(t *testing.T, d deployment) {
		endpoint, delivered := startEndpoint(t)
		d.secret("k8s-hooks-secrets", "WEBHOOK_URL="+endpoint)
		pods := d.launch(brokers)
		pods[0].exec(oneDeposit, "produce")
		pods[0].check(await.Until(t.Context(), 90*time.Second, func(context.Context) error {
			if n := len(delivered()); n != 1 {
				return fmt.Errorf("the endpoint has got %d events", n)
			}
			return nil
		}))
		d.must("scale", "statefulset", "k8s-hooks", "--replicas", "2")
		if _, err := d.newPod(d.pods("service", 2)[1]); err == nil || !strings.Contains(err.Error(), "unable to open database file") {
			t.Errorf("a second pod did not fail to open a database: %v", err)
		}
		d.finish(brokers, pods)
	})

	run("servers", "--profile versioned --dedupe postgres --outbox postgres --spool redis --codec avro --name k8s-ledger", func(t *testing.T, d deployment) {
		d.secret("k8s-ledger-secrets", "DATABASE_URL="+d.server(servers.StartPostgres(t.Context()))+"\n", "REDIS_URL="+d.server(servers.StartRedis(t.Context())))
		d.edit("settings.env", "SCHEMA_REGISTRY_URL=", "SCHEMA_REGISTRY_URL="+d.server(servers.StartApicurio(t.Context())))
		d.finish(brokers, d.launch(brokers))
	})

	run("manual", "--semantics at-least-once --balancer manual --spool disk --name k8s-manual --set topic.partitions=3", func(t *testing.T, d deployment) {
		pods := d.launch(brokers)
		for i, p := range pods {
			p.check(await.Until(t.Context(), 90*time.Second, func(ctx context.Context) error {
				var status struct {
					Consumer struct{ Partitions []struct{ Partition int } }
				}
				if err := getJSON(ctx, "http://"+p.addr+"/status", &status); err != nil {
					return err
				}
				if read := status.Consumer.Partitions; len(pods) != 3 || len(read) != 1 || read[0].Partition != i {
					return fmt.Errorf("of %d pods, it reads %v", len(pods), read)
				}
				return nil
			}))
			if spooled, _ := os.ReadDir(p.volumes + "/data/spool"); len(spooled) == 0 {
				t.Errorf("the spool of %s is not on its volume", p.Metadata.Name)
			}
		}
		d.finish(brokers, pods)
	})

	// The test makes the two Secrets that Strimzi would.
	run("strimzi", "--semantics at-most-once --role producer --set topic.replication_factor=1 --set topic.min_insync_replicas=1 --name "+servers.SecureUser, func(t *testing.T, d deployment) {
		kafka, err := servers.StartSecureKafka(t.Context(), os.Getenv(servers.KafkaLibsVar))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(kafka.Stop)
		d.enable("strimzi")
		d.secret(servers.SecureUser, "password="+servers.SecurePassword)
		d.must("create", "secret", "generic", "my-cluster-cluster-ca-cert", "--from-file", "ca.crt="+kafka.Trusted.CA)
		pods := d.launch(kafka.SASL)
		pods[0].exec(oneDeposit, "produce")
		d.finish(kafka.Open, pods)
	})
}

func (d deployment) server(server *servers.Store, err error) (url string) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(server.Stop)
	return server.URL
}

func (d deployment) secret(name string, entries ...string) {
	d.t.Helper()
	args := []string{"create", "secret", "generic", name}
	for _, entry := range entries {
		args = append(args, "--from-literal", entry)
	}
	d.must(args...)
}

// launch applies the kustomization, runs the job to its end, and starts the service's pods.
func (d deployment) launch(brokers string) (pods []*pod) {
	d.t.Helper()
	d.edit("settings.env", "KAFKA_BROKERS=", "KAFKA_BROKERS="+brokers)
	replicas := d.apply().ofKind("Deployment", "StatefulSet")[0].Spec.Replicas
	job, err := d.newPod(d.pods("setup", 1)[0])
	job.check(err)
	job.check(job.complete(job.Spec.Containers))
	for _, r := range d.pods("service", replicas) {
		p, err := d.newPod(r)
		p.check(err)
		p.start()
		pods = append(pods, p)
	}
	return pods
}

// awaitOwners returns what lag prints once the group has a member.
func (p *pod) awaitOwners() (lag string) {
	p.t.Helper()
	p.check(await.Until(p.t.Context(), 90*time.Second, func(context.Context) error {
		if lag = p.exec("", "lag"); !strings.Contains(lag, "127.0.0.1") {
			return fmt.Errorf("no partition has an owner:\n%s", lag)
		}
		return nil
	}))
	return lag
}

// finish compares the dashboard and Strimzi's resources with the running service, and stops it.
func (d deployment) finish(brokers string, pods []*pod) {
	d.t.Helper()
	d.checkDashboard(pods)
	d.enable("strimzi")
	if strings.Contains(d.read("components/strimzi/kustomization.yaml"), "input-topics") {
		d.edit("components/strimzi/kustomization.yaml", "# - input-topics", "- input-topics")
	}
	d.must("delete", "jobs", "--all")
	declared := d.dryRun()
	pods[0].checkTopics(brokers, declared.ofKind("KafkaTopic"))
	pods[0].checkUser(declared.ofKind("KafkaUser")[0])
	for _, p := range pods {
		p.stop()
	}
}

// checkTopics compares the declared topics with those that the job has created.
func (p *pod) checkTopics(brokers string, declared resources) {
	p.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...))
	p.check(err)
	defer client.Close()
	admin, existing := kadm.NewClient(client), p.exec("", "topics", "apply")
	if n := strings.Count(existing, " exists"); n != len(declared) {
		p.t.Errorf("%d topics are declared, and topics apply says:\n%s", len(declared), existing)
	}
	for _, topic := range declared {
		spec := topic.Spec
		details, err := admin.ListTopics(p.t.Context(), spec.TopicName)
		p.check(err)
		p.check(details.Error())
		described, err := admin.DescribeTopicConfigs(p.t.Context(), spec.TopicName)
		p.check(err)
		configs := map[string]string{}
		for _, config := range described[0].Configs {
			if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
				configs[config.Key] = config.MaybeValue()
			}
		}
		if partitions := details[spec.TopicName].Partitions; len(partitions) != spec.Partitions || partitions.NumReplicas() != spec.Replicas || !maps.Equal(configs, spec.Config) {
			p.t.Errorf("%s has %d partitions, %d replicas and %v, but is declared with %d, %d and %v",
				spec.TopicName, len(partitions), partitions.NumReplicas(), configs, spec.Partitions, spec.Replicas, spec.Config)
		}
	}
}

// checkUser compares a KafkaUser with what acls prints in the pod.
func (p *pod) checkUser(user resource) {
	p.t.Helper()
	type entry struct {
		Type      string `json:"resource_type"`
		Name      string
		Pattern   string `json:"pattern_type"`
		Operation string
	}
	var commands []string
	for _, command := range []string{"run", "produce", "lag", "rewind", "dlq", "retries"} {
		if strings.Contains(p.read("../../README.md"), "\n| `"+command) {
			commands = append(commands, command)
		}
	}
	var printed struct{ ACLs []entry }
	var declared []entry
	p.check(json.Unmarshal([]byte(p.exec("", "acls", "--json", "--for", strings.Join(commands, ","))), &printed))
	for _, rule := range user.Spec.Authorization.ACLs {
		for _, operation := range rule.Operations {
			declared = append(declared, entry{rule.Resource.Type, rule.Resource.Name, rule.Resource.PatternType, operation})
		}
	}
	if len(declared) == 0 || !slices.Equal(declared, printed.ACLs) {
		p.t.Errorf("the user has %v, and acls prints %v", declared, printed.ACLs)
	}
}

// checkDashboard has Prometheus scrape the pods. Each query must then give a series with the
// labels of its legend, and each of the service's metrics must be in a query.
func (d deployment) checkDashboard(pods []*pod) {
	d.t.Helper()
	var targets []string
	for _, p := range pods {
		targets = append(targets, p.addr)
	}
	api := d.server(servers.StartPrometheus(d.t.Context(), "pods", targets...)) + "/api/v1/"
	text := d.read("../dashboard.json")
	var board struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(text), &board); err != nil || len(board.Panels) == 0 {
		d.t.Fatalf("the dashboard has no panels: %v", err)
	}
	variables, label := strings.NewReplacer("$job", "pods", "$__rate_interval", "1m"), regexp.MustCompile(`\{\{(\w+)\}\}`)
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			pods[0].check(await.Until(d.t.Context(), 90*time.Second, func(ctx context.Context) error {
				var answer struct {
					Data struct {
						Result []struct{ Metric map[string]string }
					}
				}
				if err := getJSON(ctx, api+"query?query="+url.QueryEscape(variables.Replace(target.Expr)), &answer); err != nil {
					return await.Hopeless(err)
				}
				if len(answer.Data.Result) == 0 {
					return fmt.Errorf("%s: %s has no series", panel.Title, target.Expr)
				}
				for _, name := range label.FindAllStringSubmatch(target.LegendFormat, -1) {
					if answer.Data.Result[0].Metric[name[1]] == "" {
						return fmt.Errorf("%s: %s has no label %s", panel.Title, target.Expr, name[1])
					}
				}
				return nil
			}))
		}
	}
	var names struct{ Data []string }
	pods[0].check(getJSON(d.t.Context(), api+"label/__name__/values", &names))
	unplotted := []string{"kgen_handler_seconds_sum", "kgen_handler_seconds_count", "kgen_outbox_oldest_row"}
	for _, name := range names.Data {
		if strings.HasPrefix(name, "kgen_") && !strings.Contains(text, name+"{") && !slices.Contains(unplotted, name) {
			d.t.Errorf("the dashboard lacks %s", name)
		}
	}
}
