package specs

import (
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/engine/service"
)

// KafkaTopic is a topic as topics apply creates it in an empty cluster.
type KafkaTopic struct {
	Name       string
	Partitions int
	Replicas   int
	Configs    map[string]string
	// Own is set for a topic that the service keeps for itself: its dead letters, their
	// receipts, its retries or its positions. The others are its inputs and outputs.
	Own bool
}

// KafkaTopics returns every topic of the service under its declared name: the inputs, the
// outputs, and then its own.
func (s Spec) KafkaTopics() (all []KafkaTopic) {
	limits := map[string]int{}
	for i, t := range s.topicPlan().Topics() {
		limits[t.Name] = t.SizeLimit(limits[t.TakesFrom])
		all = append(all, KafkaTopic{
			Name: t.Name, Partitions: int(t.Partitions), Replicas: t.ReplicationFactor,
			Configs: t.AllConfigs(limits[t.TakesFrom]), Own: i >= len(s.Inputs)+len(s.Outputs),
		})
	}
	return all
}

func (s Spec) topicPlan() service.TopicPlan {
	settings := s.Settings.Topic
	plan := service.TopicPlan{
		Group: s.Group, Delay: s.Delay, MaxRecordBytes: s.Settings.Producer.MaxRecordBytes,
		ReplicationFactor: settings.ReplicationFactor, MinInsyncReplicas: settings.MinInsyncReplicas, UncleanLeaderElection: settings.UncleanLeaderElection,
		HasDeadLetters: s.DeadLetters(), DeadLetters: s.DeadLetterPattern, HasPositions: s.PositionsTopic != "",
	}
	if s.RetriesDurably() {
		plan.Retries = retry.Topic{}
	}
	planned := func(topic string, ordering Ordering) service.PlannedTopic {
		t := service.PlannedTopic{Name: topic, Partitions: settings.Partitions, Retention: s.RetentionOf(topic)}
		if ordering == OrderTotal {
			t.Partitions = 1
		}
		return t
	}
	for i := range s.Inputs {
		plan.Inputs = append(plan.Inputs, planned(s.Inputs[i].Topic, s.Inputs[i].Ordering))
	}
	for _, topic := range s.Outputs {
		plan.Outputs = append(plan.Outputs, planned(topic, s.OutputOrdering()))
	}
	return plan
}
