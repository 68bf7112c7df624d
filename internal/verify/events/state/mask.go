package state

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Mask is what comparisons ignore. Its zero value ignores nothing.
//
// It is learnt from two undisturbed runs: one before all others, and one after. A clock that
// reads the same in both, however coarse, has read the same in every run between them. The
// second run starts its serial numbers SerialSkew higher, which shows where they end up.
//
// A field is ignored only if it differs in a way that a clock, a random id or a serial number
// explains, and then only the piece of it that does.
type Mask struct {
	rules map[column]rule
	// narrowed has what each cell needs of its column's rule. One column may hold unlike things, as
	// the values of a Redis hash do, and a serial number in one must not hide an amount in another.
	narrowed map[cell]rule
	asked    []string
}

// A cell is one field of the items that their columns' rules make alike.
type cell struct {
	Part
	likeness, path string
}

// SerialSkew is unlikely to be the difference between two amounts, and fits a smallint.
const SerialSkew = 20011

type column struct {
	Part
	field string
}

func (c column) String() string { return c.Name + "." + c.field }

// isVital reports whether the guarantee depends on a field.
func (c column) isVital() bool {
	return c.Kind == Letters || c.Kind == Output && (c.field == ID || c.field == Key)
}

// Ask ignores a table, a pattern of Redis keys, or a field with all that is in it, such as
// orders.attempt. It returns an error unless the run has such a thing, and it may be ignored.
func (m *Mask) Ask(name string, run Steps) error {
	var known []string
	for _, p := range Parts(run) {
		for _, state := range run {
			for field := range valuesOf(state[p]) {
				c := column{p, field}
				switch found := covers(name, c); {
				case p.Kind == Letters:
				case found && c.isVital():
					return fmt.Errorf("the guarantee depends on the ids and keys of %s, so they are always compared: name a field of its value", p)
				case found:
					m.asked = append(m.asked, name)
				case !c.isVital():
					known = append(known, c.String())
				}
			}
		}
	}
	if m.asked = slices.Compact(m.asked); !slices.Contains(m.asked, name) {
		slices.Sort(known)
		return fmt.Errorf("the service has written nothing of that name: it has written [%s]", strings.Join(slices.Compact(known), ", "))
	}
	return nil
}

func covers(name string, c column) bool { return strings.HasPrefix(c.String()+".", name+".") }

// Learn adds what explains the differences between the first run and the last.
func (m *Mask) Learn(first, last Steps) {
	m.rules = make(map[column]rule)
	learn := func(p Part, a, b []Item) {
		theirs := valuesOf(b)
		for field, ours := range valuesOf(a) {
			if c := (column{p, field}); !c.isVital() {
				if r := m.rules[c].explaining(ours, theirs[field]); r.reason() != "" {
					m.rules[c] = r
				}
			}
		}
	}
	m.narrowed = make(map[cell]rule)
	for _, pass := range []func(p Part, a, b []Item){learn, m.narrow} {
		for _, p := range Parts(first) {
			for i := range min(len(first), len(last)) {
				pass(p, first[i][p], last[i][p])
			}
			pass(p, first.Final(p), last.Final(p))
		}
	}
}

// narrow gives each cell the least that explains its own values, or else its column's rule.
func (m *Mask) narrow(p Part, first, last []Item) {
	values, columns := make(map[cell][2][]string), make(map[cell]rule)
	for run, items := range [][]Item{first, last} {
		for _, item := range items {
			likeness := m.likeness(p, item)
			for _, f := range item {
				if r, has := m.rules[column{p, f.Name}]; has {
					c := cell{p, likeness, f.Path}
					both := values[c]
					both[run] = append(both[run], f.Value)
					values[c], columns[c] = both, r
				}
			}
		}
	}
	for c, both := range values {
		r := m.narrowed[c].explaining(both[0], both[1])
		if !r.explains(both[0], both[1]) {
			r = columns[c]
		}
		m.narrowed[c] = r
	}
}

// likeness is an item under its columns' rules. It leaves an output's id and key out, so that a
// copy under another id has the same cells.
func (m *Mask) likeness(p Part, item Item) string {
	var text []byte
	for _, f := range item {
		if c := (column{p, f.Name}); !c.isVital() && !m.isAsked(c) {
			text = strconv.AppendQuote(append(text, f.Path...), m.rules[c].apply(f.Value))
		}
	}
	return string(text)
}

func (m *Mask) isAsked(c column) bool {
	return !c.isVital() && slices.ContainsFunc(m.asked, func(name string) bool { return covers(name, c) })
}

func valuesOf(items []Item) map[string][]string {
	values := make(map[string][]string)
	for _, item := range items {
		for _, f := range item {
			values[f.Name] = append(values[f.Name], f.Value)
		}
	}
	return values
}

// Ignored is something that was not compared.
type Ignored struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// List says what the mask ignores.
func (m *Mask) List() []Ignored {
	all := []Ignored{}
	for _, c := range slices.SortedFunc(maps.Keys(m.rules), func(a, b column) int { return strings.Compare(a.String(), b.String()) }) {
		all = append(all, Ignored{c.String(), m.rules[c].reason()})
	}
	for _, name := range m.asked {
		all = append(all, Ignored{name, "--ignore"})
	}
	return all
}

// Diff returns the items of want that got lacks, and those that it has too many of, in
// any order.
func (m *Mask) Diff(p Part, want, got []Item) (missing, extra []Item) {
	if !p.IsTopic() && slices.Contains(m.asked, p.Name) {
		return nil, nil
	}
	return subtract(want, got, func(item Item) string {
		likeness := m.likeness(p, item)
		text := []byte(likeness)
		for _, f := range item {
			c := column{p, f.Name}
			if r, has := m.narrowed[cell{p, likeness, f.Path}]; c.isVital() || has && !m.isAsked(c) {
				text = strconv.AppendQuote(append(text, f.Path...), r.apply(f.Value))
			}
		}
		return string(text)
	})
}

// subtract returns what is left of a and of b once those with equal keys have been paired off.
func subtract[T any](a, b []T, key func(T) string) (onlyA, onlyB []T) {
	surplus, keys := make(map[string]int), make([]string, len(a))
	for i, x := range a {
		keys[i] = key(x)
		surplus[keys[i]]++
	}
	for _, x := range b {
		if k := key(x); surplus[k] > 0 {
			surplus[k]--
		} else {
			onlyB = append(onlyB, x)
		}
	}
	for i, x := range a {
		if surplus[keys[i]] > 0 {
			surplus[keys[i]]--
			onlyA = append(onlyA, x)
		}
	}
	return onlyA, onlyB
}
