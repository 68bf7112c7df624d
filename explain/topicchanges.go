package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// notes collects a sentence or two for each change.
type notes []string

func (n *notes) add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }

// without returns the names in a that b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return slices.Contains(b, name) })
}

// removedInputs says what the topics that are no longer listed leave behind.
func (n *notes) removedInputs(was, now specs.Spec) {
	for _, in := range was.Inputs {
		if _, stays := now.Input(in.Topic); stays {
			continue
		}
		lost := ""
		if flags := ownFlags(was, in); len(flags) > 0 {
			lost = fmt.Sprintf(" Its own answers go with it (%s).", strings.Join(flags, " "))
		}
		const stays = "in its dead letters, or waiting for it in a spool or outbox stays there: drain them first."
		if len(was.Inputs) == 1 && len(now.Inputs) == 1 {
			n.add("The topic changes from %s to %s. What is unread in the old one, %s%s", in.Topic, now.Topic, stays, lost)
		} else {
			n.add("The topic %s is removed. What is unread in it, %s%s To keep it, list it too: --topic replaces the whole list.", in.Topic, stays, lost)
		}
		if !was.Consumes() || !now.Consumes() || !was.Routed() && !now.Routed() {
			continue
		}
		if was.HasStore() && now.HasStore() {
			n.add("No other topic inherits the finished %s of %s. If it only gets another name in Kafka, keep it and set %s instead. If you list it again later, give it id-scope %s.",
				remembered(was), in.Topic, was.Var(specs.TopicVariable(in.Topic)), in.IDScope)
		}
		if len(in.Events) == 0 {
			n.add("The service no longer calls %s for %s, and a handler that kgen adds for a new topic holds only starter code.", handlerOf(was, in), in.Topic)
		}
	}
	if _, stays := now.Input(was.Topic); stays && was.Topic != now.Topic && was.Produces() && now.Produces() {
		n.add("The first topic changes from %s to %s, and events that name no topic now go there. Set Event.Topic where your code means %[1]s.", was.Topic, now.Topic)
	}
}

// ownFlags returns the flags that set an input apart from the others of s.
func ownFlags(s specs.Spec, in specs.Input) []string {
	own := questions.Answers{}
	for key, value := range in.Answers() {
		if key != specs.KeyIDScope && value != s.Resolved[key] && s.Resolved[questions.InputKey(in.Topic, key)] != "" {
			own[questions.InputKey(in.Topic, key)] = value
		}
	}
	return specs.Form().Flags(own)
}

func (n *notes) removedOutputs(was, now specs.Spec) {
	gone := without(was.Outputs, now.Outputs)
	if len(was.Outputs) == 1 && len(now.Outputs) < 2 && len(gone) == 1 {
		n.add("The output topic changes from %s to %s. Readers of the old one get nothing more: move them too.", was.OutputTopic, orNone(now.OutputTopic))
		return
	}
	for _, topic := range gone {
		n.add("The output topic %s is removed. Its readers get nothing more, an output that still names it fails, and what waits for it in an outbox is not sent. To keep it, list it too: --output-topic replaces the whole list.", topic)
	}
	if len(was.Outputs) > 0 && len(now.Outputs) > 0 && was.OutputTopic != now.OutputTopic {
		n.add("The first output topic changes from %s to %s, and outputs that name no topic now go there. Set Event.Topic where your code means another.", was.OutputTopic, now.OutputTopic)
	}
}

// changedIDs says which inputs no longer recognise the events that they have seen.
func (n *notes) changedIDs(was, now specs.Spec) {
	const forgotten = "An event that was sent or handled before gets another id, or none, so its repeat is not recognised."
	if len(was.Inputs) == 1 && len(now.Inputs) == 1 && was.IDFrom != now.IDFrom {
		n.add("The source of ids changes from %s to %s. %s", was.IDFrom, now.IDFrom, forgotten)
	}
	for _, old := range was.Inputs {
		in, stays := now.Input(old.Topic)
		if stays && old.IDFrom != in.IDFrom && len(was.Inputs)+len(now.Inputs) > 2 {
			n.add("The source of ids in %s changes from %s to %s. %s", in.Topic, old.IDFrom, in.IDFrom, forgotten)
		}
		if !stays || old.IDScope == in.IDScope || !was.Consumes() || !now.Consumes() {
			continue
		}
		if was.HasStore() && now.HasStore() {
			n.add("The id-scope of %s changes from %s to %s. Its finished %s will be forgotten, so a repeated event is handled again.", in.Topic, old.IDScope, in.IDScope, remembered(was))
		}
		if was.Processes() && now.Processes() {
			n.add("The id-scope of %s changes from %s to %s. A repeated record's outputs then get other ids than before, so their readers do not recognise them as repeats.", in.Topic, old.IDScope, in.IDScope)
		}
	}
}

