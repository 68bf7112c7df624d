package specs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// Input is a topic that --topic names, with the answers that hold for it. The
// service reads it, unless it is a producer.
type Input struct {
	Topic string
	Format
	IDFrom    string
	Ordering  Ordering
	OnFailure OnFailure
	Retention topics.Retention

	TypeFrom      string // empty without events
	Events        []string
	Ignore        []string
	IgnoresOthers bool

	IDScope       IDScope
	SkipsMismatch bool // dedupe.mismatch is skip for this input

	DeadLetterTopic string // empty unless the service has dead letters
	ReceiptsTopic   string // likewise
	PositionsTopic  string // empty unless the service reads it and has no store
	RetryTopic      string // empty unless the service retries durably
}

// IDKind is the first part of IDFrom: header, field, key, offset or func.
func (in Input) IDKind() string { return kindOf(in.IDFrom) }

// IDName is the header's name or the field's path in IDFrom, if it has one.
func (in Input) IDName() string { return nameOf(in.IDFrom) }

// TypeKind is the first part of TypeFrom: header, field or schema, or empty without events.
func (in Input) TypeKind() string { return kindOf(in.TypeFrom) }

// TypeName is the header's name or the field's path in TypeFrom.
func (in Input) TypeName() string { return nameOf(in.TypeFrom) }

func kindOf(source string) string {
	kind, _, _ := strings.Cut(source, ":")
	return kind
}

func nameOf(source string) string {
	_, name, _ := strings.Cut(source, ":")
	return name
}

// Answers returns what holds for the input, under the keys that --input takes.
func (in Input) Answers() questions.Answers {
	ignore := in.Ignore
	if in.IgnoresOthers {
		ignore = slices.Concat(ignore, []string{IgnoreOthers})
	}
	return in.Format.Answers().With(retentionAnswers(in.Retention)).With(questions.Answers{
		KeyTypeFrom: in.TypeFrom, KeyEvents: questions.List(in.Events...), KeyIgnore: questions.List(ignore...),
		KeyIDFrom: in.IDFrom, KeyOrdering: string(in.Ordering),
		KeyOnFailure: string(in.OnFailure), KeyIDScope: string(in.IDScope),
	})
}

// inputQuestions are in the order of an entry in kgen.yaml.
var inputQuestions = slices.Concat(
	[]questions.Question{typeFromQuestion, eventsQuestion, ignoreQuestion},
	formatQuestions,
	[]questions.Question{idFromQuestion.Question, orderingQuestion.Question, onFailureQuestion.Question, idScopeQuestion},
	retentionQuestions,
)

// fillInputs gives s its inputs, once it has the answers of the whole service.
func fillInputs(s *Spec, all questions.Answers) {
	for _, topic := range questions.Items(all[KeyTopic]) {
		s.Inputs = append(s.Inputs, newInput(s, topic, s.resolveOwn(topic, all)))
	}
	if len(s.Inputs) == 0 { // the module gave no name, which checkName refuses
		s.Inputs = []Input{newInput(s, "", nil)}
	}
	s.Common = newInput(s, s.Inputs[0].Topic, nil)
	if len(s.Inputs) == 1 {
		s.Common = s.Inputs[0]
	}
	s.take(&s.Inputs[0])
}

// resolveOwn adds a topic's own answers to the resolved ones, and returns them.
func (s *Spec) resolveOwn(topic string, all questions.Answers) questions.Answers {
	own := all.Own(topic)
	for _, q := range inputQuestions {
		if value, ok := own[q.Key]; ok && (!isUnstated(q, value) || !isUnstated(q, all[q.Key])) {
			s.Resolved[questions.InputKey(topic, q.Key)] = value
		}
	}
	return own
}

func newInput(s *Spec, topic string, own questions.Answers) Input {
	ignore := questions.Items(own[KeyIgnore])
	in := Input{
		Topic:         topic,
		Format:        formatOf(s.Resolved, own),
		IDFrom:        cmp.Or(own[KeyIDFrom], s.IDFrom),
		Ordering:      cmp.Or(Ordering(own[KeyOrdering]), s.Ordering),
		OnFailure:     cmp.Or(OnFailure(own[KeyOnFailure]), s.OnFailure),
		Retention:     retentionOf(s.Resolved, own),
		TypeFrom:      own[KeyTypeFrom],
		Events:        questions.Items(own[KeyEvents]),
		IgnoresOthers: slices.Contains(ignore, IgnoreOthers),
		IDScope:       cmp.Or(IDScope(own[KeyIDScope]), ScopeGroup),
	}
	in.Ignore = slices.DeleteFunc(ignore, func(name string) bool { return name == IgnoreOthers })
	in.DeadLetterTopic, in.PositionsTopic, in.RetryTopic = s.ownTopics(topic)
	if s.DeadLetters() {
		in.ReceiptsTopic = deadletter.ReceiptsTopic(topic, s.Group)
	}
	return in
}

// ownTopics names the topics that the service keeps for an input, where it has them.
func (s *Spec) ownTopics(topic string) (deadLetters, positionsTopic, retries string) {
	if s.DeadLetters() {
		deadLetters = s.DeadLetterPattern.Topic(topic, s.Group)
	}
	if s.Consumes() && !s.HasStore() {
		positionsTopic = positions.Topic(topic, s.Group)
	}
	if s.RetriesDurably() {
		retries = retry.TopicName(topic, s.Group)
	}
	return deadLetters, positionsTopic, retries
}

// take copies an input's answers to the fields of s that have the same names.
func (s *Spec) take(in *Input) {
	s.Topic, s.Codec, s.IDFrom, s.Ordering, s.OnFailure = in.Topic, in.Codec, in.IDFrom, in.Ordering, in.OnFailure
	s.DeadLetterTopic, s.PositionsTopic, s.RetryTopic = in.DeadLetterTopic, in.PositionsTopic, in.RetryTopic
}

