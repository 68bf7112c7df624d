package questions

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
)

const (
	// AnswersFileName is the file in which a project keeps its answers.
	AnswersFileName = "kgen.yaml"
	// AnswersSchemaPath is where a project keeps the schema of that file.
	AnswersSchemaPath = ".kgen/kgen.schema.json"
)

// The keys of kgen.yaml that are not answers.
const (
	SettingsKey = "set"
	ProfilesKey = "profiles"
)

const (
	// AnswersVersion is the newest format of kgen.yaml. A file is written in the
	// oldest that can hold it.
	AnswersVersion = PlatformVersion
	// schemaLine gives editors completion and checks.
	schemaMark    = "yaml-language-server:"
	schemaLine    = "# " + schemaMark + " $schema=" + AnswersSchemaPath
	answersHeader = "# The answers that this service was generated from. Settings that are not\n" +
		"# listed follow the profile; `kgen explain` shows them all, with reasons."
)

// AnswersFile is a kgen.yaml: its answers, and the comments around them. The
// zero value is a file that has not been written yet.
type AnswersFile struct {
	Answers Answers
	// Profiles names the team's profiles, if there are any: a git URL, or a folder
	// with forward slashes, which is relative to the file unless it is absolute.
	Profiles string

	text       string // as it was read
	head, foot string
	comments   map[string]comments // by canonical key
}

type comments struct{ head, line, foot string }

// ReadAnswers reads a file in the format of kgen.yaml.
func (f *Form) ReadAnswers(r io.Reader) (AnswersFile, error) {
	text, err := yamldoc.Read(r)
	if err != nil {
		return AnswersFile{}, err
	}
	doc, err := yamldoc.ParseText(text)
	if err != nil {
		return AnswersFile{}, err
	}
	root := doc.Content[0]
	if err := yamldoc.CheckVersion(root, AnswersVersion); err != nil {
		return AnswersFile{}, err
	}
	file := AnswersFile{Answers: Answers{}, text: text, head: doc.HeadComment, foot: doc.FootComment, comments: map[string]comments{}}
	if err := f.readMapping(&file, root, f.topLevelKey); err != nil {
		return AnswersFile{}, err
	}
	if err := f.readSections(&file, root); err != nil {
		return AnswersFile{}, err
	}
	return file, nil
}

func (f *Form) topLevelKey(written string) (string, error) {
	keys := slices.Concat(f.QuestionKeys(), f.sectionKeys(), []string{VarsKey, SettingsKey, ProfilesKey, yamldoc.VersionKey})
	if key, ok := spelling.Match(written, keys); ok {
		return key, nil
	}
	if key, err := f.SettingKey(written); err == nil {
		return "", fmt.Errorf("%s is a setting: indent it under %q", key, SettingsKey+":")
	}
	if name, ok := VarName(written); ok {
		return "", fmt.Errorf("%s is a var: indent it under %q", spelling.Quote(name), VarsKey+":")
	}
	if key, ok := spelling.Match(written, keysOf(f.inputs.PerTopic)); ok {
		return "", fmt.Errorf(`%s belongs to one topic: indent it under that topic's "- topic: NAME" in %q`, key, f.inputs.Section+":")
	}
	return "", spelling.Unknown("key", written, keys)
}

