package avro

import (
	"maps"
	"slices"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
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
	named := map[string]*avsc.Type{}
	walk(l.root, func(t *avsc.Type) bool {
		isNew := named[t.Name] == nil
		named[t.Name] = t
		return isNew
	})
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if _, err := measure(named[name]); err != nil {
			return err
		}
	}
	return nil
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
