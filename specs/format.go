package specs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
)

// Format is how the records of one input or output are encoded. It has only what
// applies: no KeySchema without a registry, for example.
type Format struct {
	Codec         Codec
	Schema        []SchemaRef // empty for a registry codec until the generator adds the starter's
	KeySchema     SchemaRef   // the zero value if keys are plain bytes
	SchemaPackage string
	Subjects      codec.Strategy
	Envelope      Envelope
}

// The keys of the answers about schemas.
const (
	KeySchema          = "schema"
	KeyKeySchema       = "key-schema"
	KeySchemaPackage   = "schema-package"
	KeySubjectStrategy = "subject-strategy"
)

var schemaQuestion = question{Question: questions.Question{
	Key:      KeySchema,
	Usage:    "schema `file` of the events (.avsc, .proto or .json), as [EVENT=]FILE[#TYPE]; repeat it for several",
	Prompt:   "Schema file, or several",
	Help:     "kgen generates Go types from it, and kgen regen follows its changes. FILE#TYPE picks one type of a file. Without a file, you get a starter schema to edit.",
	List:     true,
	MaxItems: schemas.MaxFiles,
	Since:    questions.SchemasVersion,
	Parse:    parseSchemaRef,
}}

var keySchemaQuestion = question{Question: questions.Question{
	Key:   KeyKeySchema,
	Usage: "schema `file` of the keys, as FILE[#TYPE] (default: keys are plain bytes)",
	Help:  "It needs a codec with a registry, and may be in another language than the events' schema.",
	Since: questions.SchemasVersion,
	Parse: parseKeySchemaRef,
}}

var schemaPackageQuestion = question{Question: questions.Question{
	Key:   KeySchemaPackage,
	Usage: "import `path` of your own Go types for the schemas, in place of generated ones",
	Help:  "kgen still needs the schema files, to register them and to resolve other versions against them.",
	Since: questions.SchemasVersion,
	Parse: parseSchemaPackage,
}}

var subjectStrategyQuestion = question{Question: questions.Question{
	Key:     KeySubjectStrategy,
	Usage:   "how the registry's subjects are named",
	Help:    "It must be the one that the topic's other producers use.",
	Default: string(codec.TopicName),
	Since:   questions.SchemasVersion,
	Choices: []questions.Choice{
		{Value: string(codec.TopicName), Summary: "TOPIC-value and TOPIC-key"},
		{Value: string(codec.RecordName), Summary: "the type's full name, whatever the topic"},
		{Value: string(codec.TopicRecordName), Summary: "TOPIC-NAME, for several schemas on one topic"},
	},
}}

// formatQuestions are those that each input and each output can answer for itself.
var formatQuestions = []questions.Question{
	codecQuestion.Question, schemaQuestion.Question, keySchemaQuestion.Question,
	schemaPackageQuestion.Question, subjectStrategyQuestion.Question, envelopeQuestion.Question,
}

// outputQuestions are in the order of an entry in kgen.yaml.
var outputQuestions = slices.Concat(formatQuestions, retentionQuestions)

func isForOutputs(key string) bool {
	return slices.ContainsFunc(outputQuestions, func(q questions.Question) bool { return q.Key == key })
}

func parseSchemaPackage(value string) (string, error) {
	if strings.EqualFold(value, noSchema) {
		return noSchema, nil
	}
	if module.CheckImportPath(value) != nil || !modulePattern.MatchString(value) {
		return "", fmt.Errorf("%s is not an import path: use one such as github.com/acme/events/orderspb", spelling.Quote(value))
	}
	return value, nil
}

// formatOf returns the format of a topic that may have answers of its own. It does not
// inherit the service's schema, or the package for it, if its codec has another language.
func formatOf(service, own questions.Answers) Format {
	answer := func(key string) string { return cmp.Or(own[key], service[key]) }
	f := Format{Codec: Codec(answer(KeyCodec)), Subjects: codec.TopicName, Envelope: cmp.Or(Envelope(answer(KeyEnvelope)), NoEnvelope)}
	foreign := func(key string) bool {
		return answer(key) == service[key] && service[KeySchema] != "" && f.Codec.Language() != Codec(service[KeyCodec]).Language()
	}
	if !foreign(KeySchema) {
		f.Schema = SchemaRefs(answer(KeySchema))
	}
	if pkg := answer(KeySchemaPackage); len(f.Schema) > 0 && pkg != noSchema && !foreign(KeySchemaPackage) {
		f.SchemaPackage = pkg
	}
	if f.Codec.UsesRegistry() {
		f.Subjects = cmp.Or(codec.Strategy(answer(KeySubjectStrategy)), f.Subjects)
		if refs := SchemaRefs(answer(KeyKeySchema)); len(refs) > 0 {
			f.KeySchema = refs[0]
		}
	}
	return f
}

// Answers returns the format under the keys that --output takes, without those that
// have their default.
func (f Format) Answers() questions.Answers {
	answers := questions.Answers{
		KeyCodec: string(f.Codec), KeySchema: SchemaAnswer(f.Schema...), KeyKeySchema: f.KeySchema.String(),
		KeySchemaPackage: f.SchemaPackage, KeySubjectStrategy: string(f.Subjects), KeyEnvelope: string(f.Envelope),
	}
	for _, q := range formatQuestions {
		if isUnstated(q, answers[q.Key]) {
			delete(answers, q.Key)
		}
	}
	return answers
}

