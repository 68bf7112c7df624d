package explain

import (
	"slices"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/specs"
)

// changedRetries says what becomes of the records that wait in a retry topic which the
// service no longer reads.
func (n *notes) changedRetries(was, now specs.Spec) {
	const drain = "run the old service until retries list is empty."
	left := without(retryTopics(was), retryTopics(now))
	switch {
	case len(left) == 0:
	case now.Consumes() && !now.RetriesDurably():
		n.add("Retries are no longer durable, and the service refuses to start while records wait in %s: %s", spelling.List(left, "or"), drain)
	default:
		n.add("Records that wait in %s are never tried again: %s", spelling.List(left, "or"), drain)
	}
}

// adviseOnRetries says what a service needs that begins to retry durably, or becomes a webhook.
func (n *notes) adviseOnRetries(was, now specs.Spec) {
	if was.Consumes() && !was.RetriesDurably() && now.RetriesDurably() {
		n.add("Run topics apply before you deploy, to create %s, and let the service read, write and delete records there. An instance of the old build cannot take over a partition whose records wait, so replace them all.",
			spelling.List(retryTopics(now), "and"))
	}
	if now.Profile == specs.WebhookProfile && now.CallsEndpoint() && was.Resolved[specs.KeyProfile] != now.Profile {
		n.add("Your App and your handlers stay as they are. To use the starter's endpoint.go, give App a field endpoint, set it with newEndpoint, and call its post.")
	}
}

func retryTopics(s specs.Spec) (topics []string) {
	for i := range s.Inputs {
		topics = append(topics, s.Inputs[i].RetryTopic)
	}
	return slices.DeleteFunc(topics, func(topic string) bool { return topic == "" })
}
