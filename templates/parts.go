package templates

import "path"

// part is a piece of a Go file's template: declarations, or {{define}} blocks
// for the other parts to call.
type part struct {
	name   string // its path in the folder, without .go.tmpl
	wanted bool
}

func always(name string) part { return part{name, true} }

// assemble adds a Go file whose template is the wanted parts, one after another.
// The first part lists every import that any of them needs: the generator drops
// the unused ones.
func (s *selection) assemble(folder, to string, owner Owner, parts ...part) {
	var text []byte
	for _, p := range parts {
		if p.wanted {
			text = append(text, s.read(path.Join(folder, p.name+".go.tmpl"))...)
			text = append(text, '\n')
		}
	}
	s.sources = append(s.sources, Source{Path: to, Owner: owner, Kind: Template, Text: text})
}
