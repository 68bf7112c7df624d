package templates

import (
	"path"

	"github.com/kgen/kgen/specs"
)

// part is a piece of a Go file's template: declarations, or {{define}} blocks
// for the other parts to call. A part may replace a block that another leaves empty.
type part struct {
	name   string // its path from the folder, without .go.tmpl
	wanted bool
}

func always(name string) part { return part{name, true} }

// either is the first part if the condition holds, and otherwise the second.
func either(condition bool, first, second string) part {
	if condition {
		return always(first)
	}
	return always(second)
}

// assemble adds a Go file whose template is the wanted parts, one after another.
// The first part lists every import that any of them needs: the generator drops
// the unused ones. Every file can also call the blocks of the handler's signature.
func (s *selection) assemble(folder string, file Source, parts ...part) {
	file.Kind = Template
	file.Text = append(s.join(folder, parts), s.signature...)
	s.sources = append(s.sources, file)
}

func (s *selection) join(folder string, parts []part) (text []byte) {
	for _, p := range parts {
		if p.wanted {
			text = append(text, s.read(path.Join(folder, p.name+".go.tmpl"))...)
			text = append(text, '\n')
		}
	}
	return text
}

// signatureOf returns the parts that spell the service's handlers and transactions.
func signatureOf(spec specs.Spec) []part {
	return []part{
		always("common"),
		{"nostore", !spec.Atomic()},
		{"sql", handlesInSQL(spec)},
		{"redis", spec.Atomic() && spec.HasRedis()},
		either(spec.HandlesBatches(), "batch", "record"),
		either(spec.Processes(), "outputs", "error"),
		either(spec.UsesPgx(), "pgx", "database-sql"),
	}
}

// handlesInSQL reports whether a handler gets a transaction.
func handlesInSQL(spec specs.Spec) bool { return spec.Atomic() && !spec.HasRedis() }
