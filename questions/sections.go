package questions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
)

// EntryKey is the key that names the topic of an entry in a section.
const EntryKey = "topic"

var errTwoTopics = errors.New(`an entry has two topics: start each with a dash, as in "- topic: orders"`)

// The formats of kgen.yaml after the first.
const (
	SectionsVersion  = 2 // inputs and outputs
	SchemasVersion   = 3 // schemas, envelopes, and an output's own answers
	RetriesVersion   = 4 // retry, dead-letter-topic, and the settings of retries and of the rate
	OperatingVersion = 5 // tracing, deploy, and a topic's retention and cleanup
	PlatformVersion  = 6 // vars, and profiles from a git repository
)

// Version returns the oldest format of kgen.yaml that can hold a. A kgen from before
// that format refuses the file, and says that it is too old.
func (f *Form) Version(a Answers) int {
	version := 1
	if f.inputs.needsSection(a) || f.outputs.needsSection(a) {
		version = SectionsVersion
	}
	if len(f.outputs.withOwnAnswers(a, a)) > 0 {
		version = SchemasVersion
	}
	for key, value := range a {
		_, q, _ := f.lookUp(key)
		version = max(version, q.Since)
		if i := slices.Index(q.Values(), value); i >= 0 {
			version = max(version, q.Choices[i].Since)
		}
	}
	return version
}

func (q Question) needsSection(a Answers) bool {
	return q.Section != "" && (len(Items(a[q.Key])) > 1 || len(q.withOwnAnswers(a, a)) > 0)
}

func (f *Form) sectionKeys() (keys []string) {
	for _, q := range f.questions {
		if q.Section != "" {
			keys = append(keys, q.Section)
		}
	}
	return keys
}

// itemKey is where a file keeps the comments on one value of a list.
func itemKey(key, value string) string { return key + "," + value }

// readSections reads inputs and outputs, once the other keys have been read.
func (f *Form) readSections(file *AnswersFile, root *yaml.Node) error {
	for keyNode, value := range yamldoc.Pairs(root) {
		for _, q := range f.questions {
			if _, ok := spelling.Match(keyNode.Value, []string{q.Section}); !ok || q.Section == "" {
				continue
			}
			topics, err := f.readEntries(file, q, value)
			if err != nil {
				return err
			}
			for _, topic := range Items(file.Answers[q.Key]) {
				if !slices.Contains(topics, topic) {
					return yamldoc.At(keyNode, fmt.Errorf("%s takes the place of %q, and does not list its %s: move that topic to %[1]s, or remove the line", q.Section, q.Key+":", topic))
				}
			}
			if old := Items(file.Answers[q.Key]); q.Key == f.outputs.Key && len(old) > 0 && old[0] != topics[0] {
				return yamldoc.At(keyNode, fmt.Errorf("%s and %q disagree on the first topic, which is the default: put the one that you mean first in %[1]s, and remove the other line", q.Section, q.Key+":"))
			}
			if err := f.Set(file.Answers, q.Key, List(topics...)); err != nil {
				return yamldoc.At(keyNode, fmt.Errorf("%s: %w", q.Section, err))
			}
		}
	}
	return nil
}

// readEntries returns the topics of a section. An entry is a topic's name, or a
// mapping. A section with one entry may leave out the dash.
func (f *Form) readEntries(file *AnswersFile, q Question, section *yaml.Node) (topics []string, err error) {
	entries := []*yaml.Node{section}
	if section.Kind == yaml.SequenceNode && len(section.Content) > 0 {
		entries = section.Content
	}
	for _, entry := range entries {
		name, err := entryName(entry)
		var named string
		if err == nil {
			named, err = q.Canonical(name.Value)
		}
		if err == nil && len(entry.Content) > 2 && len(Items(named)) > 1 {
			err = errTwoTopics
		}
		if err != nil {
			return nil, yamldoc.At(entry, fmt.Errorf("%s: %w", q.Section, err))
		}
		for _, topic := range Items(named) {
			if slices.Contains(topics, topic) {
				return nil, yamldoc.At(entry, fmt.Errorf("%s: the topic %s is listed twice: join the two entries", q.Section, topic))
			}
			topics = append(topics, topic)
		}
		file.comments[itemKey(q.Key, named)] = comments{entry.HeadComment, name.LineComment, entry.FootComment}
		if err := f.readEntry(file, q, named, entry); err != nil {
			return nil, err
		}
	}
	return topics, nil
}

