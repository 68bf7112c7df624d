package templates

import (
	"slices"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/specs"
)

// StrimziTopic is a topic, and the name of the KafkaTopic that declares it.
type StrimziTopic struct {
	specs.KafkaTopic
	Resource string
}

// StrimziTopics are a service's topics. Those that it only reads are likely to be another's to declare.
type StrimziTopics struct{ Written, Read []StrimziTopic }

// StrimziTopics returns the topics that topics apply creates.
func (d Data) StrimziTopics() (topics StrimziTopics) {
	const maxName = 63
	for _, topic := range d.KafkaTopics() {
		// With the service in the name, one that declares the same topic cannot overwrite this
		// resource, or delete it. No name has a slash, so no two pairs get the same hash.
		declared := StrimziTopic{topic, resourceName(d.Name+"/"+topic.Name, maxName)}
		if !d.Produces() && slices.Contains(d.InputTopics(), topic.Name) {
			topics.Read = append(topics.Read, declared)
		} else {
			topics.Written = append(topics.Written, declared)
		}
	}
	return topics
}

// StrimziGrants returns what the service needs to run, and an operator to look after it from
// its pod. Left out are the rights to create topics, to audit the cluster, and to write a
// sample to a topic that the service only reads.
func (d Data) StrimziGrants() []acl.Grant {
	return d.ACLs(acl.Run, acl.Produce, acl.Lag, acl.Rewind, acl.RewindDeadLetters,
		acl.DLQList, acl.DLQReplay, acl.DLQDiscard, acl.RetriesList, acl.RetriesNow).Grants()
}
