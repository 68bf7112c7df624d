package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// MaxDepth is how many arrays and objects may be inside each other.
const MaxDepth = 320

// Error is a fault in the text.
type Error struct {
	Line  int // from 1
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

func (e *Error) Unwrap() error { return e.Cause }

// Parse reads one JSON value. Every error is an [*Error]. Unlike encoding/json, it refuses
// a key that an object has twice, and text that is not Unicode.
func Parse(text []byte) (*Node, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	p := parser{text: text, line: 1, tokens: json.NewDecoder(bytes.NewReader(text))}
	p.tokens.UseNumber()
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, p.errorf("the file is empty")
	}
	// The tokenizer's offsets are wrong for a fault inside a value, and Unmarshal's are right.
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, new(json.RawMessage)); errors.As(err, &syntax) {
		return nil, p.explain(syntax)
	}
	return p.value(0)
}

type parser struct {
	text   []byte
	tokens *json.Decoder
	offset int // how far the lines have been counted
	line   int
}

func (p *parser) errorf(format string, args ...any) error {
	return &Error{Line: p.line, Cause: fmt.Errorf(format, args...)}
}

// advance counts the lines up to an offset, and returns the text that it passed.
func (p *parser) advance(offset int) []byte {
	passed := p.text[p.offset:offset]
	p.line += bytes.Count(passed, []byte("\n"))
	p.offset = offset
	return passed
}

const tooDeep = "arrays and objects are nested more than %d deep"

// explain names the mistakes that people make when they write JSON by hand.
func (p *parser) explain(syntax *json.SyntaxError) error {
	const space = " \t\r\n"
	if strings.HasPrefix(syntax.Error(), "unexpected end") {
		p.advance(len(bytes.TrimRight(p.text, space)))
		return p.errorf("the file ends in the middle of a value: a closing bracket or quote is missing")
	}
	at := max(int(syntax.Offset)-1, 0)
	before := bytes.TrimRight(p.advance(at), space)
	switch c, cause := p.text[at], syntax.Error(); {
	case strings.Contains(cause, "exceeded max depth"):
		return p.errorf(tooDeep, MaxDepth)
	case strings.Contains(cause, "in string"):
		return p.errorf(`%w: close the string on its line, and write \n, \t and \\ for a line end, a tab and a backslash`, syntax)
	case (c == '}' || c == ']') && bytes.HasSuffix(before, []byte(",")):
		p.line = 1 + bytes.Count(before, []byte("\n"))
		return p.errorf("JSON allows no comma before %c: remove the comma", c)
	case c == '/' || c == '#':
		return p.errorf("JSON has no comments: remove this one")
	case c == '\'':
		return p.errorf("JSON has no single quotes: use double quotes")
	case c >= utf8.RuneSelf: // which encoding/json would show as its first byte
		r, _ := utf8.DecodeRune(p.text[at:])
		return p.errorf("JSON allows %#U only inside a string: use plain spaces and quotes", r)
	case strings.Contains(cause, "after top-level value"):
		return p.errorf("more follows the end of the value: a file holds one value")
	case strings.Contains(cause, "after object key:value pair"), strings.Contains(cause, "after array element"):
		return p.errorf("%w: a comma or a closing bracket is missing", syntax)
	}
	return p.errorf("%w", syntax)
}

func (p *parser) token() (json.Token, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, p.errorf("%w", err)
	}
	written := p.advance(int(p.tokens.InputOffset()))
	// The tokenizer puts U+FFFD in place of what is not Unicode.
	if text, ok := token.(string); ok && strings.ContainsRune(text, utf8.RuneError) {
		if !utf8.Valid(written) {
			return nil, p.errorf("a string is not valid UTF-8: save the file as UTF-8")
		}
		if _, err := jsontree.Parse(written[bytes.IndexByte(written, '"'):]); err != nil {
			return nil, p.errorf("%w", err)
		}
	}
	return token, nil
}

func (p *parser) value(depth int) (*Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		return &Node{Kind: Null, Line: p.line, Text: "null"}, nil
	case bool:
		return &Node{Kind: Bool, Line: p.line, Text: strconv.FormatBool(token)}, nil
	case json.Number:
		return &Node{Kind: Number, Line: p.line, Text: string(token)}, nil
	case string:
		return &Node{Kind: String, Line: p.line, Text: token}, nil
	}
	if depth == MaxDepth {
		return nil, p.errorf(tooDeep, MaxDepth)
	}
	n := &Node{Kind: Array, Line: p.line}
	if token == json.Delim('{') {
		n.Kind = Object
		n.Members, err = p.members(depth + 1)
	} else {
		n.Items, err = p.items(depth + 1)
	}
	if err != nil {
		return nil, err
	}
	_, err = p.token() // the closing bracket
	return n, err
}

func (p *parser) items(depth int) (items []*Node, _ error) {
	for p.tokens.More() {
		item, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (p *parser) members(depth int) (members []Member, _ error) {
	lines := map[string]int{}
	for p.tokens.More() {
		key, err := p.token()
		if err != nil {
			return nil, err
		}
		m := Member{Name: key.(string), Line: p.line}
		if first, ok := lines[m.Name]; ok {
			return nil, p.errorf("the key %q is already on line %d: remove one of them", m.Name, first)
		}
		lines[m.Name] = m.Line
		if m.Value, err = p.value(depth); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}
