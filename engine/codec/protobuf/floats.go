package protobuf

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// checkFloats refuses a number that protojson has rounded to fit a float or a double. The
// tree is JSON that protojson has accepted as the message.
func (t *anyTypes) checkFloats(message protoreflect.MessageDescriptor, tree any) error {
	object, _ := tree.(map[string]any)
	switch message.FullName() {
	case "google.protobuf.FloatValue", "google.protobuf.DoubleValue":
		return t.checkFloatsOf(message.Fields().Get(0), tree)
	case "google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value":
		if number, ok := tree.(json.Number); ok {
			_, err := jsontree.Float(number, 64)
			return err
		}
		return eachElement(tree, func(element any) error { return t.checkFloats(message, element) })
	case anyMessage.FullName():
		url, _ := object["@type"].(string)
		found := t.find(url)
		if found == nil {
			return nil
		}
		if isWellKnown(found.Descriptor()) {
			tree = object["value"]
		}
		return t.checkFloats(found.Descriptor(), tree)
	}
	for _, m := range jsontree.Sorted(object) {
		if field := t.fieldOf(message, m.Key); field != nil {
			if err := t.checkFloatsOf(field, m.Value); err != nil {
				return within(field.Name(), err)
			}
		}
	}
	return nil
}

// fieldOf returns the field or the extension that protojson takes a key for, or nil.
func (t *anyTypes) fieldOf(message protoreflect.MessageDescriptor, key string) protoreflect.FieldDescriptor {
	if field := message.Fields().ByJSONName(key); field != nil {
		return field
	}
	if name, ok := strings.CutPrefix(key, "["); ok {
		if extension, err := t.FindExtensionByName(protoreflect.FullName(strings.TrimSuffix(name, "]"))); err == nil {
			return extension.TypeDescriptor()
		}
	}
	return message.Fields().ByTextName(key)
}

func (t *anyTypes) checkFloatsOf(field protoreflect.FieldDescriptor, tree any) error {
	several := field.Cardinality() == protoreflect.Repeated
	if field.IsMap() {
		field = field.MapValue()
	}
	check := func(tree any) (err error) {
		if field.Message() != nil {
			return t.checkFloats(field.Message(), tree)
		}
		if quoted, ok := tree.(string); ok && floatBits[field.Kind()] > 0 {
			tree, _ = jsontree.Parse([]byte(quoted)) // nil for "NaN"
		}
		if number, ok := tree.(json.Number); ok && floatBits[field.Kind()] > 0 {
			_, err = jsontree.Float(number, floatBits[field.Kind()])
		}
		return err
	}
	if several {
		return eachElement(tree, check)
	}
	return check(tree)
}

var floatBits = map[protoreflect.Kind]int{protoreflect.FloatKind: 32, protoreflect.DoubleKind: 64}

// eachElement returns the first error for an array's items or an object's values.
func eachElement(tree any, check func(any) error) error {
	elements, _ := tree.([]any)
	object, _ := tree.(map[string]any)
	for _, m := range jsontree.Sorted(object) {
		elements = append(elements, m.Value)
	}
	for _, element := range elements {
		if err := check(element); err != nil {
			return err
		}
	}
	return nil
}
