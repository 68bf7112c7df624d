package service_test

import (
	"context"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

func signIn(user string) kgo.Opt { return kgo.SASL(plain.Auth{User: user, Pass: "p"}.AsMechanism()) }

// runRestricted runs a consumer of one record, whose account has the permissions that are given as
// "OPERATION TYPE NAME".
func runRestricted(t *testing.T, permissions ...string) (_ *brokertest.Broker, ended <-chan error) {
	var acls []kfake.ACL
	for _, p := range permissions {
		words := strings.Fields(p)
		operation, _ := kmsg.ParseACLOperation(words[0])
		resource, _ := kmsg.ParseACLResourceType(words[1])
		acls = append(acls, kfake.ACL{Resource: resource, Name: words[2], Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true})
	}
	b := brokertest.Start(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "admin", "p"), kfake.User("PLAIN", "s", "p", acls...))
	d := definition()
	d.Role = service.RoleConsumer
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Log, cfg.Security = b.ListenAddrs(), slog.New(slog.DiscardHandler), []kgo.Opt{signIn("admin")}
	if err := d.ApplyTopics(t.Context(), cfg, 1, nil); err != nil {
		t.Fatal(err)
	}
	admin := b.Client(signIn("admin"))
	if err := admin.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Value: []byte("a")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	commit := kmsg.NewPtrOffsetCommitRequest() // the group has run before
	commit.Group, commit.Topics = "g", []kmsg.OffsetCommitRequestTopic{{Topic: "in", TopicID: b.TopicInfo("in").TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1}}}}
	if _, err := commit.RequestWith(t.Context(), admin); err != nil {
		t.Fatal(err)
	}

	cfg.Log, cfg.Security = b.Config().Log, []kgo.Opt{signIn("s")}
	svc, err := service.Open(t.Context(), d, cfg, chain{Decode: decode, Handle: ignore})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = svc.Close(context.Background()) })
	done := make(chan error, 1)
	brokertest.Go(t, func(ctx context.Context) error {
		done <- svc.Run(ctx)
		return nil
	})
	return b, done
}

func TestServiceWithOnlyEssentialPermissionsWorksAndNamesTheRest(t *testing.T) {
	t.Parallel()
	b, _ := runRestricted(t, "Read topic in", "Read group g")
	b.AwaitCommit("g", "in", 0, 1)
	b.AwaitLog(`"level":"ERROR"`, "Write on topic in.g.dlt", "Write on topic in.g.pos", "DescribeConfigs on topic in,", "Describe on group g.replay", "`s acls`")
}

func TestServiceThatMayOnlyDescribeItsInputStops(t *testing.T) {
	t.Parallel()
	_, ended := runRestricted(t, "Describe topic in", "Read group g")
	brokertest.Eventually(t, "the service to stop", func() bool { return len(ended) > 0 })
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "Read on topic in,") || strings.Contains(err.Error(), "on group g,") {
		t.Errorf("got %v, want an error that names the input and not the group", err)
	}
}

func TestOperationsThatAreNotReportedCountAsGranted(t *testing.T) {
	t.Parallel()
	onlyDescribe := int32(1 << kmsg.ACLOperationDescribe)
	for reported, missing := range map[int32]int{math.MinInt32: 0, 0: 0, -1: 0, onlyDescribe: 1} {
		b := brokertest.Start(t, kfake.NumBrokers(1))
		b.ControlKey(kmsg.DescribeGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			resp, _ := request.ResponseKind().(*kmsg.DescribeGroupsResponse)
			resp.Groups = []kmsg.DescribeGroupsResponseGroup{{Group: "g", AuthorizedOperations: reported}}
			return resp, nil, true
		})
		p, err := b.Config().Permissions()
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Missing(t.Context(), acl.List{{Resource: acl.Group("g"), Operation: acl.Read}}); len(got) != missing {
			t.Errorf("with the operations %b, %v is missing, want %d", reported, got, missing)
		}
		p.Close()
	}
}
