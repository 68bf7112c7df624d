package cloudevents_test

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
)

// A handler sees a structured event as if it had come in binary mode.
func ExampleMode_Unwrap() {
	r, err := cloudevents.Binary.Unwrap(&kgo.Record{
		Headers: []kgo.RecordHeader{{Key: "content-type", Value: []byte("application/cloudevents+json")}},
		Value:   []byte(`{"specversion":"1.0","id":"7","source":"/shop","type":"OrderPlaced","data":{"item":"tea"}}`),
	})
	if err != nil {
		panic(err)
	}
	for _, h := range r.Headers {
		fmt.Printf("%s: %s\n", h.Key, h.Value)
	}
	fmt.Printf("%s\n", r.Value)
	// Output:
	// ce_id: 7
	// ce_source: /shop
	// ce_specversion: 1.0
	// ce_type: OrderPlaced
	// content-type: application/json
	// {"item":"tea"}
}
