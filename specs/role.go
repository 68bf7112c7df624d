package specs

import (
	"slices"

	"github.com/kgen/kgen/questions"
)

// Role says which ends of a topic a service holds.
type Role string

// The values of --role.
const (
	RoleBoth      Role = "both"
	RoleProducer  Role = "producer"
	RoleConsumer  Role = "consumer"
	RoleProcessor Role = "processor"
)

var (
	consumingRoles = []string{string(RoleBoth), string(RoleConsumer), string(RoleProcessor)}
	sendingRoles   = []string{string(RoleBoth), string(RoleProducer), string(RoleProcessor)}
)

// KeyRole is the key of --role.
const KeyRole = "role"

var roleQuestion = question{
	Question: questions.Question{
		Key:     KeyRole,
		Usage:   "which ends of the topic the service holds",
		Prompt:  "What does the service do?",
		Help:    "A topic is a named log of events in Kafka. Services send events to it, and others read and handle them. A processor's results are events on a second topic.",
		Default: string(RoleBoth),
		Choices: []questions.Choice{
			{Value: string(RoleBoth), Summary: "sends events to a topic, and handles them"},
			{Value: string(RoleProducer), Summary: "only sends events"},
			{Value: string(RoleConsumer), Summary: "only handles events that others send"},
			{Value: string(RoleProcessor), Summary: "handles events and sends the results to another topic"},
		},
	},
	store: func(s *Spec, value string) { s.Role = Role(value) },
}

// Consumes reports whether the service reads a topic.
func (s Spec) Consumes() bool { return s.Role != RoleProducer }

// Produces reports whether the service's own code and its produce command
// write to Topic. A processor's outputs are not counted.
func (s Spec) Produces() bool { return s.Role == RoleProducer || s.Role == RoleBoth }

// Processes reports whether the handler's outputs go to OutputTopic.
func (s Spec) Processes() bool { return s.Role == RoleProcessor }

// CanSend reports whether the team's code has a topic that it can send to.
func (s Spec) CanSend() bool { return s.Produces() || len(s.Outputs) > 0 }

// Sends reports whether the producer.* settings govern the service's events or
// outputs, as they do in all that CanSend but a transactional processor.
func (s Spec) Sends() bool { return s.CanSend() && !s.Transactional() }

// HasSample reports whether the project has the sample command: it has no produce
// command, or that would need more than a line to make a record for each route.
func (s Spec) HasSample() bool {
	return !s.IsPackage() && s.Consumes() && (!s.Produces() || s.Routed())
}

// checkRoleAnswers refuses an answer that means nothing to the role.
func checkRoleAnswers(s *Spec) *Refusal {
	for _, q := range allQuestions {
		if roles := q.Needs[KeyRole]; s.Given[q.Key] == "" || roles == nil || slices.Contains(roles, string(s.Role)) {
			continue
		}
		if q.Also != nil && s.Role == RoleConsumer && s.CanSend() {
			continue
		}
		instead := questions.Answers{q.Key: ""}
		switch {
		case q.Key == KeyOutputTopic:
			if s.Given[KeyRole] == "" && !s.HasOutbox() && !s.HasSpool() && (!s.Atomic() || !s.HasRedis()) {
				instead = questions.Answers{KeyRole: string(RoleProcessor)}
			}
			return Refuse(instead, "only a processor or a consumer has an output topic, and the role is %s", s.Role)
		case q.Key == KeySpool && s.Processes():
			return Refuse(instead, "a processor has no spool: while Kafka is away, its inputs wait in their topic")
		case q.Key == KeySpool && s.CanSend():
			return Refuse(instead, "only a service with the role both or producer has a spool; a consumer can keep what it sends in an outbox")
		case s.Consumes():
			return Refuse(instead, "%s is about sending events, and a consumer sends none without an output topic", questions.Flag(q.Key))
		default:
			return Refuse(instead, "%s is about reading a topic, and a producer reads none", questions.Flag(q.Key))
		}
	}
	return nil
}
