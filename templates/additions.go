package templates

import "github.com/kgen/kgen/specs"

// An Extra is an answer that adds requirements to those of any set. They are pinned in modules/add-VALUE.
type Extra struct{ Key, Value string }

// Extras are all such answers.
var Extras = []Extra{
	{specs.KeyCodec, string(specs.CodecAvro)}, {specs.KeyCodec, string(specs.CodecProtobuf)}, {specs.KeyCodec, string(specs.CodecJSONSchema)},
	{specs.KeyTracing, string(specs.TracingAPI)}, {specs.KeyTracing, string(specs.TracingOTLP)},
}

func (e Extra) usedBy(spec specs.Spec) bool {
	if e.Key == specs.KeyTracing {
		return spec.Tracing == specs.Tracing(e.Value)
	}
	return spec.UsesCodec(specs.Codec(e.Value))
}

// ModuleAddition is what an Extra adds to go.mod and go.sum.
type ModuleAddition struct{ Mod, Sum []byte }

// ImpliedModules returns the pinned requirements that go mod tidy removes from a project such as
// spec, because an addition requires the same version.
func ImpliedModules(spec specs.Spec) []string {
	if spec.Traces() {
		return []string{"go.yaml.in/yaml/v3"}
	}
	return nil
}

// ModuleAdditions returns those of the Extras that spec uses.
func ModuleAdditions(spec specs.Spec) (additions []ModuleAddition, _ error) {
	var s selection
	for _, extra := range Extras {
		if name := "modules/add-" + extra.Value; extra.usedBy(spec) {
			additions = append(additions, ModuleAddition{s.read(name + ".mod.txt"), s.read(name + ".sum")})
		}
	}
	return additions, s.err
}