// HasSchema reports whether a schema gives the topic's values their Go types.
func (f Format) HasSchema() bool { return f.Codec.UsesRegistry() || len(f.Schema) > 0 }

// HasEnvelope reports whether the topic's records are CloudEvents.
func (f Format) HasEnvelope() bool { return f.Envelope.wraps() }

// Topics returns the inputs' topics, and then the outputs.
func (s Spec) Topics() []string { return append(s.InputTopics(), s.Outputs...) }

// Format returns that of an input or an output.
func (s Spec) Format(topic string) Format {
	if in, ok := s.Input(topic); ok {
		return in.Format
	}
	return s.outputFormats[topic]
}

// HasSchemas reports whether any of the service's topics has a schema.
func (s Spec) HasSchemas() bool { return s.anyFormat(Format.HasSchema) }

// HasEnvelopes reports whether any of the service's topics has an envelope.
func (s Spec) HasEnvelopes() bool { return s.anyFormat(Format.HasEnvelope) }

// UsesRegistry reports whether the service needs a schema registry.
func (s Spec) UsesRegistry() bool {
	return s.anyFormat(func(f Format) bool { return f.Codec.UsesRegistry() })
}

// UsesCodec reports whether a registry codec encodes the values or keys of any topic.
func (s Spec) UsesCodec(c Codec) bool {
	return s.anyFormat(func(f Format) bool { return f.Codec == c || f.KeySchema.Language() == c })
}

func (s Spec) anyFormat(test func(Format) bool) bool {
	return slices.ContainsFunc(s.Topics(), func(topic string) bool { return test(s.Format(topic)) })
}

func fillOutputs(s *Spec, all questions.Answers) {
	s.outputFormats = make(map[string]Format, len(s.Outputs))
	s.outputRetentions = make(map[string]topics.Retention, len(s.Outputs))
	for _, topic := range s.Outputs {
		own := s.resolveOwn(topic, all)
		s.outputFormats[topic], s.outputRetentions[topic] = formatOf(s.Resolved, own), retentionOf(s.Resolved, own)
	}
}

// OutputAnswers returns what holds for an output, under the keys that --output takes.
func (s Spec) OutputAnswers(topic string) questions.Answers {
	return s.Format(topic).Answers().With(retentionAnswers(s.RetentionOf(topic)))
}

// CheckOutputs returns the first refusal that check has for the answers of an output.
func CheckOutputs(s *Spec, check func(*Spec) *Refusal) *Refusal {
	for _, topic := range s.Outputs {
		output := s.Common
		output.Format, output.Retention = s.Format(topic), s.RetentionOf(topic)
		alone := s.For(output)
		refusal := check(&alone)
		if refusal != nil {
			return refusal.about(s, topic)
		}
	}
	return nil
}

// checkFormats refuses a schema that its codec cannot take, and an answer without effect.
func checkFormats(s *Spec) *Refusal {
	if refusal := checkFormat(s.Given, Codec(s.Resolved[KeyCodec]), s.anyFormat); refusal != nil {
		return refusal
	}
	for _, topic := range s.Topics() {
		f := s.Format(topic)
		if refusal := checkFormat(s.Given.Own(topic), f.Codec, func(test func(Format) bool) bool { return test(f) }); refusal != nil {
			return refusal.about(s, topic)
		}
	}
	return nil
}

// checkFormat checks the answers of the service or of one topic. Some reports whether
// a test holds for any topic that they are for.
func checkFormat(given questions.Answers, c Codec, some func(func(Format) bool) bool) *Refusal {
	refs := SchemaRefs(given[KeySchema])
	for _, ref := range refs {
		switch {
		case ref.fits(c):
		case ref.Language() != refs[0].Language():
			return Refuse(nil, "%s is %s and %s is %s, but a topic has one codec: give each topic its own schema, with --input TOPIC:schema=FILE or --output TOPIC:schema=FILE",
				refs[0].File, refs[0].Language().Title(), ref.File, ref.Language().Title())
		default:
			return Refuse(questions.Answers{KeyCodec: string(ref.Language())},
				"the codec is %s, and %s is a schema for %s: change one of them, or remove a project's schema with kgen regen --unset schema", c, ref.File, ref.Language())
		}
	}
	stated := func(key string) bool { return given[key] != "" && given[key] != noSchema }
	for _, key := range []string{KeyKeySchema, KeySubjectStrategy} {
		if stated(key) && !some(func(f Format) bool { return f.Codec.UsesRegistry() }) {
			return Refuse(questions.Answers{key: ""}, "%s needs a schema registry, which codec %s does not use, unlike avro, protobuf and json-schema", key, c)
		}
	}
	if stated(KeySchemaPackage) && !some(func(f Format) bool { return f.SchemaPackage != "" }) {
		return Refuse(questions.Answers{KeySchemaPackage: ""}, "%s needs %s too, to name the files that its types were made from", KeySchemaPackage, KeySchema)
	}
	return nil
}
