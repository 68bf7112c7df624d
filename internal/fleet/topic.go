package fleet

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/specs"
)

// A Topic is an input or an output, under its declared name.
type Topic struct {
	Name    string   `json:"name"`
	Writers []string `json:"writers"` // the projects' folders
	Readers []string `json:"readers"`

	// Projects that treat the topic alike are compared once, so a topic that thousands
	// share costs little.
	writers []party[writer]
	readers []party[reader]
	owners  []party[shape]
	// lostIn names the topic whose writer may lose events before they get here, and relays
	// the processors that carry the gap into this one.
	lostIn string
	relays []string
}

// A party is the projects that have the same traits.
type party[T any] struct {
	traits T
	dirs   []string
}

// An end is what one project does with one topic. The role both has a writer and a reader.
type end struct {
	dir, topic string
	shape      shape
	writer     *writer
	reader     *reader
}

// A shape is what topics apply would create.
type shape struct {
	single    bool // it has one partition
	total     bool // and total order needs that
	retention topics.Retention
}

// A format is how a project encodes or decodes a topic's records.
type format struct {
	codec    specs.Codec
	envelope specs.Envelope
	subjects string
	keys     specs.Codec // the language of the keys' schema, if they have one
	types    []valueType // empty without a schema

	idFrom         string
	typeFrom       string
	events, ignore []string
	ignoresOthers  bool
}

type writer struct {
	format
	partitioner, keyHash string
	single               bool
	loses                bool
	repeats              string // why it may store an event twice though the team sends it once
	// isOutput is set for a topic that has no answers about ids or events. One that also
	// inherits several types from the inputs may be sent only some of them.
	isOutput, inherits bool
}

type reader struct {
	format
	semantics           specs.Semantics
	ordering            specs.Ordering
	keepsIDs, versioned bool
	delay               time.Duration
}

func endsOf(dir string, s specs.Spec, schemas *schemaSet) (ends []end) {
	newEnd := func(topic string, ordering specs.Ordering) (end, format) {
		f, total := s.Format(topic), ordering == specs.OrderTotal
		return end{dir: dir, topic: topic, shape: shape{total || s.Settings.Topic.Partitions == 1, total, s.RetentionOf(topic)}},
			format{codec: f.Codec, envelope: f.Envelope, subjects: string(f.Subjects), keys: keyLanguage(s, topic), types: schemas.typesOf(s, topic)}
	}
	newWriter := func(e end, f format) *writer {
		w := &writer{format: f, partitioner: s.Partitioner, single: e.shape.single, loses: s.Semantics == specs.AtMostOnce, repeats: repeats(s)}
		if w.partitioner == specs.PartitionByKey {
			w.keyHash = s.KeyHash
		}
		return w
	}
	for _, in := range s.Inputs {
		e, f := newEnd(in.Topic, in.Ordering)
		f.idFrom, f.typeFrom, f.events, f.ignore, f.ignoresOthers = in.IDFrom, in.TypeFrom, in.Events, in.Ignore, in.IgnoresOthers
		if s.Produces() {
			e.writer = newWriter(e, f)
		}
		if s.Consumes() {
			e.reader = &reader{f, s.Semantics, in.Ordering, s.KeepsIDs(), s.Versioned(), s.Delay}
		}
		ends = append(ends, e)
	}
	for _, topic := range s.Outputs {
		e, f := newEnd(topic, s.OutputOrdering())
		f.idFrom = specs.DefaultIDFrom
		e.writer = newWriter(e, f)
		e.writer.isOutput = true
		e.writer.inherits = len(f.types) > 1 && slices.ContainsFunc(s.Inputs, func(in specs.Input) bool { return slices.Equal(in.Schema, s.Format(topic).Schema) })
		ends = append(ends, e)
	}
	return ends
}

func keyLanguage(s specs.Spec, topic string) specs.Codec {
	if key := s.Types(topic).Key; key != nil {
		return key.Language
	}
	return s.Format(topic).KeySchema.Language()
}

func repeats(s specs.Spec) string {
	switch {
	case s.HasOutbox():
		return "its outbox may send an event twice"
	case s.HasSpool():
		return "its spool may send an event twice"
	case s.Semantics != specs.AtLeastOnce:
		return ""
	case s.Processes():
		return "it sends its outputs again when it repeats a record"
	case !s.Settings.Producer.Idempotent:
		return "without idempotence, its client's retry may store an event twice"
	}
	return ""
}

func topicsOf(projects []Project) []Topic {
	ends := map[string][]end{}
	for i := range projects {
		for _, e := range projects[i].ends {
			ends[e.topic] = append(ends[e.topic], e)
		}
	}
	all := make([]Topic, 0, len(ends))
	for _, name := range slices.Sorted(maps.Keys(ends)) {
		t := Topic{Name: name}
		t.writers, t.Writers = partiesOf(ends[name], func(e end) *writer { return e.writer })
		t.readers, t.Readers = partiesOf(ends[name], func(e end) *reader { return e.reader })
		t.owners, _ = partiesOf(ends[name], func(e end) *shape { return &e.shape })
		all = append(all, t)
	}
	traceLosses(projects, all)
	return all
}

// partiesOf groups the ends that have traits, and returns their folders too.
func partiesOf[T any](ends []end, traitsOf func(end) *T) (parties []party[T], dirs []string) {
	index, dirs := map[string]int{}, []string{}
	for _, e := range ends {
		traits := traitsOf(e)
		if traits == nil {
			continue
		}
		key := fmt.Sprintf("%#v", *traits) // equal schemas have one address
		if _, seen := index[key]; !seen {
			index[key], parties = len(parties), append(parties, party[T]{traits: *traits})
		}
		p := &parties[index[key]]
		p.dirs, dirs = append(p.dirs, e.dir), append(dirs, e.dir)
	}
	return parties, dirs
}

// traceLosses follows what an at-most-once writer may lose through at-least-once processors.
// It stops at an exactly-once one, which gets the finding itself.
func traceLosses(projects []Project, all []Topic) {
	byName, onward := map[string]*Topic{}, map[string][]*Project{}
	var queue []*Topic
	for i := range all {
		t := &all[i]
		if byName[t.Name] = t; slices.ContainsFunc(t.writers, func(w party[writer]) bool { return w.traits.loses }) {
			t.lostIn, queue = t.Name, append(queue, t)
		}
	}
	for i := range projects {
		if p := &projects[i]; p.Spec.Processes() && p.Spec.Semantics == specs.AtLeastOnce {
			for _, topic := range p.Spec.InputTopics() {
				onward[topic] = append(onward[topic], p)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, p := range onward[from.Name] {
			for _, output := range p.Spec.Outputs {
				to := byName[output]
				if to.lostIn == "" {
					to.lostIn, queue = from.lostIn, append(queue, to)
				}
				if to.lostIn == from.lostIn && to.lostIn != to.Name {
					to.relays = append(to.relays, p.Dir)
				}
			}
		}
	}
}
