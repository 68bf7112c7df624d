// Package rig is what the demo runs on: a broker inside its own process, and a
// child process to kill.
package rig

import (
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Broker starts three in-memory brokers on loopback, which notice a dead
// consumer within seconds.
func Broker(opts ...kfake.Opt) (*kfake.Cluster, error) {
	return kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(3),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": "250",
			"group.consumer.session.timeout.ms":    "2000",
		}),
	}, opts...)...)
}
