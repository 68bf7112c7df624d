package topics_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestApplyCreatesAndNeverAlters(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "old"))
	topic := func(name string, replicas int) topics.Topic {
		return topics.Topic{Name: name, Partitions: 4, ReplicationFactor: replicas, MinInsyncReplicas: 2}
	}
	var created []bool
	err := topics.Apply(t.Context(), b.Config(), func(_ string, isNew bool) { created = append(created, isNew) },
		topic("old", 3), topic("new", 3), topic("wide", 4))
	if err == nil || !strings.Contains(err.Error(), "needs 4 live brokers") || !slices.Equal(created, []bool{false, true}) {
		t.Errorf("Apply = %v, having reported %v", err, created)
	}
	if old, made := len(b.PartitionInfos("old")), len(b.PartitionInfos("new")); old != 1 || made != 4 {
		t.Errorf("the topics have %d and %d partitions, want 1 and 4", old, made)
	}
}

func TestAwaitNamesAMissingTopicAndItsCure(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "there"))
	if err := topics.Await(t.Context(), b.Config(), "there", "missing"); err == nil || !strings.Contains(err.Error(), "missing does not exist: create it with `test topics apply`") {
		t.Errorf("Await = %v", err)
	}
}

func TestSettingThatTheClusterForbidsIsLeftOut(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	b.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		req := r.(*kmsg.CreateTopicsRequest)
		if !slices.ContainsFunc(req.Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == "min.insync.replicas" }) {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: req.Topics[0].Topic, ErrorCode: kerr.PolicyViolation.Code}}
		return resp, nil, true
	})
	err := topics.Apply(t.Context(), b.Config(), nil,
		topics.Topic{Name: "new", Partitions: 1, ReplicationFactor: 3, MinInsyncReplicas: 2, Configs: map[string]string{"retention.ms": "-1"}})
	if err != nil || b.Log.Count("left out") != 1 || b.Log.Count("left out", "min.insync.replicas") != 1 {
		t.Fatalf("Apply = %v", err)
	}
	if kept := b.TopicInfo("new").Configs["retention.ms"]; kept == nil || *kept != "-1" {
		t.Error("a setting that the cluster allows was left out too")
	}
}
