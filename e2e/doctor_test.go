package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
)

// oneController is what doctor says of every test cluster.
const oneController = "warning controller-quorum"

func deploymentOf(r *rig.Rig, kafka *servers.Kafka) []string {
	return []string{"KAFKA_BROKERS=" + strings.Join(kafka.Brokers, ","), "KAFKA_TOPIC=" + r.Topic, "KAFKA_GROUP=" + r.Group}
}

func TestDoctorFindsEachUnsafeSettingAndItsFixCuresIt(t *testing.T) {
	t.Parallel()
	r := lab.New(t, delayed)
	env, args := deploymentOf(r, lab.Servers.Kafka), []string{sourceOf(t, delayed)}
	awaitDiagnosis(t, env, args, 0, true, oneController)
	awaitDiagnosis(t, env, append(args, "--strict"), 1, true, oneController)

	settingFix := regexp.MustCompile(`^kafka-configs.sh --bootstrap-server \S+ --alter --topic (\S+) --add-config (\S+)=(\S+)$`)
	for _, tc := range []struct{ topic, setting, want string }{
		{r.Topic, "min.insync.replicas=1", "unsafe min-insync-replicas"},
		{r.Topic, "min.insync.replicas=3", "unsafe min-insync-replicas"},
		{r.Topic, "min.insync.replicas=4", "unsafe min-insync-replicas"},
		{r.Topic, "unclean.leader.election.enable=true", "unsafe unclean-election"},
		{r.Topic, "max.message.bytes=65536", "unsafe record-size"},
		{r.Topic, "compression.type=gzip", "warning compression"},
		{r.Topic, "retention.ms=1000", "unsafe retention-delay"},
		{r.Topic, "retention.bytes=1048576", "warning retention-delay"},
		{r.Topic, "cleanup.policy=compact", "warning compaction"},
		{r.Topic, "message.timestamp.type=CreateTime", "unsafe timestamp-type"},
		{r.DeadLetters, "max.message.bytes=1000512", "unsafe record-size"},
		{r.DeadLetters, "retention.ms=86400000", "warning retention-dead-letters"},
		{r.DeadLetters, "cleanup.policy=compact", "unsafe compaction"},
	} {
		key, value, _ := strings.Cut(tc.setting, "=")
		r.SetConfig(tc.topic, key, value)
		status := 0
		if strings.HasPrefix(tc.want, "unsafe") {
			status = 1
		}
		// Being exact, this also shows that the last fix has worked.
		findings := awaitDiagnosis(t, env, args, status, true, oneController, tc.want+" "+tc.topic)
		f := findings[slices.IndexFunc(findings, func(f auditFinding) bool { return f.Topic == tc.topic })]
		fix := settingFix.FindStringSubmatch(f.Fix)
		if fix == nil || f.Risk == "" {
			t.Fatalf("with %s, the finding lacks a risk or a fix: %+v", tc.setting, f)
		}
		r.SetConfig(fix[1], fix[2], fix[3])
	}
	awaitDiagnosis(t, env, args, 0, true, oneController)
}

func TestDoctorOnATopicWithoutAProject(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched, rig.InputReplicas([]int32{1}, []int32{2}))
	topic := []string{"--brokers", strings.Join(lab.Servers.Kafka.Brokers, ","), "--topic", r.Topic}
	on := func(flags string) []string { return slices.Concat(topic, strings.Fields(flags)) }
	at := " " + r.Topic

	awaitDiagnosis(t, nil, on("--semantics at-least-once"), 1, true,
		oneController, "unsafe replication-factor"+at, "unsafe min-insync-replicas"+at, "unknown retention-lag"+at)
	awaitDiagnosis(t, nil, on("--semantics at-most-once --role producer"), 0, false, "warning replication-factor"+at)
	awaitDiagnosis(t, nil, on("--profile strict-order"), 1, false, "unsafe partitions"+at)
	awaitDiagnosis(t, nil, on("--semantics exactly-once --dedupe redis --set dedupe.retention=1h"), 1, false, "warning retention-ids"+at)
	awaitDiagnosis(t, nil, on("--profile exactly-once-kafka --output-topic "+r.Output), 1, false, "unsafe topic "+r.Output)

	// The group is at the start of records that are five days into their week.
	var old []*kgo.Record
	for range 3 {
		old = append(old, &kgo.Record{Topic: r.Topic, Timestamp: time.Now().Add(-5 * 24 * time.Hour)})
	}
	var start, later kadm.Offsets
	start.AddOffset(r.Topic, 0, 0, -1)
	later.AddOffset(r.Topic, 0, 2, -1)
	if err := errors.Join(r.NewClient().ProduceSync(t.Context(), old...).FirstErr(), r.Admin.CommitAllOffsets(t.Context(), r.Group, start)); err != nil {
		t.Fatal(err)
	}
	behind := on("--semantics at-most-once --group " + r.Group)
	awaitDiagnosis(t, nil, behind, 0, false, "warning retention-lag"+at)
	if _, err := r.Admin.DeleteRecords(t.Context(), later); err != nil {
		t.Fatal(err)
	}
	awaitDiagnosis(t, nil, behind, 1, false, "unsafe retention-lag"+at)
}

