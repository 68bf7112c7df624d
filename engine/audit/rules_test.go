package audit_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/audit"
)

const (
	offsets      = "__consumer_offsets"
	transactions = "__transaction_state"
)

var (
	lossless  = audit.Durability{Replicas: 3, MinInSync: 2, Lossless: true}
	errDenied = errors.New("denied")

	allNeeds = []audit.Need{
		audit.Cluster{Durability: lossless},
		audit.Stored{Topic: "in", Durability: lossless},
		audit.Order{Topic: "in", Partitions: 2},
		audit.Uncompacted{Topic: "in"},
		audit.Writes{Topic: "in", MaxBytes: 1000, Compression: "none"},
		audit.Delay{Topic: "in", Length: time.Hour},
		audit.IDs{Topic: "in", Retention: 48 * time.Hour},
		audit.KeepsUp{Topic: "in", Group: "g"},
		audit.DeadLetters{Topic: "dead", From: "in", Headroom: 100},
		audit.Retries{Topic: "waiting", From: "in"},
		audit.Receipts{Stored: audit.Stored{Topic: "acked", Durability: lossless}},
		audit.Positions{Topic: "saved", Create: "orders topics apply"},
		audit.Offsets(lossless),
		audit.Transactions(lossless),
	}
)

// healthy meets allNeeds, each as narrowly as it can.
func healthy(changes ...change) audit.Facts {
	f := audit.Facts{Bootstrap: "b:1", Brokers: []int32{1, 2, 3}, Quorum: audit.Quorum{Voters: 3}, Topics: map[string]audit.Topic{}}
	for _, name := range []string{"in", "dead", "waiting", "acked", "saved", offsets, transactions} {
		whole := audit.Partition{Leader: 1, Replicas: []int32{1, 2, 3}, InSync: []int32{1, 2, 3}}
		f.Topics[name] = audit.Topic{Partitions: []audit.Partition{whole, whole}, Configs: audit.Configs{Values: map[string]string{
			"min.insync.replicas": "2", "unclean.leader.election.enable": "false", "max.message.bytes": "1000", "compression.type": "uncompressed",
			"cleanup.policy": "delete", "retention.ms": "172800000", "retention.bytes": "-1", "message.timestamp.type": "LogAppendTime",
		}}}
	}
	for _, c := range append([]change{
		set("dead", "max.message.bytes", "1100"), set("dead", "retention.ms", "-1"), set("saved", "cleanup.policy", "compact"),
		set("waiting", "max.message.bytes", "524288"), set("waiting", "retention.ms", "-1"), set("acked", "retention.ms", "-1"),
	}, changes...) {
		c(&f)
	}
	return f
}

type change func(*audit.Facts)

func set(topic, key, value string) change {
	return func(f *audit.Facts) { f.Topics[topic].Configs.Values[key] = value }
}

func second(topic string, leader int32, replicas, inSync int) change {
	brokers := []int32{1, 2, 3}
	return func(f *audit.Facts) {
		f.Topics[topic].Partitions[1] = audit.Partition{Leader: leader, Replicas: brokers[:replicas], InSync: brokers[:inSync]}
	}
}

func onePartition(topic string) change {
	return func(f *audit.Facts) {
		f.Topics[topic] = audit.Topic{Partitions: f.Topics[topic].Partitions[:1], Configs: f.Topics[topic].Configs}
	}
}

func failing(topic string, err error) change {
	return func(f *audit.Facts) { f.Topics[topic] = audit.Topic{Err: err, Configs: audit.Configs{Err: err}} }
}

func unread(topic string, u audit.Unread) change {
	return func(f *audit.Facts) { f.Unread = map[string]audit.Unread{topic: u} }
}

func uncreated(topic, key, factor string) change {
	return func(f *audit.Facts) {
		failing(topic, audit.ErrMissing)(f)
		f.BrokerConfigs.Values = map[string]string{key: factor}
	}
}

// problems lists the findings that are not ok.
func problems(r audit.Report) string {
	var lines []string
	for _, f := range r.Findings {
		if f.Status != audit.OK {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Status, f.Check, f.Topic)))
		}
	}
	return strings.Join(lines, "; ")
}

