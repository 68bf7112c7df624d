// Package yamldoc reads the YAML that people write for kgen: in any common
// encoding, within fixed limits, and with errors that name the line.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a document. Aliases are refused outright, so a document never
// expands beyond its size.
const (
	MaxBytes = 64 << 10
	maxDepth = 8
)

// plainSpace undoes what editors and web pages do to line ends and spaces.
var plainSpace = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// Parse reads one document whose root is a mapping, and returns the document
// node. It reads at most MaxBytes+1 bytes.
func Parse(r io.Reader) (*yaml.Node, error) {
	text, err := Read(r)
	if err != nil {
		return nil, err
	}
	return ParseText(text)
}

// Read returns a document as UTF-8 with Unix line ends, for ParseText.
func Read(r io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > MaxBytes {
		return "", fmt.Errorf("larger than the limit of %d KiB", MaxBytes>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return "", fmt.Errorf("not UTF-8 or UTF-16 text: %w", err)
	}
	// DOS editors end a file with Ctrl-Z.
	return plainSpace.Replace(string(bytes.TrimRight(text, "\x1a"))), nil
}

// ParseText is Parse for what Read returned.
func ParseText(text string) (*yaml.Node, error) {
	dec := yaml.NewDecoder(strings.NewReader(text))
	var doc yaml.Node
	if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, errors.New(`is empty: write one "key: value" on each line`)
	} else if err != nil {
		return nil, syntaxError(text, err)
	}
	if err := checkNoMore(dec, text); err != nil {
		return nil, err
	}
	root := doc.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, At(root, errors.New(`expected one "key: value" on each line`))
	}
	return &doc, checkShape(root, 1)
}

// At adds the line of n to err.
func At(n *yaml.Node, err error) error {
	return fmt.Errorf("line %d: %w", n.Line, err)
}

func syntaxError(text string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if !strings.HasPrefix(cause, "line ") {
		// The parser gives some errors no line. It is then the first with which the error appears.
		lines := strings.SplitAfter(text, "\n")
		line := sort.Search(len(lines), func(n int) bool {
			again := yaml.Unmarshal([]byte(strings.Join(lines[:n], "")), new(yaml.Node))
			return again != nil && again.Error() == err.Error()
		})
		cause = fmt.Sprintf("line %d: %s", line, cause)
	}
	return fmt.Errorf(`not valid YAML: %s (keep only "key: value" lines and comments, indented with spaces, not tabs)`, cause)
}

// checkNoMore refuses a second document, unless it is only a closing "---".
func checkNoMore(dec *yaml.Decoder, text string) error {
	for {
		var next yaml.Node
		if err := dec.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return syntaxError(text, err)
		}
		if next.Content[0].Tag != nullTag {
			return At(&next, errors.New("a second document starts here: keep one to a file"))
		}
	}
}

func checkShape(n *yaml.Node, depth int) error {
	switch {
	case n.Kind == yaml.AliasNode || n.Anchor != "":
		return At(n, errors.New("anchors and aliases are not allowed: write the value out"))
	case strings.ContainsRune(n.Value, utf8.RuneError):
		return At(n, errors.New("not UTF-8 text: save the file as that"))
	case depth > maxDepth:
		return At(n, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth))
	}
	for _, child := range n.Content {
		if err := checkShape(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