func TestServiceWarnsOfAnUnsafeTopicAndRuns(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched, rig.InputTopic(1, "unclean.leader.election.enable=true"))
	env := deploymentOf(r, lab.Servers.Kafka)
	want := awaitDiagnosis(t, env, []string{sourceOf(t, untouched)}, 1, true, oneController, "unsafe unclean-election "+r.Topic)[0]
	if ran := execute(t, env, "", binaryOf(t, untouched), "topics", "check"); ran.status != 1 || !strings.Contains(ran.stdout, want.Fix) {
		t.Errorf("topics check does not fail with %q: %v", want.Fix, ran)
	}
	r.Send(rig.Deposits(0, 0, 1)...)
	a := r.Start("a")
	a.AwaitLog(1, "UNSAFE", rig.Complaint, rig.Mentions(want.Fix))
	a.AwaitLog(1, rig.LogHandled)
}

// This test kills a broker, so it does not run beside the others.
func TestDoctorSeesADeadBroker(t *testing.T) {
	lab := disruptibleLab(t)
	kafka := lab.Servers.Kafka
	r := lab.New(t, untouched, rig.InputReplicas([]int32{1}, []int32{2}))
	args := []string{sourceOf(t, untouched)}
	t.Cleanup(func() {
		if err := kafka.Restore(context.WithoutCancel(t.Context())); err != nil {
			t.Error(err)
		}
	})

	kafka.KillBrokers(1) // the first of KAFKA_BROKERS
	findings := awaitDiagnosis(t, deploymentOf(r, kafka), args, 1, false, "unsafe brokers",
		"unsafe in-sync-replicas "+r.Topic, "warning in-sync-replicas "+r.DeadLetters, "warning in-sync-replicas __consumer_offsets")
	for _, want := range []string{"brokers [1] are down", "partitions [0] have no leader"} {
		if !slices.ContainsFunc(findings, func(f auditFinding) bool { return strings.Contains(f.Found, want) }) {
			t.Errorf("no finding says %q: %+v", want, findings)
		}
	}
}

// That the wait for a silent broker ends within ten seconds is tested on a fake
// clock, in package audit.
func TestUnreachableClusterExitsWith2(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts, and nobody reads
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	env := []string{"KAFKA_BROKERS=" + silent.Addr().String()}
	requireNoAnswer := func(ran outcome) {
		if ran.status != 2 || !strings.Contains(ran.stderr, "no broker answers at "+silent.Addr().String()) {
			t.Error(ran)
		}
	}
	requireNoAnswer(runDoctor(t, env, "--topic", "any", "--semantics", "at-least-once"))
	silent.Close()
	requireNoAnswer(runDoctor(t, env, "--topic", "any", "--semantics", "at-least-once"))
	requireNoAnswer(execute(t, env, "", binaryOf(t, untouched), "topics", "check"))
}

func runDoctor(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	return execute(t, env, "", lab.Builder.Kgen(), append([]string{"doctor"}, args...)...)
}

type auditFinding struct{ Check, Topic, Status, Found, Risk, Fix string }

func (o outcome) findings(t *testing.T) []auditFinding {
	t.Helper()
	var report struct{ Findings []auditFinding }
	if err := json.Unmarshal([]byte(o.stdout), &report); err != nil {
		t.Fatalf("%v: %v", err, o)
	}
	return report.Findings
}

// awaitDiagnosis waits until doctor's findings that are not ok include those
// wanted, each as "STATUS CHECK TOPIC", and with exactly, no others. Brokers
// learn of a change in their own time.
func awaitDiagnosis(t *testing.T, env, args []string, status int, exactly bool, want ...string) (findings []auditFinding) {
	t.Helper()
	err := await.Until(t.Context(), 90*time.Second, func(context.Context) error {
		ran := runDoctor(t, env, append([]string{"--json"}, args...)...)
		var got []string
		findings = ran.findings(t)
		for _, f := range findings {
			if f.Status != "ok" {
				got = append(got, strings.TrimSpace(f.Status+" "+f.Check+" "+f.Topic))
			}
		}
		missing := slices.ContainsFunc(want, func(w string) bool { return !slices.Contains(got, w) })
		if ran.status != status || missing || exactly && len(got) != len(want) {
			return fmt.Errorf("want exit status %d with %q, and got %q: %v", status, want, got, ran)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return findings
}
