package specs

import (
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// anyTopic stands for the topic in a sentence that holds for several inputs.
const anyTopic = "TOPIC"

// sentences returns the text of the lines that hold for s, and of the brief
// ones among them.
func sentences(lines []line, s *Spec) (all, brief []string) {
	read := []Spec{*s}
	if len(s.Inputs) > 1 {
		read = read[:0]
		for i := range s.Inputs {
			read = append(read, s.For(s.Inputs[i]))
		}
	}
	written := read
	if len(s.Outputs) > 0 {
		written = s.forOutputs()
	}
	for _, l := range lines {
		topics := read
		if l.aboutSending {
			topics = written
		}
		texts := l.sentences(topics)
		if all = append(all, texts...); l.Brief {
			brief = append(brief, texts...)
		}
	}
	return all, brief
}

// forOutputs returns s as it is for each output or, if they have the same answers, for all.
func (s *Spec) forOutputs() (each []Spec) {
	output := s.Common
	output.Ordering, output.IDFrom, output.Format = s.OutputOrdering(), DefaultIDFrom, s.Format(s.OutputTopic)
	output.Retention = s.RetentionOf(s.OutputTopic)
	if !slices.ContainsFunc(s.Outputs, func(topic string) bool { return !maps.Equal(s.OutputAnswers(topic), s.OutputAnswers(s.OutputTopic)) }) {
		return []Spec{s.For(output)}
	}
	for _, topic := range s.Outputs {
		output.Topic, output.Format, output.Retention = topic, s.Format(topic), s.RetentionOf(topic)
		each = append(each, s.For(output))
	}
	return each
}

// sentences returns the line for the topics that it holds for. If it is not the
// same for all, each sentence begins by naming its topics.
func (l line) sentences(topics []Spec) (texts []string) {
	if len(topics) == 1 {
		if l.When.holdsAlone(&topics[0]) {
			texts = append(texts, l.textFor(&topics[0]))
		}
		return texts
	}
	var sharing [][]*Spec // for each text, the topics that have it
	for i := range topics {
		if !l.When.holdsAlone(&topics[i]) {
			continue
		}
		unnamed := topics[i]
		unnamed.Topic = anyTopic
		unnamed.DeadLetterTopic, unnamed.PositionsTopic, unnamed.RetryTopic = unnamed.ownTopics(anyTopic)
		text := l.textFor(&unnamed)
		if !slices.Contains(texts, text) {
			texts, sharing = append(texts, text), append(sharing, nil)
		}
		at := slices.Index(texts, text)
		sharing[at] = append(sharing[at], &topics[i])
	}
	for i, some := range sharing {
		if len(some) == len(topics) {
			break
		}
		if len(some) == 1 {
			texts[i] = l.textFor(some[0])
		}
		names := make([]string, len(some))
		for j, s := range some {
			names[j] = "`" + s.Topic + "`"
		}
		texts[i] = "For " + spelling.List(names, "and") + ": " + texts[i]
	}
	return texts
}

func (l line) textFor(s *Spec) string {
	text := s.PrefixVariables(strings.TrimSpace(l.Text))
	if strings.Contains(text, "${") {
		text = placeholder.ReplaceAllStringFunc(text, s.valueOf)
	}
	return text
}

// valueOf returns the value of a placeholder, or the placeholder itself if it
// names something that does not apply to s.
func (s *Spec) valueOf(use string) string {
	name := placeholderName(use)
	switch in := s.input(); {
	case name == deadLetterPlaceholder && s.DeadLetters():
		return s.DeadLetterTopic
	case name == positionsPlaceholder && s.PositionsTopic != "":
		return s.PositionsTopic
	case name == retryPlaceholder && s.RetriesDurably():
		return s.RetryTopic
	case name == memoryPlaceholder:
		return formatSize(int64(s.MemoryLimit()))
	case name == batchPlaceholder && s.Consumes():
		return formatSize(int64(s.MaxBatchBytes()))
	case name == idNamePlaceholder && s.IDName() != "":
		return s.IDName()
	case name == typePlaceholder && in.TypeKind() == IDHeader:
		return "its `" + in.TypeName() + "` header"
	case name == typePlaceholder && in.TypeKind() == IDField:
		return "the field `" + in.TypeName() + "` of its JSON value"
	case name == typePlaceholder && in.TypeFrom == TypeFromSchema:
		return "the one that it was written as, according to its schema in the registry"
	case name == KeyOutputTopic && len(s.Outputs) > 0:
		return strings.Join(s.Outputs, ", ")
	case s.Answer(name) != "":
		return s.Answer(name)
	}
	for _, setting := range s.Applied {
		switch {
		case setting.Key != name:
		case name == KeyMismatch:
			return s.Settings.Dedupe.Mismatch
		case name == KeyPartitions:
			return formatCount(int64(s.Settings.Topic.Partitions))
		default:
			return setting.Value
		}
	}
	return use
}
