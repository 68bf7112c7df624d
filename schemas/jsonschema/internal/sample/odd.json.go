//nolint:gocritic,misspell,nolintlint // The names and comments are the schema's.
package schemas

import (
	"encoding/json"

	"github.com/kgen/kgen/engine/strictjson"
)

// Odd is the type "odd" in odd.json.
//
// */ `x`
// "//go:generate" touch x
// "+build" ignore {{.}}
type Odd struct {
	Type         string                      `json:"type"`
	UserID       *string                     `json:"user_id,omitzero"`
	UserID2      *string                     `json:"userId,omitzero"`
	AB           bool                        `json:"-" property:"a,b"`
	X            *bool                       `json:"-" property:"-" optional:"true"`
	X2           *bool                       `json:"-" property:"" optional:"true"`
	Say          *string                     `json:"-" property:"say \"\x60\\" optional:"true" default:"\"1\""`
	X名前          strictjson.Optional[string] `json:"名前,omitzero"`
	MarshalJSON2 json.RawMessage             `json:"MarshalJSON,omitzero" const:"null"`
	List         [][]int64                   `json:"list" nullable:"true" items.items.maximum:"9"`
	Tree         *Tree                       `json:"tree,omitzero"`
	Mixed        *OddMixed                   `json:"mixed,omitzero"`
	Row          *OddRow                     `json:"row,omitzero"`
	Pet          *OddPet                     `json:"pet,omitzero"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]int64 `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Odd) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Odd) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Tree is an array in odd.json.
type Tree []Tree

// JSONKeywords returns the schema's limits on the value.
func (Tree) JSONKeywords() string { return `maxItems:"2"` }

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Tree) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Tree) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OddMixed is a union in odd.json. Exactly one of its fields is set.
type OddMixed struct {
	String *string  `as:"variant" const:"auto"`
	Number *float64 `as:"variant" const:"1.5"`
	Bool   *bool    `as:"variant" const:"true"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OddMixed) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OddMixed) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OddRow is a tuple in odd.json.
type OddRow struct {
	Item1 *string `as:"item" optional:"true"`

	// Rest keeps what the other fields do not hold.
	Rest []int64 `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OddRow) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OddRow) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OddPet is a union in odd.json. Exactly one of its fields is set.
type OddPet struct {
	Cat *Cat `as:"variant" when:"species" is:"Cat"`
	Dog *Dog `as:"variant" when:"species" is:"Dog"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OddPet) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OddPet) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Cat is an object in odd.json.
type Cat struct {
	Species *string `json:"species,omitzero"`
	Lives   *int64  `json:"lives,omitzero"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Cat) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Cat) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Dog is an object in odd.json.
type Dog struct {
	Species *string `json:"species,omitzero"`
	Tricks  *int64  `json:"tricks,omitzero"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Dog) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Dog) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }
