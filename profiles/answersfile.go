package profiles

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
)

// AnswersFileName is the file in which a project keeps its answers.
const AnswersFileName = "kgen.yaml"

const (
	// answersVersion is the newest format of kgen.yaml that this kgen reads.
	answersVersion = 1
	settingsKey    = "set"
	profilesKey    = "profiles"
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
	// Profiles is the folder of the team's profiles, if there is one, with
	// forward slashes. Unless it is absolute, it is relative to the file.
	Profiles string

	text       string // as it was read
	head, foot string
	comments   map[string]comments // by canonical key
}

var commentPattern = regexp.MustCompile(`(?m)(?:^|[ \t])(#.*)$`)

type comments struct{ head, line, foot string }

// ReadAnswers reads a file in the format of kgen.yaml.
func ReadAnswers(r io.Reader) (AnswersFile, error) {
	text, err := yamldoc.Read(r)
	if err != nil {
		return AnswersFile{}, err
	}
	doc, err := yamldoc.ParseText(text)
	if err != nil {
		return AnswersFile{}, err
	}
	root := doc.Content[0]
	if err := yamldoc.CheckVersion(root, answersVersion); err != nil {
		return AnswersFile{}, err
	}
	f := AnswersFile{Answers: Answers{}, text: text, head: doc.HeadComment, foot: doc.FootComment, comments: map[string]comments{}}
	if err := f.readMapping(root, topLevelKey); err != nil {
		return AnswersFile{}, err
	}
	return f, nil
}

func topLevelKey(written string) (string, error) {
	keys := append(questionKeys(), settingsKey, profilesKey, yamldoc.VersionKey)
	if key, ok := spelling.Match(written, keys); ok {
		return key, nil
	}
	if key, err := settingKey(written); err == nil {
		return "", fmt.Errorf("%s is a setting: indent it under %q", key, settingsKey+":")
	}
	return "", spelling.Unknown("key", written, keys)
}

func (f *AnswersFile) readMapping(mapping *yaml.Node, canonicalKey func(string) (string, error)) error {
	for keyNode, value := range yamldoc.Pairs(mapping) {
		key, err := canonicalKey(keyNode.Value)
		if err != nil {
			return yamldoc.At(keyNode, err)
		}
		if _, twice := f.comments[key]; twice {
			return yamldoc.At(keyNode, fmt.Errorf("%s is given twice: keep one", key))
		}
		f.comments[key] = comments{keyNode.HeadComment, keyNode.LineComment + value.LineComment, keyNode.FootComment}
		switch key {
		case yamldoc.VersionKey:
		case settingsKey:
			err = f.readSettings(value)
		default:
			err = f.readValue(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *AnswersFile) readSettings(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode && n.Tag != "!!null" {
		return yamldoc.At(n, errors.New(`set: expected indented lines such as "consumer.workers: 8"`))
	}
	return f.readMapping(n, settingKey)
}

func (f *AnswersFile) readValue(key string, n *yaml.Node) error {
	text, err := yamldoc.Text(n)
	switch {
	case err != nil:
	case key != profilesKey:
		err = f.Answers.Set(key, text)
	case text == "":
		err = errors.New("the value is empty: name a folder, or remove the line")
	default:
		f.Profiles = text
	}
	if err != nil {
		return yamldoc.At(n, fmt.Errorf("%s: %w", key, err))
	}
	return nil
}

// Encode returns a kgen.yaml that holds answers, in the canonical order and
// spelling, with the comments that f had on the same keys. Any other, such as
// that of a key that is gone, moves to the end.
func (f AnswersFile) Encode(answers Answers) ([]byte, error) {
	root, settings := &yaml.Node{Kind: yaml.MappingNode}, &yaml.Node{Kind: yaml.MappingNode}
	f.add(root, yamldoc.VersionKey, &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(answersVersion)})
	answers = answers.With(Answers{profilesKey: f.Profiles})
	for _, key := range append([]string{profilesKey}, allKeys()...) {
		text, ok := answers[key]
		if !ok {
			continue
		}
		value := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
		if isSetting(key) {
			f.add(settings, key, value)
			continue
		}
		// Encode quotes what any version of YAML would read as another type.
		if err := value.Encode(text); err != nil {
			return nil, err
		}
		f.add(root, key, value)
	}
	if _, had := f.comments[settingsKey]; had || len(settings.Content) > 0 {
		f.add(root, settingsKey, settings)
	}
	doc := &yaml.Node{Kind: yaml.DocumentNode, HeadComment: cmp.Or(f.head, answersHeader), FootComment: f.foot, Content: []*yaml.Node{root}}
	if !strings.Contains(f.text, schemaMark) {
		doc.HeadComment = schemaLine + "\n" + doc.HeadComment
	}

	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := errors.Join(enc.Encode(doc), enc.Close()); err != nil {
		return nil, err
	}
	for _, match := range commentPattern.FindAllStringSubmatch(f.text, -1) {
		if comment := strings.TrimSpace(match[1]); !bytes.Contains(out.Bytes(), []byte(comment)) {
			out.WriteString(comment + "\n")
		}
	}
	return out.Bytes(), nil
}

func (f AnswersFile) add(mapping *yaml.Node, key string, value *yaml.Node) {
	c := f.comments[key]
	keyNode := &yaml.Node{Kind: yaml.ScalarNode, Value: key, HeadComment: c.head, FootComment: c.foot}
	if len(value.Content) > 0 {
		keyNode.LineComment = c.line
	} else {
		value.LineComment = c.line
	}
	mapping.Content = append(mapping.Content, keyNode, value)
}
