package strictjson

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// attempt is a union with an array or an object. Its outcome is kept, because unions
// inside each other would otherwise take time that doubles with each level.
type attempt struct {
	union *plan
	tree  uintptr
}

type outcome struct {
	variant *field
	value   reflect.Value
	untyped int
	err     error
}

func (d *decoder) union(p *plan, tree any, into reflect.Value) error {
	key := attempt{p, jsontree.Identity(tree)}
	best, ok := d.unions[key]
	if !ok {
		best = d.choose(p, tree, into.Type())
		if key.tree != 0 {
			if d.unions == nil {
				d.unions = map[attempt]outcome{}
			}
			d.unions[key] = best
		}
	}
	if best.err == nil {
		d.untyped += best.untyped
		into.Field(best.variant.index).Set(best.value)
	}
	return best.err
}

// choose returns the variant that the discriminator names, or else the first of those that
// have fields for most of the value. If none fits, it returns the fault of the nearest.
func (d *decoder) choose(p *plan, tree any, t reflect.Type) outcome {
	before := d.untyped
	defer func() { d.untyped = before }()
	object, _ := tree.(map[string]any)
	var best outcome
	var nearest error
	for i := range p.fields {
		f := &p.fields[i]
		d.untyped = 0
		value := reflect.New(t.Field(f.index).Type).Elem()
		err := d.decode(f.plan, tree, value)
		switch fit := (outcome{f, value, d.untyped, err}); {
		case f.discriminator != "" && object[f.discriminator] == f.selector:
			return fit
		case err == nil && (best.variant == nil || fit.untyped < best.untyped):
			best = fit
		case err != nil && (nearest == nil || progress(err) > progress(nearest)):
			nearest = err
		}
	}
	switch {
	case best.variant != nil:
		return best
	case progress(nearest) == 0:
		return outcome{err: wrongKind{tree, form(variants(p))}}
	}
	return outcome{err: nearest}
}

// progress says how far a variant got before it failed.
func progress(err error) int {
	depth := 0
	if e, ok := errors.AsType[*jsontree.Error](err); ok {
		depth = len(e.Path)
	}
	switch {
	case depth == 0 && errors.As(err, new(wrongKind)):
		return 0
	case depth == 1 && errors.As(err, new(wrongValue)):
		return 1
	}
	return 2 + depth
}

func variants(p *plan) string {
	names := make([]string, len(p.fields))
	for i, f := range p.fields {
		names[i] = f.name
	}
	return "one of " + strings.Join(names, ", ")
}

func encodeUnion(p *plan, v reflect.Value, depth int) (any, error) {
	var set *field
	for i, f := range p.fields {
		if v.Field(f.index).IsNil() {
			continue
		}
		if set != nil {
			return nil, fmt.Errorf("both %s and %s are set: set only one", set.name, f.name)
		}
		set = &p.fields[i]
	}
	if set == nil {
		return nil, fmt.Errorf("no variant is set: set %s", variants(p))
	}
	return encode(set.plan, v.Field(set.index), depth)
}
