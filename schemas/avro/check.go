package avro

import (
	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/jsondoc"
)

// maxValueBytes limits a Go value without what it points to. A record that holds another
// twice is twice its size, so a short schema can describe a struct that Go cannot compile.
const maxValueBytes = 16 << 20

// checkSizes refuses a record that is infinite or huge.
func checkSizes(l *linked) error {
	const measuring, word = -1, 8
	sizes := map[*avsc.Type]int{}
	var measure func(t *avsc.Type) (int, error)
	measure = func(t *avsc.Type) (int, error) {
		if t.Kind != avsc.Record {
			return max(word, t.Size, word*len(t.Branches)), nil
		}
		if size := sizes[t]; size == measuring {
			return 0, l.definitions[t.Name].errorf(`%s always contains itself, so no value of it ends: put it in a union with "null", or in an array`, t.Name)
		} else if size > 0 {
			return size, nil
		}
		sizes[t] = measuring
		total := word
		for _, f := range t.Fields {
			size, err := measure(f.Type)
			if err != nil {
				return 0, err
			}
			if total += size; total > maxValueBytes {
				return 0, l.definitions[t.Name].errorf("the smallest value of %s would take more than %d MiB", t.Name, maxValueBytes>>20)
			}
		}
		sizes[t] = total
		return total, nil
	}
	for _, t := range namedTypes(l.root) {
		if _, err := measure(t); err != nil {
			return err
		}
	}
	return nil
}

// checkDefaults refuses a default that is not valid, which the parser lets pass.
func checkDefaults(definition *node, t *avsc.Type) error {
	for i, f := range t.Fields {
		if f.DefaultError == nil {
			continue
		}
		value, cure := definition.json.Get("fields").Items[i].Get("default"), ""
		switch {
		case value.Kind == jsondoc.Null:
			cure = `: to allow null, make the type a union that begins with "null"`
		case value.Text == "null" && f.Type.Branch("null") >= 0:
			cure = ": write null without the quotes"
		}
		return definition.file.errorf(value, "the default of the field %s, %.60s, %w%s", f.Name, value.JSON(), f.DefaultError, cure)
	}
	return nil
}

// namedTypes returns each record, enum and fixed in root, once.
func namedTypes(root *avsc.Type) (all []*avsc.Type) {
	seen := map[*avsc.Type]bool{}
	walk(root, func(t *avsc.Type) bool {
		if seen[t] {
			return false
		}
		seen[t], all = true, append(all, t)
		return true
	})
	return all
}

// walk calls visit for each named type in t, and goes into those for which it returns true.
func walk(t *avsc.Type, visit func(*avsc.Type) bool) {
	if t == nil || t.Kind.Named() && !visit(t) {
		return
	}
	walk(t.Elem, visit)
	for _, f := range t.Fields {
		walk(f.Type, visit)
	}
	for _, branch := range t.Branches {
		walk(branch, visit)
	}
}
