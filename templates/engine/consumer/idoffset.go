package consumer

import "fmt"

// OffsetID names an event by its place. The topic's UUID is part of that: by
// its name, the records of a re-created topic would all look like repeats.
func OffsetID(a *Attempt) string {
	r := a.Record
	if a.TopicID == [16]byte{} { // before Kafka 3.1
		return fmt.Sprintf("%s/%d/%d", r.Topic, r.Partition, r.Offset)
	}
	return fmt.Sprintf("%x/%d/%d", a.TopicID, r.Partition, r.Offset)
}
