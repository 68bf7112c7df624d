package yamldoc

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// hashMark is a character for private use, which surrounds the offset of a #.
const hashMark = "\ue000"

var markedHash = regexp.MustCompile(hashMark + `([0-9]+)` + hashMark)

// Comments returns every comment in a document that Read returned. The parser's own
// list would not do, since it loses some.
func Comments(text string) (comments []string) {
	inValue, offset := hashesInValues(text), 0
	for line := range strings.Lines(text) {
		for i := range len(line) {
			if line[i] == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') && !inValue[strconv.Itoa(offset+i)] {
				comments = append(comments, strings.TrimSpace(line[i:]))
				break
			}
		}
		offset += len(line)
	}
	return comments
}

// hashesInValues returns the offset of each # that is part of a value. It writes the
// offset after every one, and sees which of them the parser finds in values.
func hashesInValues(text string) map[string]bool {
	var marked strings.Builder
	for i := range len(text) {
		if marked.WriteByte(text[i]); text[i] == '#' {
			marked.WriteString(hashMark + strconv.Itoa(i) + hashMark)
		}
	}
	offsets := map[string]bool{}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for _, match := range markedHash.FindAllStringSubmatch(n.Value, -1) {
			offsets[match[1]] = true
		}
		for _, child := range n.Content {
			visit(child)
		}
	}
	if doc := new(yaml.Node); yaml.Unmarshal([]byte(marked.String()), doc) == nil {
		visit(doc)
	}
	return offsets
}
