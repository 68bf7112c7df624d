package codec

import "errors"

// Matcher is a [Compiled] whose language lets a type be written under another name than
// the reader's, as Avro does with aliases. Without it, the full names must be equal.
type Matcher interface {
	// Matches reports whether a payload of writerType, as the writer's TypeOf names it,
	// is meant to be read as this schema's typeName.
	Matches(typeName, writerType string) bool
}

// Checker is a [Compiled] that can tell from two schemas alone whether one reads the other.
type Checker interface {
	// CheckReads returns an error, which names the field, if writer allows a value of the
	// named type that Unmarshal would refuse. It is ErrNoSuchType if writer lacks the type.
	CheckReads(typeName string, writer Compiled) error
}

// ErrNoSuchType is the error of a [Checker] for a writer's schema that has only other types.
var ErrNoSuchType = errors.New("the schema has no such type")
