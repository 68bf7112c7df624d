module: example.com/orders
role: processor
semantics: at-least-once
envelope: cloudevents-structured
inputs:
  - topic: trees
    schema: com.acme.planted=schemas/tree.json
    events: [com.acme.planted]
  - topic: points
    schema: schemas/point.json
  - topic: pets
    codec: json-schema
    schema: schemas/pets.json
    key-schema: schemas/point.json
    envelope: none
    events: [Cat, Dog]
outputs:
  - topic: notes
    codec: json
    schema: schemas/note.json
  - topic: forests
    codec: json-schema
    schema: schemas/tree.json
    envelope: cloudevents
  - topic: links
    codec: json
    schema: schemas/link.json