// For returns s as it is for one of its inputs, or for Common: Topic, Codec,
// IDFrom and the like are those of in, and conditions are about in alone.
func (s Spec) For(in Input) Spec {
	s.take(&in)
	s.focus = &in
	if in.Ordering == OrderTotal {
		s.Settings.Topic.Partitions = 1
	}
	s.Settings.Dedupe.Mismatch = mismatchFail
	if in.SkipsMismatch {
		s.Settings.Dedupe.Mismatch = mismatchSkip
	}
	return s
}

// input returns the input that the fields of s are about.
func (s *Spec) input() Input {
	if s.focus != nil {
		return *s.focus
	}
	if len(s.Inputs) == 0 {
		return Input{}
	}
	return s.Inputs[0]
}

// Answer returns a resolved answer, or "" if it does not apply. For one that
// each input has, it is that of the input that Topic names.
func (s *Spec) Answer(key string) string {
	value := s.Resolved[key]
	switch {
	case key == KeyTopicRetention || key == KeyCleanup:
		return retentionAnswer(s.input().Retention, key)
	case key == KeyEnvelope:
		return string(s.input().Envelope)
	case key == KeySubjectStrategy && !s.Codec.UsesRegistry():
		return ""
	case key == KeySubjectStrategy:
		return string(s.input().Subjects)
	case value == "":
		return ""
	case key == KeyTopic:
		return s.Topic
	case key == KeyCodec:
		return string(s.Codec)
	case key == KeyIDFrom:
		return s.IDFrom
	case key == KeyOrdering:
		return string(s.Ordering)
	case key == KeyOnFailure:
		return string(s.OnFailure)
	}
	return value
}

// Input returns the input that has a topic.
func (s Spec) Input(topic string) (Input, bool) {
	if i := slices.Index(s.InputTopics(), topic); i >= 0 {
		return s.Inputs[i], true
	}
	return Input{}, false
}

// InputTopics returns the topic of each input.
func (s Spec) InputTopics() []string {
	names := make([]string, len(s.Inputs))
	for i := range s.Inputs {
		names[i] = s.Inputs[i].Topic
	}
	return names
}

// SeveralTopics reports whether the service has several inputs or several outputs.
func (s Spec) SeveralTopics() bool { return len(s.Inputs) > 1 || len(s.Outputs) > 1 }

// CheckEach returns the first refusal that check has for the answers of the
// whole service, or for those of an input. The refusal then names the input,
// and its repair changes that input only.
func CheckEach(s *Spec, check func(*Spec) *Refusal) *Refusal {
	if len(s.Inputs) == 1 {
		return check(s).about(s, s.Topic)
	}
	common := s.For(s.Common)
	if refusal := check(&common); refusal != nil {
		return refusal
	}
	for i := range s.Inputs {
		alone := s.For(s.Inputs[i])
		if refusal := check(&alone); refusal != nil {
			return refusal.about(s, alone.Topic)
		}
	}
	return nil
}

func eachInput(check rule) rule {
	return func(s *Spec) *Refusal { return CheckEach(s, check) }
}

// about makes r a refusal of one topic, if that has answers of its own.
func (r *Refusal) about(s *Spec, topic string) *Refusal {
	if r == nil {
		return nil
	}
	own := s.Given.Own(topic)
	if len(own) == 0 {
		return r
	}
	kind := "input "
	if r.outputs = s.Outputs; slices.Contains(s.Outputs, topic) {
		kind = "output "
	}
	r.Reason = kind + topic + ": " + r.Reason
	for _, q := range inputQuestions {
		if value, ok := r.Instead[q.Key]; ok {
			delete(r.Instead, q.Key)
			r.Instead[questions.InputKey(topic, q.Key)] = value
		}
	}
	return r
}

// checkInputAnswers refuses an input's answer that would have no effect.
func checkInputAnswers(s *Spec) *Refusal {
	for _, topic := range s.Given.Inputs() {
		if !slices.Contains(s.Topics(), topic) {
			return refuseUnlisted(s, topic)
		}
		for _, q := range inputQuestions {
			if key := questions.InputKey(topic, q.Key); s.Given[key] != "" && slices.Contains(s.Outputs, topic) && !isForOutputs(q.Key) {
				return Refuse(questions.Answers{key: ""}, "only an input has its own %s, and %s is an output", q.Key, topic)
			}
			if key := questions.InputKey(topic, q.Key); s.Given[key] != "" && !q.Applies(s.Resolved) {
				return Refuse(questions.Answers{key: ""}, "%s is about reading a topic, and a producer reads none", questions.Flag(key))
			}
		}
	}
	return nil
}

func refuseUnlisted(s *Spec, topic string) *Refusal {
	reason := fmt.Sprintf("%s has answers for %s, which %s does not list", questions.Flag(questions.InputFlag), topic, questions.Flag(KeyTopic))
	mayBeOutput := s.Consumes() && !slices.ContainsFunc(slices.Collect(maps.Keys(s.Given.Own(topic))), func(key string) bool { return !isForOutputs(key) })
	if mayBeOutput {
		reason = fmt.Sprintf("there are answers for %s, which neither %s nor %s lists", topic, questions.Flag(KeyTopic), questions.Flag(KeyOutputTopic))
	}
	if near, ok := spelling.Nearest(topic, s.Topics()); ok {
		return Refuse(nil, "%s: did you mean %s? If not, list both", reason, near)
	} else if mayBeOutput {
		return Refuse(nil, "%s: list it in one of them", reason)
	}
	return Refuse(questions.Answers{KeyTopic: questions.List(append(questions.Items(s.Given[KeyTopic]), topic)...)}, "%s", reason)
}
