package app

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/schemas"
)

func (*App) DecodeCharges(r kafka.Record) (v schemas.Charge, err error) {
	err = r.Unmarshal(&v)
	return v, err
}

func (a *App) HandleCharges(ctx context.Context, msg kafka.Message[schemas.Charge]) ([]kafka.Event, error) {
	if msg.Value.Number < 0 {
		return nil, kafka.Permanent(errors.New("the charge's number is negative"))
	}
	var card schemas.Card
	if err := msg.UnmarshalKey(&card); err != nil {
		return nil, err
	}
	msg.Value.Hops++
	return a.pass(ctx, msg.Value.Number, kafka.Event{Topic: kafka.TopicChargesOut, KeyData: card, Data: msg.Value})
}

func (*App) DecodeParcels(r kafka.Record) (*schemas.Parcel, error) {
	v := new(schemas.Parcel)
	return v, r.Unmarshal(v)
}

func (a *App) HandleParcels(ctx context.Context, msg kafka.Message[*schemas.Parcel]) ([]kafka.Event, error) {
	// A retry would get the same message, and count its hop twice.
	parcel := proto.CloneOf(msg.Value)
	parcel.Hops++
	return a.pass(ctx, parcel.GetNumber(), kafka.Event{Topic: kafka.TopicParcelsOut, Key: msg.Key, Data: parcel})
}

func (*App) DecodeReviews(r kafka.Record) (v schemas.Review, err error) {
	err = r.Unmarshal(&v)
	return v, err
}

func (a *App) HandleReviews(ctx context.Context, msg kafka.Message[schemas.Review]) ([]kafka.Event, error) {
	msg.Value.Hops++
	return a.pass(ctx, msg.Value.Number, kafka.Event{Topic: kafka.TopicReviewsOut, Key: msg.Key, Data: msg.Value})
}

func (*App) DecodeVisits(r kafka.Record) ([]byte, error) { return r.Value, nil }

// HandleVisits writes the visit's data and subject in each mode.
func (*App) HandleVisits(_ context.Context, msg kafka.Message[[]byte]) ([]kafka.Event, error) {
	attributes := kafka.Headers{{Key: "ce_type", Value: []byte("counted")}, {Key: "ce_subject", Value: msg.Headers.Get("ce_subject")}}
	return []kafka.Event{
		{Topic: kafka.TopicVisitsBinary, Value: msg.Value, Headers: attributes},
		{Topic: kafka.TopicVisitsStructured, Value: msg.Value, Headers: attributes},
	}, nil
}
