package event

import (
	"errors"
	"fmt"
	"strings"
)

// Topic is a topic that a service may write.
type Topic struct {
	// Name is what the service's code calls it, and is the same in every deployment.
	Name string
	// InKafka is its name in this deployment's cluster.
	InKafka string
}

// Topics are all the topics that a service may write. The first is the default.
type Topics []Topic

// ErrUndeclared is the error of an event for a topic that the service does not write.
var ErrUndeclared = errors.New("the topic is not declared")

// Index returns the place of the topic that an Event.Topic stands for. A declared name
// is matched before any name in Kafka, so a deployment cannot change what it means.
func (ts Topics) Index(name string) (int, error) {
	if name == "" && len(ts) > 0 {
		return 0, nil
	}
	for i, t := range ts {
		if t.Name == name {
			return i, nil
		}
	}
	for i, t := range ts {
		if t.InKafka == name {
			return i, nil
		}
	}
	names := make([]string, len(ts))
	for i, t := range ts {
		names[i] = t.Name
	}
	return 0, fmt.Errorf("%w: %q is not among those that this service writes (%s); use one of them, or add it to kgen.yaml and run kgen regen",
		ErrUndeclared, name, strings.Join(names, ", "))
}
