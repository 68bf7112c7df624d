package protobuf

import (
	"iter"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// walk visits a message and all that it contains, and fails past the limit on depth. Visit
// may be nil.
func walk(message protoreflect.Message, depth int, visit func(message protoreflect.Message, depth int) error) (err error) {
	if depth > maxDepth {
		return errDepth
	}
	if visit != nil {
		if err := visit(message, depth); err != nil {
			return err
		}
	}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		for child := range children(field, value) {
			if inner := walk(child, depth+1, visit); inner != nil {
				err = within(field.Name(), inner)
				break
			}
		}
		return err == nil
	})
	return err
}

// children yields the messages in a field's value, be that a map, a list or one message.
func children(field protoreflect.FieldDescriptor, value protoreflect.Value) iter.Seq[protoreflect.Message] {
	return func(yield func(protoreflect.Message) bool) {
		switch {
		case field.Message() == nil, field.IsMap() && field.MapValue().Message() == nil:
		case field.IsMap():
			value.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool { return yield(item.Message()) })
		case field.IsList():
			for i := range value.List().Len() {
				if !yield(value.List().Get(i).Message()) {
					return
				}
			}
		default:
			yield(value.Message())
		}
	}
}
