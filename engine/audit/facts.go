package audit

import (
	"errors"
	"fmt"
	"strconv"
)

// ErrMissing is the error of a topic that does not exist.
var ErrMissing = errors.New("the topic does not exist")

// Facts are what a cluster said. Each part has the error of asking for it.
type Facts struct {
	Bootstrap     string  // an address for the commands that findings suggest
	Brokers       []int32 // the live ones
	BrokerConfigs Configs // of one of them
	Quorum        Quorum
	Topics        map[string]Topic
	Unread        map[string]Unread // by topic
}

// Quorum is the state of the controllers.
type Quorum struct {
	Voters int
	Silent []int32 // the voters that have stopped following the leader
	Err    error
}

// Topic is a topic's layout and settings.
type Topic struct {
	Partitions []Partition // by number
	Err        error
	Configs    Configs
}

// Partition says which brokers hold a partition.
type Partition struct {
	Leader   int32 // negative without one
	Replicas []int32
	InSync   []int32
}

// Configs are the settings of a topic or a broker.
type Configs struct {
	Values map[string]string
	Err    error
}

// Unread counts the offsets of one topic that a group has yet to commit.
type Unread struct {
	Deleted int64 // gone from the log already
	Ageing  int64 // more than half way to being deleted
	Err     error
}

func (c Configs) text(key string) (string, error) {
	value, found := c.Values[key]
	if c.Err == nil && !found {
		return "", errors.New("the cluster does not report it")
	}
	return value, c.Err
}

func (c Configs) number(key string) (int64, error) {
	text, err := c.text(key)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

// tool returns a command line for one of Kafka's own scripts.
func (f Facts) tool(name, format string, args ...any) string {
	return fmt.Sprintf("kafka-%s.sh --bootstrap-server %s %s", name, f.Bootstrap, fmt.Sprintf(format, args...))
}

// set returns the command that changes a topic's setting.
func (f Facts) set(topic, key string, value any) string {
	return f.tool("configs", "--alter --topic %s --add-config %s=%v", topic, key, value)
}