func (f *Form) readMapping(file *AnswersFile, mapping *yaml.Node, canonicalKey func(string) (string, error)) error {
	for keyNode, value := range yamldoc.Pairs(mapping) {
		key, err := canonicalKey(keyNode.Value)
		if err != nil {
			return yamldoc.At(keyNode, err)
		}
		if _, twice := file.comments[key]; twice {
			return yamldoc.At(keyNode, fmt.Errorf("%s is given twice: keep one", key))
		}
		file.comments[key] = comments{keyNode.HeadComment, keyNode.LineComment + value.LineComment, keyNode.FootComment}
		switch section, _, _ := strings.Cut(key, ","); {
		case key == yamldoc.VersionKey:
		case slices.Contains(f.sectionKeys(), section): // a section or an entry's topic, which readSections reads
		case key == SettingsKey:
			err = f.readSettings(file, value)
		case key == VarsKey:
			err = f.readVars(file, value)
		default:
			err = f.readValue(file, key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Form) readSettings(file *AnswersFile, n *yaml.Node) error {
	if n.Kind != yaml.MappingNode && n.Tag != "!!null" {
		return yamldoc.At(n, errors.New(`set: expected indented lines such as "consumer.workers: 8"`))
	}
	return f.readMapping(file, n, f.SettingKey)
}

func (f *Form) readValue(file *AnswersFile, key string, n *yaml.Node) error {
	text, err := yamldoc.Text(n)
	if _, q, _ := f.lookUp(key); (q.List || q.Joins) && n.Kind == yaml.SequenceNode {
		text, err = file.readList(key, n)
	}
	switch _, isVar := VarName(key); {
	case err != nil && isVar:
		err = fmt.Errorf("%w; text such as #ops, [a] or null needs quotes", err)
	case err != nil:
	case key != ProfilesKey:
		err = f.Set(file.Answers, key, text)
	case text == "":
		err = errors.New("the value is empty: name a folder, or remove the line")
	default:
		file.Profiles = text
	}
	if err != nil {
		return yamldoc.At(n, fmt.Errorf("%s: %w", key, err))
	}
	return nil
}

// EncodeAnswers returns a kgen.yaml that holds answers, in the canonical order and
// spelling, with the comments that file had on the same keys. Any other, such as
// that of a key that is gone, moves to the end.
func (f *Form) EncodeAnswers(file AnswersFile, answers Answers) ([]byte, error) {
	root, settings := &yaml.Node{Kind: yaml.MappingNode}, &yaml.Node{Kind: yaml.MappingNode}
	version := f.Version(answers)
	if gitsource.IsURL(file.Profiles) {
		version = max(version, PlatformVersion)
	}
	file.add(root, yamldoc.VersionKey, &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(version)})
	answers = answers.With(Answers{ProfilesKey: file.Profiles})
	for _, key := range append([]string{ProfilesKey}, f.Keys()...) {
		text, ok := answers[key]
		switch q, _ := f.Question(key); {
		case !ok || q.needsSection(answers):
		case isSetting(key):
			file.add(settings, key, &yaml.Node{Kind: yaml.ScalarNode, Value: text})
		case q.List && len(Items(text)) > 1:
			file.add(root, key, file.listNode(key, text))
		default:
			file.add(root, key, textNode(text))
		}
	}
	for _, q := range f.questions {
		if q.needsSection(answers) {
			file.addSection(root, q, answers)
		}
	}
	file.addVars(root, answers)
	if _, had := file.comments[SettingsKey]; had || len(settings.Content) > 0 {
		file.add(root, SettingsKey, settings)
	}
	doc := &yaml.Node{Kind: yaml.DocumentNode, HeadComment: cmp.Or(file.head, answersHeader), FootComment: file.foot, Content: []*yaml.Node{root}}
	if !strings.Contains(file.text, schemaMark) {
		doc.HeadComment = schemaLine + "\n" + doc.HeadComment
	}

	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := errors.Join(enc.Encode(doc), enc.Close()); err != nil {
		return nil, err
	}
	for _, comment := range yamldoc.Comments(file.text) {
		if !bytes.Contains(out.Bytes(), []byte(comment)) {
			out.WriteString(comment + "\n")
		}
	}
	text := bytes.ReplaceAll(out.Bytes(), []byte(noBreakSpace), []byte(`\_`))
	if len(text) > yamldoc.MaxBytes {
		return nil, fmt.Errorf("it would pass the limit of %d KiB: shorten its vars or comments", yamldoc.MaxBytes>>10)
	}
	return text, nil
}

// noBreakSpace is read as a plain space, so a value that has one is written with an escape.
const noBreakSpace = "\u00a0"

// textNode quotes what any version of YAML would read as another type, and keeps
// text on one line.
func textNode(text string) *yaml.Node {
	if strings.ContainsAny(text, "\n\u2028\u2029"+noBreakSpace) || text == "<<" || text == "=" {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	n := new(yaml.Node)
	if err := n.Encode(text); err != nil {
		n.SetString(text)
	}
	return n
}

func (file AnswersFile) add(mapping *yaml.Node, key string, value *yaml.Node) {
	file.addAs(mapping, key, key, value)
}

// addAs adds a value under name, with the comments that the file had on key.
func (file AnswersFile) addAs(mapping *yaml.Node, key, name string, value *yaml.Node) {
	c := file.comments[key]
	keyNode := &yaml.Node{Kind: yaml.ScalarNode, Value: name, HeadComment: c.head, FootComment: c.foot}
	if len(value.Content) > 0 && value.Style != yaml.FlowStyle {
		keyNode.LineComment = c.line
	} else {
		value.LineComment = c.line
	}
	mapping.Content = append(mapping.Content, keyNode, value)
}
