package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// maxGrowth limits the bytes of defaults that are filled into one value.
const maxGrowth = 16 << 20

// resolver rewrites a value as the reader's schema would have written it.
//
// It judges the value, not the schemas. So a writer's new branch or symbol fails only
// the records that use it.
type resolver struct {
	*reader
	plans  *plans
	out    []byte
	growth int
}

func resolve(in *reader, plans *plans, w, r *avsc.Type) ([]byte, error) {
	s := resolver{reader: in, plans: plans, out: make([]byte, 0, 2*len(in.rest)+16)}
	s.value(w, r)
	return s.out, in.finish()
}

func (s *resolver) emit(out []byte, err error) {
	s.out = out
	s.fail(err)
}

func (s *resolver) value(w, r *avsc.Type) {
	writer := w
	if w.Kind == avsc.Union {
		w = s.branch(w)
	}
	if r.Kind == avsc.Union {
		if i := branchFor(r, w, writer); i >= 0 {
			s.out, r = binary.AppendVarint(s.out, int64(i)), r.Branches[i]
		}
	}
	if !reads(r, w, writer) {
		s.fail(mismatch(w, r))
	}
	if !s.enter(w) {
		return
	}
	switch w.Kind {
	case avsc.Boolean:
		s.out = avsc.AppendBoolean(s.out, s.boolean())
	case avsc.Int, avsc.Long:
		s.number(w, r)
	case avsc.Float, avsc.Double:
		s.emit(appendFloat(s.out, r, s.float(w)))
	case avsc.String, avsc.Bytes, avsc.Fixed:
		if w.Logical == avsc.Decimal && r.Logical == avsc.Decimal {
			s.emit(appendDecimal(s.out, r, s.decimal(w)))
		} else {
			s.emit(appendBytes(s.out, r, s.bytes(w)))
		}
	case avsc.Enum:
		symbol := s.symbol(w)
		if r.DefaultSymbol != "" && !slices.Contains(r.Symbols, symbol) {
			symbol = r.DefaultSymbol
		}
		s.emit(appendSymbol(s.out, r, symbol))
	case avsc.Array, avsc.Map:
		s.each(w, func(_ int, key string) {
			if s.out = appendCount(s.out, 1); w.Kind == avsc.Map {
				s.out = avsc.AppendSized(s.out, key)
			}
			s.value(w.Elem, r.Elem)
		})
		s.out = append(s.out, 0)
	case avsc.Record:
		s.record(w, r)
	}
	s.leave(w)
}

func (s *resolver) number(w, r *avsc.Type) {
	n := s.integer(w)
	if r.Kind == avsc.Float || r.Kind == avsc.Double {
		f := float64(n)
		if f >= math.MaxInt64 || int64(f) != n || r.Kind == avsc.Float && checkFloat32(f) != nil {
			s.fail(fmt.Errorf("%d was written as %s, and does not fit in a %s without rounding", n, w, r))
		}
		s.emit(appendFloat(s.out, r, f))
		return
	}
	if w.Logical == r.Logical && w.PerSecond != r.PerSecond {
		var err error
		n, err = exactUnitsOf(r, timeOf(w, n))
		s.fail(err)
	}
	s.emit(appendInteger(s.out, r, n))
}

// record resolves the fields in the writer's order, and then puts them in the reader's.
func (s *resolver) record(w, r *avsc.Type) {
	p, start := s.plans.of(w, r), len(s.out)
	bounds := append(make([]int, 0, 32), start)
	s.eachField(w, func(i int, f *avsc.Field) {
		if j := p.to[i]; j >= 0 {
			s.value(f.Type, r.Fields[j].Type)
		} else {
			s.skip(f.Type)
		}
		bounds = append(bounds, len(s.out))
	})
	end := len(s.out)
	for j := 0; j < len(r.Fields) && s.err == nil; j++ {
		if i := p.from[j]; i >= 0 {
			s.out = append(s.out, s.out[bounds[i]:bounds[i+1]]...)
			continue
		}
		f := &r.Fields[j]
		if f.Default == nil {
			s.fail(inField(f.Name, errNoDefault))
		}
		if s.growth += len(f.Default); s.growth > maxGrowth {
			s.fail(fmt.Errorf("the value needs more than %d MiB of defaults", maxGrowth>>20))
		}
		s.out = append(s.out, f.Default...)
	}
	s.out = append(s.out[:start], s.out[end:]...)
}
