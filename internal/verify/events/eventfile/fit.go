package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/specs"
)

// input returns the input that a record is for: the one that it names, or that has its type.
func (r *record) input(spec specs.Spec) (specs.Input, error) {
	inputs := strings.Join(spec.InputTopics(), ", ")
	if in, named := spec.Input(r.Topic); named {
		return in, nil
	}
	// A deployment may have renamed the topic that a listing is of.
	if len(spec.Inputs) == 1 && (r.Topic == "" || r.listed && !slices.Contains(spec.Outputs, r.Topic)) {
		return spec.Inputs[0], nil
	}
	if r.Topic != "" {
		return specs.Input{}, fmt.Errorf("its topic is %.200q, and the service reads %s: use the name in kgen.yaml", r.Topic, inputs)
	}
	fitting := slices.DeleteFunc(slices.Clone(spec.Inputs), func(in specs.Input) bool { return !knows(in, cmp.Or(r.Type, r.ownType(in))) })
	if len(fitting) != 1 {
		return specs.Input{}, fmt.Errorf(`it does not say which of %s it is for: write it as {"topic":TOPIC,"key":KEY,"value":VALUE}`, inputs)
	}
	return fitting[0], nil
}

func knows(in specs.Input, eventType string) bool {
	return slices.Contains(in.Events, eventType) || slices.Contains(in.Ignore, eventType)
}

// unwrapped returns the record as a CloudEvent in binary mode, if it is one and the input has those.
func (r *record) unwrapped(in specs.Input) (_ *kgo.Record, ok bool) {
	own := &kgo.Record{Value: r.Value, Headers: r.Headers}
	if !in.HasEnvelope() || r.Value == nil {
		return own, false
	}
	content, err := cloudevents.Binary.Unwrap(own)
	return cmp.Or(content, own), err == nil
}

// ownType returns the type that the record has where an input looks for it.
func (r *record) ownType(in specs.Input) string {
	content, _ := r.unwrapped(in)
	switch in.TypeKind() {
	case specs.IDHeader:
		return string(event.Headers(content.Headers).Get(in.TypeName()))
	case specs.IDField:
		return event.Field(in.TypeName()).ID(content.Value)
	}
	return ""
}

// fit works out what the record still needs before it can be sent to an input.
func (r *record) fit(in specs.Input, spec specs.Spec, opts Options) error {
	r.Topic = in.Topic
	content, wrapped := r.unwrapped(in)
	hasSchema := in.Codec.UsesRegistry()
	if hasSchema {
		r.Value, r.Headers = content.Value, content.Headers
		if err := r.dropSchemaIDs(spec.Types(in.Topic).Key != nil); err != nil {
			return err
		}
		content.Value = r.Value
	}
	if err := r.takeFields(content.Value, opts); err != nil {
		return err
	}
	if r.Ready = !hasSchema && (r.listed || wrapped); r.Ready {
		if r.Type != "" && r.Type != r.ownType(in) || r.ID != "" {
			return errors.New("it is a whole record, which is sent as it is: give it no other id or type")
		}
		return nil
	}
	idHeader := event.IDHeader
	if in.IDKind() == specs.IDHeader {
		idHeader = in.IDName()
	}
	switch own := string(r.Headers.Get(idHeader)); {
	case in.IDKind() == specs.IDField: // the value's wins
	case r.ID != "" && own != "" && r.ID != own:
		return fmt.Errorf("its id is %.200q, and its header %s says %.200q: keep one", r.ID, idHeader, own)
	default:
		r.ID = cmp.Or(r.ID, own)
	}
	return r.chooseType(in)
}

// dropSchemaIDs leaves JSON in place of what names a schema in the team's registry.
func (r *record) dropSchemaIDs(keyHasSchema bool) error {
	if r.decodedValue != nil {
		r.Value = r.decodedValue
	}
	if r.decodedKey != nil {
		r.Key = r.decodedKey
	}
	r.Headers = slices.DeleteFunc(r.Headers, func(h event.Header) bool { return h.Key == "__value_schema_id" || h.Key == "__key_schema_id" })
	if isEncoded := func(b []byte) bool { return len(b) > 0 && b[0] == 0 }; isEncoded(r.Value) || keyHasSchema && isEncoded(r.Key) {
		return errors.New("it is encoded with a schema in your registry, which verify never contacts: give it as JSON, as in the decoded_value of dlq list")
	}
	return nil
}

func (r *record) takeFields(value []byte, opts Options) error {
	if opts.KeyField != "" && r.Key == nil {
		if r.Key = textOf(opts.KeyField.JSON(value)); r.Key == nil {
			return fmt.Errorf("its value has no field %q for --key-field", opts.KeyField)
		}
	}
	if opts.IDField != "" && r.ID == "" {
		if r.ID = opts.IDField.ID(value); r.ID == "" {
			return fmt.Errorf("its value has no string or number in the field %q for --id-field", opts.IDField)
		}
	}
	return nil
}

// chooseType leaves Type set only if the record does not have it yet. A type of its own that
// the service does not know is left for the service to judge.
func (r *record) chooseType(in specs.Input) error {
	own, handled := r.ownType(in), strings.Join(in.Events, ", ")
	switch {
	case len(in.Events) == 0 && r.Type != "":
		return fmt.Errorf("%s has no types of event, so leave the type out", in.Topic)
	case len(in.Events) == 0:
	case own != "" && r.Type != "" && own != r.Type:
		return fmt.Errorf("its type is %.200q, and at %s it says %.200q: keep one", r.Type, in.TypeFrom, own)
	case own != "":
		r.Type = ""
	case r.Type == "" && len(in.Events) == 1:
		r.Type = in.Events[0]
	case r.Type == "":
		return fmt.Errorf(`it has no type at %s: write it as {"type":TYPE,"key":KEY,"value":VALUE}, with one of %s`, in.TypeFrom, handled)
	case !knows(in, r.Type) && !in.IgnoresOthers:
		return fmt.Errorf("its type is %.200q, and %s has %s: use one of those", r.Type, in.Topic, handled)
	}
	return nil
}
