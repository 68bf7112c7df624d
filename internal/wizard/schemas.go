package wizard

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

// askSchema asks for the service's schema, if a topic that has its codec needs one.
func (w *Wizard) askSchema() error {
	spec, err := w.catalog.Complete(w.answers)
	wouldInherit := func(topic string) bool {
		f := spec.Format(topic)
		return f.Codec.UsesRegistry() && len(f.Schema) == 0 && string(f.Codec) == spec.Resolved[specs.KeyCodec]
	}
	if err != nil || w.askedSchema || w.answers[specs.KeySchema] != "" || !slices.ContainsFunc(spec.Topics(), wouldInherit) {
		return err
	}
	w.askedSchema = true
	q, _ := specs.Form().Question(specs.KeySchema)
	return w.put(q, "")
}

// askInputSchema asks for the schema of an input that has chosen another codec than the service's.
func (w *Wizard) askInputSchema(topic string) error {
	spec, err := w.catalog.Complete(w.answers)
	if codec := spec.Format(topic).Codec; err != nil || !codec.UsesRegistry() || codec == spec.Common.Codec {
		return err
	}
	return w.askInput(topic, specs.KeySchema)
}

// checkSchemaFiles catches a mistyped path while it can still be typed again.
func checkSchemaFiles(key, answer string) error {
	if key != specs.KeySchema && !strings.HasSuffix(key, ":"+specs.KeySchema) {
		return nil
	}
	for _, ref := range specs.SchemaRefs(answer) {
		if _, err := os.Stat(ref.File); err != nil {
			return fmt.Errorf("%s cannot be found from this folder: check its path, or leave this empty for a starter schema", ref.File)
		}
	}
	return nil
}
