// Package cluster is kgen's own use of Kafka during a run: the embedded broker
// or a real one, and the scratch topics and group on it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/internal/verify/probe"
)

const clientID = "kgen-verify"

// reachTimeout is how long brokers may take to answer for the first time.
const reachTimeout = 10 * time.Second

// Cluster is a connection to Kafka.
type Cluster struct {
	Brokers []string
	// Security are the KAFKA_TLS* and KAFKA_SASL_* variables, by their names
	// without the project's prefix. The embedded broker has none.
	Security map[string]string
	Size     int // the number of live brokers
	// MinSession is the shortest session timeout that a member may ask for, and
	// ServerSession the one that it gets when the brokers assign its partitions.
	MinSession, ServerSession time.Duration

	access   []kgo.Opt // what Security asks for
	admin    *kadm.Client
	embedded *kfake.Cluster
}

// Embed starts three in-memory brokers on loopback.
func Embed(ctx context.Context) (*Cluster, error) {
	return embed(ctx, kfake.NumBrokers(3), kfake.ListenFn(listenLingering))
}

// EmbedIn starts one broker on loopback, which keeps its data in dir. One that is started
// on a copy of that folder has the same topics, under the same topic ids.
func EmbedIn(ctx context.Context, dir string) (*Cluster, error) {
	return embed(ctx, kfake.NumBrokers(1), kfake.DataDir(dir))
}

func embed(ctx context.Context, options ...kfake.Opt) (*Cluster, error) {
	const minSession, serverSession = time.Second, 2 * time.Second
	// kfake panics on refusing a write to two topics that are named by their ids.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 12)
	embedded, err := kfake.NewCluster(append(options,
		kfake.MaxVersions(versions),
		kfake.GroupMinSessionTimeout(minSession),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": "250",
			"group.consumer.session.timeout.ms":    strconv.FormatInt(serverSession.Milliseconds(), 10),
		}))...)
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	// When kfake cuts a reply short at a fetch's total size, it leaves out the list of
	// aborted transactions, whose records are then read. Each partition's limit remains.
	embedded.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		req.(*kmsg.FetchRequest).MaxBytes = math.MaxInt32
		return nil, nil, false
	})
	c, err := Connect(ctx, embedded.ListenAddrs(), nil)
	if err != nil {
		embedded.Close()
		return nil, err
	}
	c.embedded, c.MinSession, c.ServerSession = embedded, minSession, serverSession
	return c, nil
}

// Connect reaches a cluster, and changes nothing on it.
func Connect(ctx context.Context, brokers []string, security map[string]string) (*Cluster, error) {
	// The timeouts are Kafka's defaults, for an account that may not read them.
	c := &Cluster{Brokers: brokers, Security: security, MinSession: 6 * time.Second, ServerSession: 45 * time.Second}
	variables := &env.Reader{Getenv: func(name string) string { return security[name] }}
	if c.access = client.Security(variables); variables.Err() != nil {
		return nil, variables.Err()
	}
	cl, err := c.NewClient()
	if err != nil {
		return nil, fmt.Errorf("--brokers: %w", err)
	}
	c.admin = kadm.NewClient(cl)
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if err := (client.Config{}).Reach(ctx, cl); errors.Is(err, client.ErrRefused) {
		cl.Close()
		return nil, err
	}
	meta, err := c.admin.BrokerMetadata(ctx)
	if err == nil && len(meta.Brokers) == 0 {
		err = errors.New("it lists no brokers")
	}
	if err != nil {
		cl.Close()
		return nil, fmt.Errorf("cannot reach Kafka at %s: %w; check --brokers, or leave it out to use the embedded broker", strings.Join(brokers, ","), err)
	}
	c.Size = len(meta.Brokers)
	c.readTimeouts(ctx, meta.Brokers[0].NodeID)
	return c, nil
}

// NewClient makes every Kafka client that kgen itself uses in a run.
func (c *Cluster) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	const failover = 250 * time.Millisecond
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID(clientID),
		kgo.MetadataMinAge(failover),
		kgo.RetryBackoffFn(func(int) time.Duration { return failover }),
	}, c.access, options)...)
}

func (c *Cluster) readTimeouts(ctx context.Context, broker int32) {
	described, err := c.admin.DescribeBrokerConfigs(ctx, broker)
	if err != nil {
		return
	}
	timeouts := map[string]*time.Duration{
		"group.min.session.timeout.ms":      &c.MinSession,
		"group.consumer.session.timeout.ms": &c.ServerSession,
	}
	for _, resource := range described {
		for _, config := range resource.Configs {
			if ms, err := strconv.Atoi(config.MaybeValue()); err == nil && timeouts[config.Key] != nil {
				*timeouts[config.Key] = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// Embedded reports whether the brokers run in this process.
func (c *Cluster) Embedded() bool { return c.embedded != nil }

// Committed returns the group's offset for each partition of the topics that has
// one. Here and below, partitions are numbered by probe.Place.
func (c *Cluster) Committed(ctx context.Context, group string, topics ...string) (map[int32]int64, error) {
	fetched, err := c.admin.FetchOffsets(ctx, group)
	if err = errors.Join(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetching the offsets of group %s: %w", group, err)
	}
	offsets := make(map[int32]int64)
	for i, topic := range topics {
		for partition, commit := range fetched[topic] {
			offsets[probe.Place(i, partition)] = commit.At
		}
	}
	return offsets, nil
}

// Ends returns the offset after the last record of each partition of the topics,
// whether or not its transaction has ended.
func (c *Cluster) Ends(ctx context.Context, topics ...string) (map[int32]int64, error) {
	listed, err := c.admin.ListEndOffsets(ctx, topics...)
	if err = errors.Join(err, listed.Error()); err != nil {
		return nil, fmt.Errorf("listing the offsets of %s: %w", strings.Join(topics, ", "), err)
	}
	ends := make(map[int32]int64)
	for i, topic := range topics {
		for partition, end := range listed[topic] {
			ends[probe.Place(i, partition)] = end.Offset
		}
	}
	return ends, nil
}

// AwaitEnds is Ends for topics whose leaders may be changing.
func (c *Cluster) AwaitEnds(ctx context.Context, topics ...string) (ends map[int32]int64, err error) {
	err = persist(ctx, func() (err error) {
		ends, err = c.Ends(ctx, topics...)
		return err
	})
	return ends, err
}

// Describe returns the id of a new topic, and how many partitions it has.
func (c *Cluster) Describe(ctx context.Context, topic string) (id [16]byte, partitions int, err error) {
	err = persist(ctx, func() error {
		listed, err := c.admin.ListTopics(ctx, topic)
		id, partitions = listed[topic].ID, len(listed[topic].Partitions)
		return errors.Join(err, listed.Error())
	})
	if err != nil {
		err = fmt.Errorf("looking for the scratch topic %s, which the service was to create: %w; if kgen.yaml has changed, run kgen regen", topic, err)
	}
	return id, partitions, err
}

// Close ends the connection, and the embedded broker.
func (c *Cluster) Close() {
	c.admin.Close()
	if c.embedded != nil {
		c.embedded.Close()
	}
}
