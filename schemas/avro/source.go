package avro

import (
	"fmt"
	"go/format"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// source is one Go file, with the types of one schema file.
type source struct {
	*goPackage
	body               strings.Builder
	usesTime, usesAvro bool
	// unions are those that the last declaration needs.
	unions []union
}

type union struct {
	t    *avsc.Type
	name string
}

func (p *goPackage) sources() (map[string][]byte, error) {
	p.nameTypes()
	byName := map[string]*source{}
	for _, d := range p.all {
		name := gotext.FileStem(d.file.stem())
		if byName[name] == nil {
			byName[name] = &source{goPackage: p}
		}
		byName[name].declare(d)
	}
	files := map[string][]byte{}
	for name, s := range byName {
		text, err := format.Source([]byte(s.header() + s.body.String()))
		if err != nil {
			return nil, err
		}
		files[name+".avro.go"] = text
	}
	return files, nil
}

func (s *source) header() string {
	engine := fmt.Sprintf("%q", s.engine+"/codec/avro")
	switch {
	case s.usesTime && s.usesAvro:
		return gotext.Header + "import (\n\"time\"\n\n" + engine + "\n)\n"
	case s.usesTime:
		return gotext.Header + "import \"time\"\n"
	case s.usesAvro:
		return gotext.Header + "import " + engine + "\n"
	}
	return gotext.Header
}

func (s *source) printf(format string, args ...any) { fmt.Fprintf(&s.body, format, args...) }

func (s *source) declare(d *declaration) {
	t := d.t
	if !hasDeclaration(t) {
		s.printf("\n%s", gotext.Comment(fmt.Sprintf("%s is an Avro %s.", d.name, describe(t))))
		s.printf("type %s = %s\n", d.name, s.goType(t, d.name))
	} else {
		s.printf("\n%s", gotext.Comment(fmt.Sprintf("%s is the Avro %s.\n\n%s", d.name, t, t.Doc)))
	}
	switch {
	case t.Kind == avsc.Record:
		s.record(d)
	case t.Kind == avsc.Enum:
		s.enum(d)
	case hasDeclaration(t):
		s.printf("type %s [%d]byte\n", d.name, t.Size)
	}
	for ; len(s.unions) > 0; s.unions = s.unions[1:] {
		s.union(s.unions[0])
	}
}

func (s *source) record(d *declaration) {
	if len(d.t.Fields) == 0 {
		s.printf("type %s struct{}\n", d.name)
		return
	}
	s.printf("type %s struct {\n", d.name)
	taken := schemas.Names{}
	for _, f := range d.t.Fields {
		name := taken.Take(gotext.Exported(f.Name))
		s.printf("%s%s %s `avro:%q json:%[4]q`%s\n", gotext.Comment(f.Doc), name, s.goType(f.Type, d.name+name), f.Name, note(f.Type))
	}
	s.printf("}\n")
}

func (s *source) enum(d *declaration) {
	s.printf("type %s string\n", d.name)
	if len(d.t.Symbols) == 0 {
		return
	}
	doc := "The symbols of " + d.name + "."
	names := make([]string, len(d.t.Symbols))
	for i, symbol := range d.t.Symbols {
		if names[i] = s.names.Take(d.name + gotext.Camel(symbol)); symbol == d.t.DefaultSymbol {
			doc += " One that only the writer's schema has is read as " + names[i] + "."
		}
	}
	s.printf("\n%sconst (\n", gotext.Comment(doc))
	for i, symbol := range d.t.Symbols {
		s.printf("%s %s = %q\n", names[i], d.name, symbol)
	}
	s.printf(")\n")
}

func (s *source) union(u union) {
	rule := "Exactly one of its fields is set."
	if u.t.Branch("null") >= 0 {
		rule = "At most one of its fields is set, and none for null."
	}
	s.printf("\n%stype %s struct {\n", gotext.Comment(u.name+" is an Avro union. "+rule), u.name)
	taken := schemas.Names{}
	for _, branch := range u.t.Branches {
		if branch.Kind == avsc.Null {
			continue
		}
		candidates := []string{typeName(branch)}
		if branch.Kind.Named() {
			candidates = typeNames(branch)
		}
		s.printf("%s *%s `avro:\"%s,branch\" json:\"%[3]s,omitempty\"`%s\n",
			taken.Take(candidates...), s.goType(branch, u.name), branch.Name, note(branch))
	}
	s.printf("}\n")
}

var primitives = map[avsc.Kind]string{
	avsc.Null: "struct{}", avsc.Boolean: "bool", avsc.Int: "int32", avsc.Long: "int64",
	avsc.Float: "float32", avsc.Double: "float64", avsc.Bytes: "[]byte", avsc.String: "string",
}

// goType returns the Go type for a use of t. A union there is named after the place.
func (s *source) goType(t *avsc.Type, place string) string {
	switch {
	case hasDeclaration(t):
		return s.declared[t].name
	case t.Logical != "":
		return s.logicalType(t)
	case t.Kind == avsc.Array:
		return "[]" + s.goType(t.Elem, place+"Item")
	case t.Kind == avsc.Map:
		return "map[string]" + s.goType(t.Elem, place+"Value")
	case t.Kind != avsc.Union:
		return primitives[t.Kind]
	case t.Optional() != nil:
		return "*" + s.goType(t.Optional(), place)
	case len(t.Branches) == 1 && t.Branches[0].Kind == avsc.Null:
		return "*struct{}"
	}
	name := s.names.Take(place, place+"Union")
	s.unions = append(s.unions, union{t, name})
	return name
}

func (s *source) logicalType(t *avsc.Type) string {
	switch t.Logical {
	case avsc.UUID:
		return "string"
	case avsc.Decimal:
		s.usesAvro = true
		return "avro.Decimal"
	case avsc.Duration:
		s.usesAvro = true
		return "avro.Duration"
	case avsc.TimeOfDay:
		s.usesTime = true
		return "time.Duration"
	}
	s.usesTime = true
	return "time.Time"
}

func describe(t *avsc.Type) string {
	if t.Precision > 0 {
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	}
	return t.String()
}

// note returns a comment with the logical type, whose limits the Go type does not show.
func note(t *avsc.Type) string {
	switch {
	case t.Elem != nil:
		return note(t.Elem)
	case t.Optional() != nil:
		return note(t.Optional())
	case t.Logical == "" || t.Logical == avsc.Duration:
		return ""
	}
	return " // " + describe(t)
}
