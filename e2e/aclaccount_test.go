//go:build ecosystem

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/servers"
)

// complaint matches any mention of a missing permission.
var complaint = regexp.MustCompile(`(?i)authoriz|permission|grant `)

// A permission is an entry of acls --json.
type permission struct {
	Type      string `json:"resource_type"`
	Name      string
	Pattern   string `json:"pattern_type"`
	Operation string
	Commands  []string
}

func parsePermissions(t *testing.T, text string) []permission {
	t.Helper()
	var printed struct{ ACLs []permission }
	if err := json.Unmarshal([]byte(text), &printed); err != nil || len(printed.ACLs) == 0 {
		t.Fatalf("no ACLs in %s: %v", text, err)
	}
	return printed.ACLs
}

func (p permission) String() string {
	return strings.Join([]string{p.Operation, p.Type, p.Pattern, p.Name}, " ")
}

func (p permission) isNamedIn(text string) bool {
	resource := p.Type + " " + regexp.QuoteMeta(p.Name) + `[,:]`
	switch {
	case p.Type == "cluster":
		resource = "the cluster"
	case p.Pattern == "prefix": // an instance names its own
		resource = "transactional id " + regexp.QuoteMeta(p.Name)
	case p.Type == "transactionalId":
		resource = "transactional id " + regexp.QuoteMeta(p.Name) + `[,:]`
	}
	return regexp.MustCompile(`grant (.*; )?` + p.Operation + " on " + resource).MatchString(text)
}

func without(all []permission, one permission) []permission {
	return slices.DeleteFunc(slices.Clone(all), func(p permission) bool { return p.String() == one.String() })
}

// An account is a user of a secured cluster, and an administrator who looks after it.
type account struct {
	principal, open string
	env             []string
	client          *kgo.Client
	admin           *kadm.Client
}

func newAccount(t *testing.T, kafka *servers.SecureKafka, user string) *account {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Open), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	a := &account{principal: "User:" + user, open: kafka.Open, client: client, admin: kadm.NewClient(client), env: []string{
		"KAFKA_BROKERS=" + kafka.SASL, "KAFKA_TLS_CA_FILE=" + kafka.Trusted.CA,
		"KAFKA_SASL_MECHANISM=SCRAM-SHA-512", "KAFKA_SASL_USERNAME=" + user, "KAFKA_SASL_PASSWORD=" + servers.SecurePassword,
	}}
	altered, err := a.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: servers.SecurePassword}})
	if err := errors.Join(err, altered.Error()); err != nil {
		t.Fatal(err)
	}
	return a
}

func (a *account) creations(permissions []permission) (all []kmsg.CreateACLsRequestCreation) {
	for _, p := range permissions {
		c := kmsg.CreateACLsRequestCreation{
			ResourceName: p.Name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: a.principal, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow,
		}
		c.ResourceType, _ = kmsg.ParseACLResourceType(p.Type) // the broker refuses an unknown one
		c.Operation, _ = kmsg.ParseACLOperation(p.Operation)
		if p.Pattern == "prefix" {
			c.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
		}
		all = append(all, c)
	}
	return all
}

// differences returns the ACLs that the account lacks, and those that it has beyond them.
func (a *account) differences(ctx context.Context, want []permission) (lacking []kmsg.CreateACLsRequestCreation, extra []kmsg.DeleteACLsRequestFilter, _ error) {
	request := kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Principal: &a.principal, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	resp, err := request.RequestWith(ctx, a.client)
	if err != nil {
		return nil, nil, err
	}
	lacking = a.creations(want)
	for _, r := range resp.Resources {
		for _, held := range r.ACLs {
			i := slices.IndexFunc(lacking, func(c kmsg.CreateACLsRequestCreation) bool {
				return c.ResourceType == r.ResourceType && c.ResourceName == r.ResourceName && c.ResourcePatternType == r.ResourcePatternType && c.Operation == held.Operation
			})
			if i >= 0 {
				lacking = slices.Delete(lacking, i, i+1)
				continue
			}
			extra = append(extra, kmsg.DeleteACLsRequestFilter{
				ResourceType: r.ResourceType, ResourceName: &r.ResourceName, ResourcePatternType: r.ResourcePatternType,
				Principal: &a.principal, Operation: held.Operation, PermissionType: held.PermissionType,
			})
		}
	}
	return lacking, extra, kerr.ErrorForCode(resp.ErrorCode)
}

