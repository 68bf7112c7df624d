package jsonschema

import (
	"fmt"
	"go/format"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// printer writes one Go file.
type printer struct {
	strings.Builder
	imports map[string]bool
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// printFiles returns a Go file for each listed file that has types.
func printFiles(types []declaration, engine string) (map[string][]byte, error) {
	printers := map[string]*printer{}
	for _, t := range types {
		if printers[t.file] == nil {
			printers[t.file] = &printer{imports: map[string]bool{}}
		}
		printers[t.file].declare(t)
	}
	files, names := map[string][]byte{}, schemas.Names{}
	for _, file := range slices.Sorted(maps.Keys(printers)) {
		p := printers[file]
		source := gotext.Header + "\nimport (\n"
		for _, name := range slices.Sorted(maps.Keys(p.imports)) {
			source += strconv.Quote(name) + "\n"
		}
		source += fmt.Sprintf("\n%q\n)\n%s", engine+"/strictjson", p)
		formatted, err := format.Source([]byte(source))
		if err != nil {
			return nil, fmt.Errorf("the Go types for %s do not parse, which is a bug in kgen: %w", file, err)
		}
		files[names.Take(gotext.FileStem(stem(file)))+".json.go"] = formatted
	}
	return files, nil
}

func (p *printer) comment(text string) { p.WriteString(gotext.Comment(text)) }

func (p *printer) declare(t declaration) {
	p.WriteString("\n")
	p.comment(summary(t.goType) + "\n\n" + t.doc)
	if t.form < objectForm {
		p.printf("type %s %s\n", t.name, p.underlying(t.goType))
	} else {
		p.structure(t.goType)
	}
	if t.isEnum() {
		p.enum(t)
	}
	keywords := t.keywords
	if t.form == sliceForm || t.form == mapForm {
		keywords = slices.Concat(keywords, useTags(t.elem, "items."))
	}
	if len(keywords) > 0 {
		p.printf("\n// JSONKeywords returns the schema's limits on the value.\nfunc (%s) JSONKeywords() string { return %s }\n", t.name, literal(keywords))
	}
	p.printf(`
// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v %[1]s) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *%[1]s) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }
`, t.name)
}

func summary(t *goType) string {
	file := t.file
	if len(t.parts) > 0 && !t.root {
		file = t.bundle.origin(t.parts[len(t.parts)-1]).file.path
	}
	what := map[form]string{scalarForm: "a value", sliceForm: "an array", mapForm: "an object", objectForm: "an object", tupleForm: "a tuple", unionForm: "a union", wrapperForm: "a value"}[t.form]
	switch {
	case t.root && t.title != t.name:
		what = "the type " + strconv.Quote(t.title)
	case t.isEnum():
		what = "an enum"
	}
	text := fmt.Sprintf("%s is %s in %s.", t.name, what, path.Base(file))
	if t.form == unionForm {
		text += " Exactly one of its fields is set."
	}
	return text
}

func (p *printer) enum(t declaration) {
	p.printf("\n// The values of %s.\nconst (\n", t.name)
	for i, v := range t.values {
		if v.source != nil {
			p.comment(v.source.Description)
		}
		text := v.key
		if s, ok := v.tree.(string); ok {
			text = strconv.Quote(s)
		}
		p.printf("%s %s = %s\n", t.names[i], t.name, text)
	}
	cases := prose.Fill("case ", "\t", "", strings.Fields(strings.Join(t.names, ", ")+":"))
	p.printf(")\n\n// Valid reports whether the schema lists the value.\nfunc (v %s) Valid() bool {\nswitch v {\n%sreturn true\n}\nreturn false\n}\n", t.name, cases)
}

// plainProperty matches the names that a json tag can hold.
var plainProperty = regexp.MustCompile(`^(?:[\pL\p{Nd}_$@./:]|-[\pL\p{Nd}])[\pL\p{Nd}_$@./:-]*$`)

func (p *printer) structure(t *goType) {
	p.printf("type %s struct {\n", t.name)
	for _, f := range t.fields {
		var tags []tag
		switch role := map[form]string{tupleForm: "item", unionForm: "variant", wrapperForm: "value"}[t.form]; {
		case role != "":
			tags = []tag{{"as", role}}
		case !plainProperty.MatchString(f.property):
			tags = []tag{{"json", "-"}, {"property", f.property}}
		case f.optional:
			tags = []tag{{"json", f.property + ",omitzero"}}
		default:
			tags = []tag{{"json", f.property}}
		}
		if f.optional && t.form != unionForm && !strings.HasSuffix(tags[0].value, ",omitzero") {
			tags = append(tags, tag{"optional", "true"})
		}
		if !f.declared || f.doc != f.goType.doc {
			p.comment(f.doc)
		}
		u := f.use
		u.nullable = u.nullable && !f.optional
		p.printf("%s %s %s\n", f.name, p.fieldType(f), literal(slices.Concat(tags, f.tags, useTags(u, ""))))
	}
	if t.rest != nil {
		if len(t.fields) > 0 {
			p.WriteString("\n")
		}
		p.printf("// %s keeps what the other fields do not hold.\n", t.rest.name)
		tags := append([]tag{{"json", "-"}, {"as", "rest"}}, useTags(t.rest.elem, "items.")...)
		p.printf("%s %s %s\n", t.rest.name, p.underlying(t.rest), literal(tags))
	}
	p.WriteString("}\n")
}

// canBeNil reports whether a type needs no pointer to be absent or null.
func canBeNil(t *goType) bool {
	return !t.declared && (t.form == sliceForm || t.form == mapForm || t.base == rawMessage)
}

func (p *printer) fieldType(f field) string {
	if f.optional && f.nullable {
		return "strictjson.Optional[" + p.typeName(use{goType: f.goType}) + "]"
	}
	return p.typeName(use{f.goType, f.optional || f.nullable})
}

func (p *printer) typeName(u use) string {
	name := u.name
	if !u.declared {
		name = p.underlying(u.goType)
	}
	if u.nullable && !canBeNil(u.goType) {
		return "*" + name
	}
	return name
}

func (p *printer) underlying(t *goType) string {
	switch {
	case t.form == sliceForm:
		return "[]" + p.typeName(t.elem)
	case t.form == mapForm:
		return "map[string]" + p.typeName(t.elem)
	case t.base == "time.Time":
		p.imports["time"] = true
	case strings.HasPrefix(t.base, "json."):
		p.imports["encoding/json"] = true
	}
	return t.base
}

// useTags returns the keywords of a type that is written out, and those of its elements.
func useTags(u use, prefix string) (tags []tag) {
	if u.declared {
		return nil
	}
	if u.nullable && canBeNil(u.goType) {
		tags = append(tags, tag{prefix + "nullable", "true"})
	}
	for _, k := range u.keywords {
		tags = append(tags, tag{prefix + k.key, k.value})
	}
	if u.elem.goType != nil {
		tags = append(tags, useTags(u.elem, prefix+"items.")...)
	}
	return tags
}

func literal(tags []tag) string {
	pairs := make([]string, len(tags))
	for i, t := range tags {
		pairs[i] = t.key + ":" + strings.ReplaceAll(strconv.Quote(t.value), "`", `\x60`)
	}
	return "`" + strings.Join(pairs, " ") + "`"
}
