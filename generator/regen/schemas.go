package regen

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/specs"
)

// noteSchemas names the schema files that have changed, and those that are not at hand.
func (p *planner) noteSchemas() {
	if p.Spec.Schemas == nil {
		return
	}
	for _, name := range p.Spec.Schemas.Copied {
		p.note("The schema %s does not exist here, so its copy in %s was used.", name, generator.SchemasPath)
	}
	copies, _ := generator.ReadSchemaCopies(p.Dir) // without them, no file is known to have changed
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(p.Spec.Schemas.Files)) {
		if old, had := copies[name]; len(copies) > 0 && (!had || !bytes.Equal(old, p.Spec.Schemas.Files[name])) {
			changed = append(changed, name)
		}
	}
	if len(changed) == 0 {
		return
	}
	advice := ""
	if p.Spec.UsesRegistry() {
		advice = " Run schemas apply before you deploy."
	}
	p.note("New or changed schemas: %s.%s", spelling.List(changed, "and"), advice)
	for _, topic := range p.Spec.Topics() {
		if key := p.Spec.Format(topic).KeySchema.File; copies[key] != nil && slices.Contains(changed, key) {
			p.note("%s is the schema of the keys of %s. If the registry gives it a new id, each key gets other bytes and perhaps another partition: let readers catch up before you deploy.", key, topic)
		}
	}
}

// checkFormats reports, once, the topics whose values or keys the team's code must now decode or
// send in another way. That code may well compile as it is, and then fails every record.
func (p *planner) checkFormats() {
	was := specs.Restore(p.project.Lock.Answers)
	for _, topic := range p.Spec.Topics() {
		old, now := was.Format(topic), p.Spec.Format(topic)
		if !slices.Contains(was.Topics(), topic) {
			continue
		}
		_, isInput := p.Spec.Input(topic)
		reads, writes := isInput && p.Spec.Consumes(), !isInput || p.Spec.Produces()
		var steps []string
		switch t, _ := p.Spec.TypeOf(topic, ""); {
		case now.Codec.UsesRegistry() && !old.Codec.UsesRegistry():
			steps = needed(reads, "decode them with Record.Unmarshal, into a type such as "+spell(t)+", as Record.Value now has the encoded bytes",
				writes, "send a type such as "+spell(t)+" in Event.Data, in place of Event.Value")
		case old.Codec.UsesRegistry() && !now.Codec.UsesRegistry():
			steps = needed(reads, "decode Record.Value", writes, "send bytes in Event.Value, as Event.Data now fails")
		case now.HasSchema() && !old.HasSchema():
			p.note("The schema of %s gives the Go type %s. Your code keeps its own type until you change it.", topic, spell(t))
		}
		if len(steps) > 0 {
			p.problem(Misfit, "", "Your code was written for %s values in %s, which are now %s: %s.", old.Codec, topic, now.Codec, strings.Join(steps, ", and "))
		}
		if key := p.Spec.Types(topic).Key; key != nil && old.KeySchema.File == "" {
			steps = needed(reads, "decode them with UnmarshalKey, as Key now has the encoded bytes", writes, "send a "+spell(*key)+" in Event.KeyData, in place of Event.Key")
			p.problem(Misfit, "", "Your code was written for plain keys in %s, which now have a schema: %s.", topic, strings.Join(steps, ", and "))
		}
	}
}

// needed returns the steps for reading and for writing that apply.
func needed(reads bool, read string, writes bool, write string) (steps []string) {
	if reads {
		steps = append(steps, read)
	}
	if writes {
		steps = append(steps, write)
	}
	return steps
}

func spell(t specs.Type) string {
	if t.Import == "" {
		return t.GoName
	}
	return path.Base(t.Import) + "." + t.GoName
}