// changedRoutes says which records no longer reach the handler that they had.
func (n *notes) changedRoutes(was, now specs.Spec) {
	if !was.Consumes() || !now.Consumes() {
		return
	}
	for _, old := range was.Inputs {
		in, stays := now.Input(old.Topic)
		gone := without(old.Events, in.Events)
		switch {
		case !stays:
		case len(old.Events) == 0 && len(in.Events) > 0:
			n.add("The service no longer calls %s for %s: each event type gets a handler of its own, and one that kgen adds holds only starter code. Move your logic there before you deploy. A record of a type that is neither listed nor ignored now fails.", handlerOf(was, old), in.Topic)
		case len(in.Events) == 0 && (len(gone) > 0 || old.IDScope != in.IDScope):
			n.add("Every record of %s now goes to %s, in place of the handlers that it had. Move your logic there before you deploy.", in.Topic, handlerOf(now, in))
		case len(gone) > 0:
			n.add("%s no longer has a handler for %s. Such records now fail, or are passed over if they are ignored. To keep a type, list it too: events replaces the whole list.", in.Topic, spelling.List(gone, "or"))
		}
		if stays && old.TypeFrom != "" && in.TypeFrom != "" && old.TypeFrom != in.TypeFrom {
			n.add("The source of types in %s changes from %s to %s. Unread records and dead letters that have their type only in the old place fail: drain them first.", in.Topic, old.TypeFrom, in.TypeFrom)
		}
	}
}

// handlerOf names the handler of an input without events.
func handlerOf(s specs.Spec, in specs.Input) string {
	for _, r := range s.Routes() {
		if r.Name == in.Topic && !r.Original {
			return "the handler of the route " + r.GoName
		}
	}
	if s.IsPackage() {
		return "the topic's one handler"
	}
	return "App.Handle"
}

// Advisories explains the changes from the resolved answers before to those of s
// that leave no state behind, but that the team must know of before it deploys.
func Advisories(s specs.Spec, before questions.Answers) []string {
	var n notes
	was := specs.Restore(before)
	n.changedVariables(s, "KAFKA_TOPIC", was.InputTopics(), s.InputTopics())
	n.changedVariables(s, "KAFKA_OUTPUT_TOPIC", was.Outputs, s.Outputs)
	if was.SeveralTopics() && !s.SeveralTopics() && s.OutputTopic != "" && len(was.Outputs) == 1 {
		n.add("%s is no longer read. If you set it, set %s instead.", was.Var(specs.TopicVariable(was.OutputTopic)), s.Var("KAFKA_OUTPUT_TOPIC"))
	}
	if was.SeveralTopics() && !s.SeveralTopics() && len(was.Inputs) == 1 {
		n.add("%s is no longer read. If you set it, set %s instead.", was.Var(specs.TopicVariable(was.Topic)), s.Var("KAFKA_TOPIC"))
	}
	n.adviseOnFormats(was, s)
	n.adviseOnRetries(was, s)
	n.changedRetention(was, s, false)
	added := without(s.InputTopics(), was.InputTopics())
	if len(added) > 0 && len(s.Inputs) > 1 && s.Consumes() {
		n.add("The service begins to read %s at --start (%s). Run topics apply before you deploy, to create what is missing.", spelling.List(added, "and"), s.Start)
	} else if added = append(added, without(s.Outputs, was.Outputs)...); len(added) > 0 && s.SeveralTopics() {
		n.add("Run topics apply before you deploy, to create %s.", spelling.List(added, "and"))
	}
	if was.Consumes() && s.Consumes() && was.HandlesBatches() != s.HandlesBatches() {
		n.add("With --handler %s, each handler has another signature. Stored ids and positions stay valid.", s.Handler)
	}
	return n
}

// changedVariables says where a topic's name in Kafka now comes from, if the
// service had one such topic and has several, or the reverse.
func (n *notes) changedVariables(s specs.Spec, single string, was, now []string) {
	switch {
	case len(was) == 1 && len(now) > 1:
		own := was[0]
		if !slices.Contains(now, own) {
			own = now[0]
		}
		n.add("The service now refuses to start with %s set. Each topic has a variable of its own, such as %s: rename it where you deploy.", s.Var(single), s.Var(specs.TopicVariable(own)))
	case len(was) > 1 && len(now) == 1 && !s.SeveralTopics():
		n.add("%s is no longer read. If you set it, set %s instead.", s.Var(specs.TopicVariable(now[0])), s.Var(single))
	}
}
