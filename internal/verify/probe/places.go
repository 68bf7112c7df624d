package probe

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"strconv"
	"strings"
)

// placeBits is how many of a place's low bits hold its partition.
const placeBits = 20

// Place numbers a partition among those of all the run's topics. Notes and faults
// know only places, and so treat several topics as one. The first topic's places
// are its partitions' own numbers.
func Place(topic int, partition int32) int32 { return int32(topic)<<placeBits | partition }

// Locate undoes Place.
func Locate(place int32) (topic int, partition int32) {
	return int(place >> placeBits), place & (1<<placeBits - 1)
}

// EventID names an event of a topic's workload. The service sees only the first
// part, which events of other topics have too: it must keep them apart itself.
func EventID(shown string, topic int) string {
	if topic == 0 {
		return shown
	}
	return shown + "." + strconv.Itoa(topic)
}

// SplitID undoes EventID.
func SplitID(id string) (shown string, topic int) {
	shown, number, _ := strings.Cut(id, ".")
	topic, _ = strconv.Atoi(number)
	return shown, topic
}

// TopicsVariable holds the probe's Topics, as JSON.
const TopicsVariable = "KGEN_VERIFY_TOPICS"

// QueuesVariable holds Topics in which each retry topic has the number of its input.
const QueuesVariable = "KGEN_VERIFY_QUEUES"

// Topics gives the number of each topic but the first, under its name and under its
// TopicID: a request to a broker has one or the other.
type Topics map[string]int

// TopicID is the key in Topics for the id that Kafka gave a topic.
func TopicID(id [16]byte) string { return hex.EncodeToString(id[:]) }

func readTopics(variable string) (topics Topics, err error) {
	if text := os.Getenv(variable); text != "" {
		err = json.Unmarshal([]byte(text), &topics)
	}
	return topics, err
}

func (t Topics) place(name string, id [16]byte, partition int32) int32 {
	number, _ := t.number(name, id)
	return Place(number, partition)
}

func (t Topics) number(name string, id [16]byte) (number int, known bool) {
	if name == "" {
		name = TopicID(id)
	}
	number, known = t[name]
	return number, known
}
