version: 3
module: example.com/deposits
name: deposits
role: processor
semantics: exactly-once
dedupe: none
inputs:
  - topic: charges
    schema: [schemas/charge.avsc]
    key-schema: schemas/card.avsc
  - topic: parcels
    schema: [schemas/parcel.proto]
  - topic: reviews
    codec: json-schema
    schema: [schemas/review.json]
  - topic: visits
    envelope: cloudevents
outputs:
  - topic: charges-out
    schema: [schemas/charge.avsc]
    key-schema: schemas/card.avsc
  - topic: parcels-out
    schema: [schemas/parcel.proto]
  - topic: reviews-out
    codec: json-schema
    schema: [schemas/review.json]
  - topic: visits-binary
    envelope: cloudevents
  - topic: visits-structured
    envelope: cloudevents-structured
set:
  topic.partitions: 2