func (a *account) awaitExactly(t *testing.T, want []permission) {
	t.Helper()
	err := await.Until(t.Context(), time.Minute, func(ctx context.Context) error {
		lacking, extra, err := a.differences(ctx, want)
		if err == nil && len(lacking)+len(extra) > 0 {
			err = fmt.Errorf("%s lacks %v, and has %d ACLs too many", a.principal, lacking, len(extra))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// set leaves the account with exactly those permissions.
func (a *account) set(t *testing.T, want []permission) {
	t.Helper()
	lacking, extra, err := a.differences(t.Context(), want)
	if err == nil && len(lacking) > 0 {
		_, err = (&kmsg.CreateACLsRequest{Creations: lacking}).RequestWith(t.Context(), a.client)
	}
	if err == nil && len(extra) > 0 {
		_, err = (&kmsg.DeleteACLsRequest{Filters: extra}).RequestWith(t.Context(), a.client)
	}
	if err != nil {
		t.Fatal(err)
	}
	a.awaitExactly(t, want)
}

// runScript requires a script to grant exactly those permissions, with Kafka's own tool.
func (a *account) runScript(t *testing.T, script string, want []permission) {
	t.Helper()
	dir := t.TempDir()
	tool := "#!/bin/sh\nexec java -XX:TieredStopAtLevel=1 -cp \"$" + servers.KafkaLibsVar + "/*\" org.apache.kafka.tools.AclCommand \"$@\"\n"
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "kafka-acls.sh"), []byte(tool), 0o755), os.WriteFile(filepath.Join(dir, "grant"), []byte(script), 0o644)); err != nil {
		t.Fatal(err)
	}
	shell(t, dir, "sh -s -- --bootstrap-server "+a.open+" <grant", "PATH="+dir+":"+os.Getenv("PATH"))
	a.awaitExactly(t, want)
}

func (a *account) deleteTopics(t *testing.T, of []permission) {
	t.Helper()
	var names []string
	for _, p := range of {
		if p.Operation == "Create" {
			names = append(names, p.Name)
		}
	}
	err := await.Until(t.Context(), time.Minute, func(ctx context.Context) error {
		_, deleteErr := a.admin.DeleteTopics(ctx, names...)
		resp, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, a.client)
		if err == nil && slices.ContainsFunc(resp.Topics, func(topic kmsg.MetadataResponseTopic) bool { return slices.Contains(names, *topic.Topic) }) {
			err = errors.New("a topic is still there")
		}
		return errors.Join(deleteErr, err)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// produce writes to partition 0, with the key as the event's id.
func (a *account) produce(t *testing.T, topic, key, value string) {
	t.Helper()
	r := &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "id", Value: []byte(key)}}}
	if err := a.client.ProduceSync(t.Context(), r).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

// read returns the committed records of a topic.
func (a *account) read(t *testing.T, topic string) (records []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ends, listErr := a.admin.ListCommittedOffsets(ctx, topic)
	client, err := kgo.NewClient(kgo.SeedBrokers(a.open), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err := errors.Join(listErr, ends.Error(), err); err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	unread := ends[topic]
	for {
		for p, end := range unread {
			if end.Offset == 0 {
				delete(unread, p)
			}
		}
		if len(unread) == 0 {
			return records
		}
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[r.Partition].Offset {
				delete(unread, r.Partition)
			}
		}
	}
}