func entryName(entry *yaml.Node) (name *yaml.Node, err error) {
	if entry.Kind == yaml.ScalarNode {
		name = entry
	}
	for key, value := range yamldoc.Pairs(entry) {
		if _, ok := spelling.Match(key.Value, []string{EntryKey}); !ok || entry.Kind != yaml.MappingNode {
			continue
		}
		if name != nil {
			return nil, errTwoTopics
		}
		name = value
	}
	if name == nil || name.Kind != yaml.ScalarNode || name.Tag == "!!null" {
		return nil, errors.New(`expected entries that each name a topic, such as "- topic: orders", with any other keys of an entry below it and without a dash`)
	}
	return name, nil
}

// readEntry reads the answers that an entry has for itself.
func (f *Form) readEntry(file *AnswersFile, q Question, topic string, entry *yaml.Node) error {
	return f.readMapping(file, entry, func(written string) (string, error) {
		if _, isName := spelling.Match(written, []string{EntryKey}); isName {
			return itemKey(q.Section, topic), nil
		}
		key, _, err := f.ownQuestion(q, InputKey(topic, written))
		return key, err
	})
}

// readList returns the values of a list as one answer.
func (file *AnswersFile) readList(key string, list *yaml.Node) (string, error) {
	if len(list.Content) == 0 {
		return "", errors.New("the list is empty: give a value, or remove the line")
	}
	values := make([]string, len(list.Content))
	for i, item := range list.Content {
		text, err := yamldoc.Text(item)
		if err != nil {
			return "", fmt.Errorf("item %d: %w", i+1, err)
		}
		values[i] = strings.TrimSpace(text)
		file.comments[itemKey(key, values[i])] = comments{item.HeadComment, item.LineComment, item.FootComment}
	}
	return List(values...), nil
}

// addSection writes the topics of q as entries, each with its own answers.
func (file AnswersFile) addSection(root *yaml.Node, q Question, answers Answers) {
	section := &yaml.Node{Kind: yaml.SequenceNode}
	for _, topic := range Items(answers[q.Key]) {
		c, onKey := file.comments[itemKey(q.Key, topic)], file.comments[itemKey(q.Section, topic)]
		if file.Answers[q.Key] == topic && c == (comments{}) {
			c = file.comments[q.Key] // it was the only topic, on a line of its own
		}
		name := textNode(topic)
		name.LineComment = c.line
		entry := &yaml.Node{Kind: yaml.MappingNode, HeadComment: strings.TrimSpace(c.head + "\n" + onKey.head), FootComment: c.foot}
		entry.Content = []*yaml.Node{{Kind: yaml.ScalarNode, Value: EntryKey, FootComment: onKey.foot}, name}
		for _, own := range q.PerTopic {
			key := InputKey(topic, own.Key)
			switch value := answers[key]; {
			case value == "":
			case own.List && !slices.Contains(own.Examples, value):
				file.addAs(entry, key, own.Key, file.listNode(key, value))
			default:
				file.addAs(entry, key, own.Key, textNode(value))
			}
		}
		section.Content = append(section.Content, entry)
	}
	file.add(root, q.Section, section)
}

// maxFlowList is the length of the longest list that is written on one line.
const maxFlowList = 80

// listNode returns a list on one line, unless it is long or its values have comments.
func (file AnswersFile) listNode(key, answer string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range Items(answer) {
		item, c := textNode(value), file.comments[itemKey(key, value)]
		if c != (comments{}) || len(answer) > maxFlowList {
			list.Style = 0
		}
		item.HeadComment, item.LineComment, item.FootComment = c.head, c.line, c.foot
		list.Content = append(list.Content, item)
	}
	return list
}
