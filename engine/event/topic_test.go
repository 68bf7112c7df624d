package event_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

func TestDeclaredNameComesBeforeANameInKafka(t *testing.T) {
	topics := event.Topics{{Name: "a", InKafka: "b"}, {Name: "b", InKafka: "c"}}
	for name, want := range map[string]int{"": 0, "a": 0, "b": 1, "c": 1} {
		if got, err := topics.Index(name); got != want || err != nil {
			t.Errorf("Index(%q) = %d, %v", name, got, err)
		}
	}
}

func TestOutputIsRecognisedWhenItIsRepeatedOnItsOwnTopic(t *testing.T) {
	p := event.Processor{Topics: event.Topics{{Name: "a", InKafka: "a"}, {Name: "b", InKafka: "prod.b"}}, MaxBytes: 1000}
	digest := func(value string) event.Digest {
		outputs, err := p.Outputs(new(event.Scratch), new(kgo.Record), "1", []event.Event{{Topic: "b", Value: []byte(value)}})
		if err != nil {
			t.Fatal(err)
		}
		return event.DigestOf(outputs[0].Record("prod.b"))
	}
	if !digest("at noon").SameEvent(digest("at night")) {
		t.Error("the origin header does not hold on the second topic")
	}
	if outputs, err := p.Outputs(new(event.Scratch), new(kgo.Record), "1", []event.Event{{}, {Topic: "c"}}); !errors.Is(err, event.ErrUndeclared) || outputs != nil {
		t.Errorf("with an undeclared topic, Outputs = %v, %v", outputs, err)
	}
}