func TestEachFaultHasItsFindingAndNoOther(t *testing.T) {
	for _, tc := range []struct {
		fault     change
		want, fix string
	}{
		{func(*audit.Facts) {}, "", ""},
		{func(f *audit.Facts) { f.Brokers = []int32{1, 2} }, "unsafe brokers", "kafka-server-start"},
		{func(f *audit.Facts) { f.Brokers = []int32{1, 2, 4} }, "warning brokers", "kafka-server-start"},
		{func(f *audit.Facts) { f.Quorum.Voters = 2 }, "warning controller-quorum", "add-controller"},
		{func(f *audit.Facts) { f.Quorum.Silent = []int32{2} }, "warning controller-quorum", "controller.properties"},
		{func(f *audit.Facts) { f.Quorum.Err = errDenied }, "unknown controller-quorum", ""},
		{failing("in", audit.ErrMissing), "unsafe topic in", "--create --topic in --replication-factor 3"},
		{second("in", 1, 2, 2), "unsafe replication-factor in; unsafe min-insync-replicas in", "reassign-partitions"},
		{second("in", 1, 1, 1), "unsafe replication-factor in; unsafe min-insync-replicas in", "reassign-partitions"},
		{set("in", "min.insync.replicas", "1"), "unsafe min-insync-replicas in", "b:1 --alter --topic in --add-config min.insync.replicas=2"},
		{set("in", "min.insync.replicas", "3"), "unsafe min-insync-replicas in", "min.insync.replicas=2"},
		{set("in", "min.insync.replicas", "4"), "unsafe min-insync-replicas in", "min.insync.replicas=2"},
		{set("in", "min.insync.replicas", "two"), "unknown min-insync-replicas in", ""},
		{set("in", "unclean.leader.election.enable", "true"), "unsafe unclean-election in", "enable=false"},
		{second("in", -1, 3, 0), "unsafe in-sync-replicas in", "--describe"},
		{second("in", 1, 3, 1), "unsafe in-sync-replicas in", "--describe"},
		{second("in", 1, 3, 2), "warning in-sync-replicas in", "--describe"},
		{set("in", "max.message.bytes", "999"), "unsafe record-size in", "max.message.bytes=1000"},
		{set("in", "max.message.bytes", "1001"), "unsafe record-size dead", "--topic dead --add-config max.message.bytes=1101"},
		{set("in", "compression.type", "producer"), "", ""},
		{set("in", "compression.type", "gzip"), "warning compression in", "compression.type=producer"},
		{set("in", "message.timestamp.type", "CreateTime"), "unsafe timestamp-type in", "LogAppendTime"},
		{set("in", "retention.ms", "3600000"), "unsafe retention-delay in", "retention.ms=608400000"},
		{set("in", "retention.bytes", "4096"), "warning retention-delay in", "retention.bytes=-1"},
		{set("in", "retention.ms", "259200000"), "warning retention-ids in", "dedupe.retention=144h"},
		{set("in", "retention.ms", "9223372036854775807"), "warning retention-ids in", "dedupe.retention=87600h"},
		{set("in", "cleanup.policy", "delete, compact"), "warning compaction in", "cleanup.policy=delete"},
		{set("in", "cleanup.policy", "compact"), "warning compaction in; warning retention-ids in", "cleanup.policy=delete"},
		{set("dead", "cleanup.policy", "compact"), "unsafe compaction dead", "cleanup.policy=delete"},
		{failing("saved", audit.ErrMissing), "warning positions saved", "orders topics apply"},
		{set("saved", "cleanup.policy", "compact,delete"), "unsafe positions saved", "cleanup.policy=compact"},
		{set("dead", "retention.ms", "1000"), "warning retention-dead-letters dead", "retention.ms=-1"},
		{set("dead", "retention.bytes", "1000"), "warning retention-dead-letters dead", "retention.bytes=-1"},
		{set("waiting", "retention.ms", "1000"), "unsafe retention-retries waiting", "retention.ms=-1"},
		{set("waiting", "retention.bytes", "1000"), "unsafe retention-retries waiting", "retention.bytes=-1"},
		{set("waiting", "cleanup.policy", "compact"), "unsafe compaction waiting", "cleanup.policy=delete"},
		{set("waiting", "max.message.bytes", "524287"), "unsafe record-size waiting", "max.message.bytes=524288"},
		{set("acked", "retention.ms", "1000"), "unsafe retention-receipts acked", "retention.ms=-1"},
		{set("acked", "retention.bytes", "1000"), "unsafe retention-receipts acked", "retention.bytes=-1"},
		{failing("acked", audit.ErrMissing), "", ""},
		{onePartition("waiting"), "unsafe partitions waiting", "--alter --topic waiting --partitions 2"},
		{unread("in", audit.Unread{Ageing: 1}), "warning retention-lag in", "retention.ms=345600000"},
		{unread("in", audit.Unread{Deleted: 1}), "unsafe retention-lag in", "retention.ms"},
		{unread("in", audit.Unread{Err: errDenied}), "unknown retention-lag in", ""},
		{second(offsets, 1, 1, 1), "unsafe replication-factor " + offsets + "; warning min-insync-replicas " + offsets, "reassign"},
		{set(transactions, "unclean.leader.election.enable", "true"), "unsafe unclean-election " + transactions, "enable=false"},
		{failing(offsets, errDenied), "unknown replication-factor " + offsets, ""},
		{failing(offsets, audit.ErrMissing), "unknown replication-factor " + offsets, ""},
		{uncreated(offsets, "offsets.topic.replication.factor", "3"), "", ""},
		{uncreated(offsets, "offsets.topic.replication.factor", "4"), "unsafe replication-factor " + offsets, "more machines"},
		{uncreated(transactions, "transaction.state.log.replication.factor", "1"), "unsafe replication-factor " + transactions, "factor=3"},
	} {
		report := audit.Judge(healthy(tc.fault), allNeeds...)
		worst := report.Findings[0]
		if problems(report) != tc.want || !strings.Contains(worst.Fix, tc.fix) || (worst.Risk == "") != (tc.fix == "") || report.Verdict != worst.Status {
			t.Errorf("want %q, fixed by %q; got %q:\n%s", tc.want, tc.fix, problems(report), report.Text())
		}
	}
}

