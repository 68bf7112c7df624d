package explain

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// describeTopics returns an item for each topic, with the answers that hold for it.
func describeTopics(s specs.Spec) (items []string) {
	named := func(topic string) string {
		if !s.SeveralTopics() {
			return "`" + topic + "`"
		}
		return fmt.Sprintf("`%s` (`%s`)", topic, s.Var(specs.TopicVariable(topic)))
	}
	for _, in := range s.Inputs {
		items = append(items, named(in.Topic)+" "+describeInput(s, in)+describeFormat(in.Format)+describeRetention(in.Retention))
	}
	for _, topic := range s.Outputs {
		format, codec := s.Format(topic), ""
		if format.HasSchema() {
			codec = fmt.Sprintf("codec `%s` and ", format.Codec)
		}
		items = append(items, fmt.Sprintf("%s is written, with %sordering `%s`.", named(topic), codec, s.OutputOrdering())+describeFormat(format)+describeRetention(s.RetentionOf(topic)))
	}
	return items
}

func describeInput(s specs.Spec, in specs.Input) string {
	var out strings.Builder
	fmt.Fprintf(&out, "has codec `%s`, id-from `%s`", in.Codec, in.IDFrom)
	if !s.Consumes() {
		return out.String() + fmt.Sprintf(" and ordering `%s`.", in.Ordering)
	}
	fmt.Fprintf(&out, ", ordering `%s` and on-failure `%s`.", in.Ordering, in.OnFailure)
	if len(in.Events) > 0 {
		fmt.Fprintf(&out, " The service handles its %s", codeList(in.Events))
		switch {
		case in.IgnoresOthers:
			out.WriteString(", and ignores all other types")
		case len(in.Ignore) > 0:
			out.WriteString(", and ignores " + codeList(in.Ignore))
		}
		out.WriteString(".")
	}
	if in.DeadLetterTopic != "" {
		fmt.Fprintf(&out, " Its dead letters go to `%s`.", in.DeadLetterTopic)
	}
	if in.RetryTopic != "" {
		fmt.Fprintf(&out, " Its retries wait in `%s`.", in.RetryTopic)
	}
	return out.String()
}

// describeFormat returns a sentence, after a space, for each part of a format beyond its codec.
func describeFormat(f specs.Format) (text string) {
	if len(f.Schema) > 0 {
		text += " Its values follow " + codeList(questions.Items(specs.SchemaAnswer(f.Schema...))) + "."
	}
	if f.KeySchema.File != "" {
		text += " Its keys follow `" + f.KeySchema.String() + "`."
	}
	if f.Codec.UsesRegistry() {
		text += " Its subject strategy is `" + string(f.Subjects) + "`."
	}
	if f.HasEnvelope() {
		text += " Its envelope is `" + string(f.Envelope) + "`."
	}
	return text
}

func codeList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "`" + name + "`"
	}
	return spelling.List(quoted, "and")
}

// theTopics names one topic or several, as a part of a sentence.
func theTopics(topics []string) string {
	if len(topics) == 1 {
		return "the topic " + codeList(topics)
	}
	return "the topics " + codeList(topics)
}
