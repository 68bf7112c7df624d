package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

// An internalTopic is one in which Kafka keeps its own state, such as
// __consumer_offsets. The brokers create it on first use.
type internalTopic struct {
	Stored
	factorKey string // the brokers' setting that it will be created with
	holds     string
}

func (n internalTopic) gather(g *gathering) {
	if errors.Is(g.topic(n.Topic).Err, ErrMissing) && g.BrokerConfigs.Values == nil {
		g.BrokerConfigs = g.configs(func(ctx context.Context) (kadm.ResourceConfigs, error) {
			return g.admin.DescribeBrokerConfigs(ctx, g.Brokers[:min(1, len(g.Brokers))]...)
		})
	}
}

func (n internalTopic) judge(f Facts) []Finding {
	// It serves the whole cluster, so no more is asked of it than Kafka advises.
	n.Replicas, n.MinInSync = min(n.Replicas, 3), min(n.MinInSync, 2)
	c := check{"replication-factor", n.Topic}
	switch err := f.Topics[n.Topic].Err; {
	case err == nil:
		lenient := n.Stored // Kafka's own default for these is one replica in sync
		lenient.Lossless = false
		return []Finding{n.replicas(f, n.holds), lenient.inSync(f, n.holds), n.election(f, n.holds), n.availability(f)}
	case !errors.Is(err, ErrMissing):
		return []Finding{c.unknown("its replicas", err)}
	}

	factor, err := f.BrokerConfigs.number(n.factorKey)
	fix := fmt.Sprintf("echo %s=%d >> server.properties  # on each broker, then restart it", n.factorKey, n.Replicas)
	switch {
	case err != nil:
		return []Finding{c.unknown("it is not created yet, and "+n.factorKey, err)}
	case factor < int64(n.Replicas):
		return []Finding{c.found(n.shortfall(), "it will be created with a replication factor of %d, below %d", factor, n.Replicas).
			withRisk("One failed broker stops writes, or takes "+n.holds+" with it.", fix)}
	case factor > int64(len(f.Brokers)):
		return []Finding{c.found(Unsafe, "it cannot be created: %s is %d, and the brokers are %d", n.factorKey, factor, len(f.Brokers)).
			withRisk("There is nowhere to store "+n.holds+", so the service waits.", "kafka-server-start.sh server.properties  # on more machines")}
	}
	return []Finding{c.ok("it will be created with a replication factor of %d", factor)}
}

// Offsets needs Kafka to remember a group's commits. Every guarantee rests on
// that: after a lost commit, records run again or are passed over.
func Offsets(d Durability) Need {
	d.Lossless = true
	return internalTopic{Stored{Topic: "__consumer_offsets", Durability: d}, "offsets.topic.replication.factor", "committed offsets"}
}

// Transactions needs Kafka to remember how each transaction ended.
func Transactions(d Durability) Need {
	return internalTopic{Stored{Topic: "__transaction_state", Durability: d}, "transaction.state.log.replication.factor", "the outcomes of transactions"}
}
