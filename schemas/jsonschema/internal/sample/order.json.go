//nolint:gocritic,misspell,nolintlint // The names and comments are the schema's.
package schemas

import (
	"encoding/json"
	"time"

	"github.com/kgen/kgen/engine/strictjson"
)

// Order is an object in order.json.
//
// What a customer asked to recieve.
type Order struct {
	// Unique among all orders.
	ID        string                      `json:"id" pattern:"^o-[0-9]+$"`
	Kind      string                      `json:"kind" const:"order"`
	Status    OrderStatus                 `json:"status"`
	Priority  *OrderPriority              `json:"priority,omitzero"`
	Lines     []OrderLine                 `json:"lines"`
	PlacedAt  time.Time                   `json:"placedAt"`
	Parent    *Order                      `json:"parent"`
	Note      strictjson.Optional[string] `json:"note,omitzero"`
	Currency  *string                     `json:"currency,omitzero" default:"EUR"`
	Tags      []string                    `json:"tags,omitzero" uniqueItems:"true" items.maxLength:"8"`
	Counts    map[string]*int64           `json:"counts,omitzero"`
	ShipTo    *Address                    `json:"shipTo,omitzero"`
	Position  *OrderPosition              `json:"position,omitzero"`
	Reference *StringOrInteger            `json:"reference,omitzero"`
	Payment   *OrderPayment               `json:"payment,omitzero"`
	Serial    *uint64                     `json:"serial,omitzero" minimum:"0" maximum:"18446744073709551615"`
	Total     *json.Number                `json:"total,omitzero"`
	// Weight is no longer to be used.
	//
	// Deprecated: The schema says so.
	Weight    *float64        `json:"weight,omitzero" format:"double"`
	Rule      *Rule           `json:"rule,omitzero"`
	Extension json.RawMessage `json:"extension,omitzero"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Order) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Order) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OrderStatus is an enum in order.json.
type OrderStatus string

// The values of OrderStatus.
const (
	OrderStatusOpen    OrderStatus = "open"
	OrderStatusOnHold  OrderStatus = "ON_HOLD"
	OrderStatusOnHold2 OrderStatus = "on-hold"
	OrderStatusEmpty   OrderStatus = ""
)

// Valid reports whether the schema lists the value.
func (v OrderStatus) Valid() bool {
	switch v {
	case OrderStatusOpen, OrderStatusOnHold, OrderStatusOnHold2, OrderStatusEmpty:
		return true
	}
	return false
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OrderStatus) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OrderStatus) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OrderPriority is an enum in order.json.
type OrderPriority int64

// The values of OrderPriority.
const (
	OrderPriorityLow OrderPriority = -1
	// Ships today.
	OrderPriorityHigh OrderPriority = 1
)

// Valid reports whether the schema lists the value.
func (v OrderPriority) Valid() bool {
	switch v {
	case OrderPriorityLow, OrderPriorityHigh:
		return true
	}
	return false
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OrderPriority) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OrderPriority) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OrderLine is an object in order.json.
type OrderLine struct {
	SKU      string   `json:"sku" minLength:"1"`
	Quantity int64    `json:"quantity" minimum:"1"`
	Price    *float64 `json:"price,omitzero" multipleOf:"0.01"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OrderLine) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OrderLine) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Address is an object in address.json.
//
// Where a parcel goes.
type Address struct {
	Country string   `json:"country" pattern:"^[A-Z]{2}$"`
	Lines   []string `json:"lines,omitzero"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Address) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Address) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OrderPosition is a tuple in order.json.
type OrderPosition struct {
	Lat float64  `as:"item"`
	Lon *float64 `as:"item" optional:"true"`
}

// JSONKeywords returns the schema's limits on the value.
func (OrderPosition) JSONKeywords() string { return `minItems:"1"` }

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OrderPosition) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OrderPosition) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// StringOrInteger is a union in order.json. Exactly one of its fields is set.
type StringOrInteger struct {
	String  *string `as:"variant"`
	Integer *int64  `as:"variant"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v StringOrInteger) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *StringOrInteger) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// OrderPayment is a union in order.json. Exactly one of its fields is set.
type OrderPayment struct {
	Card     *Card     `as:"variant"`
	Transfer *Transfer `as:"variant"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v OrderPayment) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *OrderPayment) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Card is an object in order.json.
type Card struct {
	Method string  `json:"method" const:"card"`
	Payer  *string `json:"payer,omitzero"`
	Last4  string  `json:"last4"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Card) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Card) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Transfer is an object in order.json.
type Transfer struct {
	Method string  `json:"method" const:"transfer"`
	Payer  *string `json:"payer,omitzero"`
	Iban   string  `json:"iban"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Transfer) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Transfer) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Rule is a union in order.json. Exactly one of its fields is set.
type Rule struct {
	All  *All  `as:"variant"`
	Some *Some `as:"variant"`
	Bool *bool `as:"variant"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Rule) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Rule) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// All is an object in order.json.
type All struct {
	Of  Rule `json:"of"`
	All bool `json:"all"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v All) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *All) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }

// Some is an object in order.json.
type Some struct {
	Of   Rule  `json:"of"`
	Some int64 `json:"some"`

	// AdditionalProperties keeps what the other fields do not hold.
	AdditionalProperties map[string]json.RawMessage `json:"-" as:"rest"`
}

// MarshalJSON refuses a value that the schema's types and limits do not allow.
func (v Some) MarshalJSON() ([]byte, error) { return strictjson.Marshal(v) }

// UnmarshalJSON refuses a value that it could not keep as it is.
func (v *Some) UnmarshalJSON(text []byte) error { return strictjson.Unmarshal(text, v) }
