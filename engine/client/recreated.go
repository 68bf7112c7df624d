package client

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ForgetIfRecreated takes the error of a send. A client that has known a topic
// refuses for good to write to a new one of the same name, until told to forget
// the old one. Never call it from a promise.
func (c Config) ForgetIfRecreated(cl *kgo.Client, topic string, err error) bool {
	if !errors.Is(err, kerr.UnknownTopicID) {
		return false
	}
	c.ReportLoss("data loss: the topic was deleted or created again, and what was sent to it is gone", "topic", topic)
	cl.PurgeTopicsFromClient(topic)
	return true
}