func TestOneBrokerIsOneLine(t *testing.T) {
	facts := healthy(func(f *audit.Facts) {
		f.Brokers = []int32{1}
		for _, topic := range f.Topics {
			topic.Configs.Values["min.insync.replicas"] = "1"
			for i := range topic.Partitions {
				topic.Partitions[i] = audit.Partition{Leader: 1, Replicas: []int32{1}, InSync: []int32{1}}
			}
		}
	}, set("dead", "cleanup.policy", "compact"))
	report := audit.Judge(facts, allNeeds...)
	if got := problems(report.Causes()); got != "unsafe brokers; unsafe compaction dead" || strings.Count(report.Text(), "\nunsafe") != 1 || len(report.With(audit.Unsafe)) < 5 {
		t.Errorf("the causes are %q, of:\n%s", got, problems(report))
	}
}

func TestTheSameFactsMatterAsMuchAsTheNeedSays(t *testing.T) {
	facts := healthy(set("in", "cleanup.policy", "compact"), set("in", "unclean.leader.election.enable", "true"), second(offsets, 1, 2, 2))
	lossy := audit.Durability{Replicas: 3, MinInSync: 1}
	for _, tc := range []struct {
		need audit.Need
		want string
	}{
		{audit.Uncompacted{Topic: "in", Strictly: true}, "unsafe compaction in"},
		{audit.Order{Topic: "in", Partitions: 1, Total: true}, "unsafe partitions in"},
		{audit.Order{Topic: "in", Partitions: 1}, "warning partitions in"},
		{audit.Order{Topic: "in", Partitions: 6}, ""},
		{audit.Stored{Topic: "in", Durability: lossy}, "warning unclean-election in"},
		{audit.Stored{Topic: "in", Durability: audit.Durability{Replicas: 1, MinInSync: 1, UncleanElection: true}}, ""},
		{audit.Offsets(lossy), "unsafe replication-factor " + offsets + "; warning min-insync-replicas " + offsets},
		{audit.Transactions(audit.Durability{Replicas: 5, MinInSync: 3, Lossless: true}), ""},
	} {
		if got := problems(audit.Judge(facts, tc.need)); got != tc.want {
			t.Errorf("%+v: got %q, want %q", tc.need, got, tc.want)
		}
	}
}

func TestWhatCannotBeReadIsNeverOK(t *testing.T) {
	report := audit.Judge(healthy(failing("in", errDenied), failing("dead", errDenied)), allNeeds...)
	if slices.ContainsFunc(report.With(audit.OK), func(f audit.Finding) bool { return f.Topic == "in" || f.Topic == "dead" }) {
		t.Errorf("a check passed without its facts:\n%s", report.Text())
	}
	if report.Verdict != audit.Unknown || report.Fails(false) || !report.Fails(true) || !strings.Contains(report.Text(), "not everything could be checked") {
		t.Errorf("the verdict is %s:\n%s", report.Verdict, report.Text())
	}
}
