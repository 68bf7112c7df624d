package audit_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestForbiddenSettingsAreUnknownAndTheRestIsStillChecked(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(2, "in"))
	b.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		resp := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		resp.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: "in", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return resp, nil, true
	})
	report, err := audit.Run(t.Context(), b.Config(), audit.Stored{Topic: "in", Durability: lossless}, audit.Order{Topic: "in", Total: true})
	if want := "unsafe partitions in; unknown min-insync-replicas in; unknown unclean-election in"; err != nil || problems(report) != want {
		t.Errorf("Run = %v\n%s", err, report.Text())
	}
}

func TestLagIsMeasuredAgainstRetention(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	b := brokertest.Start(t, kfake.SeedTopics(1, "in")) // kept for a week
	for _, age := range []time.Duration{6 * day, 6 * day, 4 * day, 4 * day, day} {
		b.Produce("in", &kgo.Record{Timestamp: time.Now().Add(-age)})
	}
	admin := kadm.NewClient(b.Client())
	at := func(offset int64) (offsets kadm.Offsets) {
		offsets.AddOffset("in", 0, offset, -1)
		return offsets
	}
	if _, err := admin.DeleteRecords(t.Context(), at(1)); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		commit int64
		wait   time.Duration
		want   string
	}{{0, 0, "1 records were deleted"}, {1, 0, "has 3 records to read"}, {1, 3 * day, "has 1 records to read"}, {4, 0, "no commit"}} {
		if err := admin.CommitAllOffsets(t.Context(), "g", at(tc.commit)); err != nil {
			t.Fatal(err)
		}
		report, err := audit.Run(t.Context(), b.Config(), audit.KeepsUp{Topic: "in", Group: "g", Wait: tc.wait})
		if err != nil || !strings.Contains(report.Text(), tc.want) {
			t.Errorf("%+v: Run = %v\n%s", tc, err, report.Text())
		}
	}
}

func TestEachTopicHasItsOwnLag(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "behind", "level"))
	b.Produce("behind", &kgo.Record{})
	var commits, deleted kadm.Offsets
	commits.AddOffset("behind", 0, 0, -1)
	commits.AddOffset("level", 0, 0, -1)
	deleted.AddOffset("behind", 0, 1, -1)
	admin := kadm.NewClient(b.Client())
	if err := admin.CommitAllOffsets(t.Context(), "g", commits); err != nil {
		t.Fatal(err)
	}
	if _, err := admin.DeleteRecords(t.Context(), deleted); err != nil {
		t.Fatal(err)
	}
	report, err := audit.Run(t.Context(), b.Config(),
		audit.KeepsUp{Topic: "behind", Group: "g"}, audit.KeepsUp{Topic: "level", Group: "g"}, audit.KeepsUp{Topic: "missing", Group: "g"})
	if err != nil || problems(report) != "unsafe retention-lag behind" || len(report.With(audit.OK)) != 1 {
		t.Errorf("Run = %v\n%s", err, report.Text())
	}
}

func TestWatchWarnsOfWhatIsUnsafe(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "in"))
	watch := &audit.Watch{Client: b.Config(), Needs: []audit.Need{audit.Stored{Topic: "in", Durability: lossless}}}
	brokertest.Go(t, func(ctx context.Context) error {
		watch.Run(ctx)
		return nil
	})
	b.AwaitLog(`"level":"WARN"`, "UNSAFE", "min.insync.replicas is 1", "--add-config min.insync.replicas=2")
	if got := watch.Latest().Verdict; got != audit.Unsafe {
		t.Errorf("the verdict is %s", got)
	}
}

func TestSilentBrokersAreGivenUpOnWithinTenSeconds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		silent := func(context.Context, string, string) (net.Conn, error) {
			conn, _ := net.Pipe()
			return conn, nil
		}
		began := time.Now()
		_, err := audit.Run(t.Context(), client.Config{
			Brokers: []string{"127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3"}, Log: slog.New(slog.DiscardHandler),
			Options: func() []kgo.Opt { return []kgo.Opt{kgo.Dialer(silent)} },
		}, allNeeds...)
		if err == nil || !strings.Contains(err.Error(), "no broker answers") || time.Since(began) > 9*time.Second {
			t.Errorf("Run = %v after %v", err, time.Since(began))
		}
	})
}
