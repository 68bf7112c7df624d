package avro

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

var (
	_ codec.Matcher = (*compiled)(nil)
	_ codec.Checker = (*compiled)(nil)

	errNotAvro   = errors.New("the writer's schema is not Avro")
	errNoDefault = errors.New("the writer's schema lacks it, and the service's schema gives it no default")
)

func (c *compiled) Matches(typeName, writerType string) bool {
	t, _, err := c.typeNamed(typeName)
	switch {
	case err != nil:
		return false
	case typeName == writerType || c.root.Branch(writerType) >= 0:
		return typeName == writerType
	case t.Kind.Named():
		return slices.Contains(t.Aliases, writerType) || avsc.SimpleName(typeName) == avsc.SimpleName(writerType)
	}
	return slices.Contains(promotions[avsc.Kind(writerType)], t.Kind)
}

// CheckReads allows a change that only some numbers survive, as from long to double.
func (c *compiled) CheckReads(typeName string, writer codec.Compiled) error {
	t, _, err := c.typeNamed(typeName)
	if err != nil {
		return err
	}
	w, ok := writer.(*compiled)
	if !ok {
		return errNotAvro
	}
	check := checker{plans: &w.plans, seen: map[[2]*avsc.Type]bool{}}
	err = fmt.Errorf("%w: it is %s", codec.ErrNoSuchType, w.root)
	for _, written := range w.root.Alternatives() {
		if c.Matches(typeName, written.Name) && (match(t, written) == noMatch || reads(t, written, w.root)) {
			if err = check.types(written, t); err != nil {
				break
			}
		}
	}
	return err
}

// checker follows the rules of resolver, for all values at once.
type checker struct {
	plans *plans
	seen  map[[2]*avsc.Type]bool
}

func (c checker) types(writer, reader *avsc.Type) error {
	for _, w := range writer.Alternatives() {
		r := reader
		if i := branchFor(reader, w, writer); i >= 0 {
			r = reader.Branches[i]
		}
		if !reads(r, w, writer) {
			return mismatch(w, r)
		}
		if c.seen[[2]*avsc.Type{w, r}] {
			continue
		}
		c.seen[[2]*avsc.Type{w, r}] = true
		if err := c.parts(w, r); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) parts(w, r *avsc.Type) error {
	switch w.Kind {
	case avsc.Array, avsc.Map:
		return c.types(w.Elem, r.Elem)
	case avsc.Enum:
		for _, symbol := range w.Symbols {
			if _, err := appendSymbol(nil, r, symbol); err != nil && r.DefaultSymbol == "" {
				return err
			}
		}
	case avsc.Record:
		for j, i := range c.plans.of(w, r).from {
			var err error
			if i >= 0 {
				err = c.types(w.Fields[i].Type, r.Fields[j].Type)
			} else if r.Fields[j].Default == nil {
				err = errNoDefault
			}
			if err != nil {
				return inField(r.Fields[j].Name, err)
			}
		}
	}
	if w.Precision > 0 && r.Precision > 0 && (w.Scale > r.Scale || w.Precision-w.Scale > r.Precision-r.Scale) {
		return fmt.Errorf("the writer's decimal(%d, %d) has more digits than the service's decimal(%d, %d)", w.Precision, w.Scale, r.Precision, r.Scale)
	}
	return nil
}
