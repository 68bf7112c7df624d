//nolint:gocritic,misspell,nolintlint // The names and comments are the schema's.
package schemas

import (
	"time"

	"github.com/kgen/kgen/engine/codec/avro"
)

// Order is the Avro record com.shop.Order.
//
// An order that we recieve.
//
// It has every Avro type.
type Order struct {
	// Unique among all shops.
	OrderID    string                          `avro:"order_id" json:"order_id"` // uuid
	Status     Status                          `avro:"status" json:"status"`
	Total      avro.Decimal                    `avro:"total" json:"total"`       // decimal(10, 2)
	Tax        *avro.Decimal                   `avro:"tax" json:"tax"`           // decimal(12, 4)
	Rate       avro.Decimal                    `avro:"rate" json:"rate"`         // big-decimal
	PlacedAt   time.Time                       `avro:"placedAt" json:"placedAt"` // timestamp-millis
	Pickup     time.Time                       `avro:"pickup" json:"pickup"`     // local-timestamp-micros
	Due        time.Time                       `avro:"due" json:"due"`           // date
	Opens      time.Duration                   `avro:"opens" json:"opens"`       // time-millis
	Warranty   avro.Duration                   `avro:"warranty" json:"warranty"`
	Trace      string                          `avro:"trace" json:"trace"` // uuid
	Checksum   MD5                             `avro:"checksum" json:"checksum"`
	ShipTo     PostalAddress                   `avro:"ship_to" json:"ship_to"`
	BillTo     *PostalAddress                  `avro:"bill_to" json:"bill_to"`
	Lines      []Line                          `avro:"lines" json:"lines"`
	Payment    OrderPayment                    `avro:"payment" json:"payment"`
	Attributes map[string]OrderAttributesValue `avro:"attributes" json:"attributes"`
	// DEPRECATED: unused.
	// "+build" ignore
	// "//go:generate" false
	// "go:embed" x */ `
	Signature []byte   `avro:"signature" json:"signature"`
	Nothing   struct{} `avro:"nothing" json:"nothing"`
	Replaces  *Order   `avro:"replaces" json:"replaces"`
}

// OrderPayment is an Avro union. Exactly one of its fields is set.
type OrderPayment struct {
	Card      *Card      `avro:"com.shop.Card,branch" json:"com.shop.Card,omitempty"`
	GiftsCard *GiftsCard `avro:"com.gifts.Card,branch" json:"com.gifts.Card,omitempty"`
	Cash      *Cash      `avro:"com.shop.Cash,branch" json:"com.shop.Cash,omitempty"`
}

// OrderAttributesValue is an Avro union. At most one of its fields is set,
// and none for null.
type OrderAttributesValue struct {
	Boolean *bool     `avro:"boolean,branch" json:"boolean,omitempty"`
	Long    *int64    `avro:"long,branch" json:"long,omitempty"`
	String  *string   `avro:"string,branch" json:"string,omitempty"`
	Array   *[]string `avro:"array,branch" json:"array,omitempty"`
}

// Status is the Avro enum com.shop.Status.
type Status string

// The symbols of Status. One that only the writer's schema has is read as
// StatusUnknown.
const (
	StatusUnknown     Status = "UNKNOWN"
	StatusNew         Status = "NEW"
	StatusInProgress  Status = "IN_PROGRESS"
	StatusInProgress2 Status = "in_progress"
)

// MD5 is the Avro fixed com.shop.MD5.
type MD5 [4]byte

// Line is the Avro record com.shop.Line.
type Line struct {
	Type  string  `avro:"type" json:"type"`
	Type2 int32   `avro:"Type" json:"Type"`
	Func  float32 `avro:"func" json:"func"`
	X     float64 `avro:"_" json:"_"`
	X数量   int64   `avro:"数量" json:"数量"`
	Parts []Line  `avro:"parts" json:"parts"`
}

// Card is the Avro record com.shop.Card.
type Card struct {
	Last4 string `avro:"last4" json:"last4"`
}

// GiftsCard is the Avro record com.gifts.Card.
type GiftsCard struct {
	Last4 string `avro:"last4" json:"last4"`
}

// Cash is the Avro record com.shop.Cash.
type Cash struct{}
