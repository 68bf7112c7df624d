package avro

import (
	"fmt"
	"slices"
	"sync"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// A plan holds what is worked out once for a writer's type and a reader's.
type plan struct {
	equal bool
	// For two records: the reader's field for each of the writer's, and the reverse, or -1.
	to, from []int
}

type plans struct{ byPair sync.Map }

func (p *plans) of(w, r *avsc.Type) *plan {
	if known, ok := p.byPair.Load([2]*avsc.Type{w, r}); ok {
		return known.(*plan)
	}
	made := &plan{
		equal: avsc.Equal(w, r),
		to:    slices.Repeat([]int{-1}, len(w.Fields)),
		from:  slices.Repeat([]int{-1}, len(r.Fields)),
	}
	written := make(map[string]int, len(w.Fields))
	for i, f := range w.Fields {
		written[f.Name] = i
	}
	match := func(j int, name string) {
		if i, ok := written[name]; ok && made.to[i] < 0 && made.from[j] < 0 {
			made.to[i], made.from[j] = j, i
		}
	}
	for j, f := range r.Fields {
		match(j, f.Name)
	}
	for j, f := range r.Fields {
		for _, alias := range f.Aliases {
			match(j, alias)
		}
	}
	p.byPair.Store([2]*avsc.Type{w, r}, made)
	return made
}

// How well a reader's type matches a writer's, from worst to best.
const (
	noMatch = iota
	promoted
	sameSimpleName
	aliased
	same
)

var promotions = map[avsc.Kind][]avsc.Kind{
	avsc.Int:    {avsc.Long, avsc.Float, avsc.Double},
	avsc.Long:   {avsc.Float, avsc.Double},
	avsc.Float:  {avsc.Double},
	avsc.String: {avsc.Bytes},
	avsc.Bytes:  {avsc.String},
}

// match compares two types that are not unions. Avro ignores logical types here, but a
// date that is read as a timestamp is another value. A schema may still gain or lose one.
func match(r, w *avsc.Type) int {
	switch {
	case r.Logical != w.Logical && r.Logical != "" && w.Logical != "":
		return noMatch
	case r.Kind != w.Kind:
		reinterprets := r.Logical != w.Logical && (r.Logical == avsc.Decimal || w.Logical == avsc.Decimal)
		if slices.Contains(promotions[w.Kind], r.Kind) && !reinterprets {
			return promoted
		}
	case r.Size != w.Size:
	case r.Name == w.Name:
		return same
	case slices.Contains(r.Aliases, w.Name):
		return aliased
	case avsc.SimpleName(r.Name) == avsc.SimpleName(w.Name):
		return sameSimpleName
	}
	return noMatch
}

// reads reports whether r can read w, which is the writer's type or a branch of it. A
// union with a.Created and b.Created means them to differ, though Avro ignores namespaces.
func reads(r, w, writer *avsc.Type) bool {
	m := match(r, w)
	return m != noMatch && (m != sameSimpleName || writer.Branch(r.Name) < 0)
}

// branchFor returns the first of the union's branches that matches w best, or -1.
func branchFor(union, w, writer *avsc.Type) int {
	best, bestMatch := -1, noMatch
	for i, branch := range union.Branches {
		if m := match(branch, w); m > bestMatch && reads(branch, w, writer) {
			best, bestMatch = i, m
		}
	}
	return best
}

func mismatch(w, r *avsc.Type) error {
	return fmt.Errorf("the writer's %s cannot be read as the service's %s", w, r)
}
