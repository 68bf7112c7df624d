// Package membroker runs Kafka brokers inside the process, for demos and tests.
// It imports nothing of the engine, so the tests of any engine package can use it.
package membroker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Start starts three in-memory brokers on loopback, which notice a dead
// consumer within seconds.
func Start(opts ...kfake.Opt) (*kfake.Cluster, error) {
	return kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(3),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": "250",
			"group.consumer.session.timeout.ms":    "2000",
		}),
	}, opts...)...)
}
