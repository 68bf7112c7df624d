package service

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/partition"
	"github.com/kgen/kgen/engine/producer"
)

// Role says whether a service reads, writes, or does both.
type Role string

// The roles.
const (
	RoleBoth      Role = "both" // it writes and reads one topic
	RoleProducer  Role = "producer"
	RoleConsumer  Role = "consumer"
	RoleProcessor Role = "processor" // its handler returns events for a second topic
)

// Guarantee says what a crash may do.
type Guarantee string

// The guarantees.
const (
	AtLeastOnce Guarantee = "at-least-once" // it may repeat an event, and loses none
	AtMostOnce  Guarantee = "at-most-once"  // it may lose an event, and repeats none
	// ExactlyOnce covers the effects in the service's store or, without a store, what
	// it writes to Kafka.
	ExactlyOnce Guarantee = "exactly-once"
)

func (g Guarantee) commitRule() consumer.Rule {
	if g == AtMostOnce {
		return consumer.CommitBeforeHandling
	}
	return consumer.CommitAfterHandling
}

// Order says which events are sent and handled one after another.
type Order string

// The orders.
const (
	OrderKey       Order = "key"
	OrderNone      Order = "none"
	OrderPartition Order = "partition"
	OrderTotal     Order = "total" // the topic must have one partition
)

var orders = map[Order]struct {
	reading consumer.Order
	writing producer.Order
}{
	OrderKey:       {consumer.ByKey, producer.ByKey},
	OrderNone:      {consumer.Unordered, producer.Unordered},
	OrderPartition: {consumer.ByPartition, producer.ByKey},
	OrderTotal:     {consumer.Total, producer.Total},
}

// OnFailure says what becomes of a record that has failed for good.
type OnFailure string

// The ways to treat such a record. Under AtMostOnce it is always skipped, and under
// the other guarantees never.
const (
	OnFailureDeadLetter OnFailure = "dead-letter"
	OnFailureBlock      OnFailure = "block" // it is retried until it succeeds, or an operator skips it
	OnFailureSkip       OnFailure = "skip"
)

// Balancer says how a group's instances share the partitions.
type Balancer string

// The balancers.
const (
	BalancerCooperativeSticky Balancer = "cooperative-sticky"
	BalancerSticky            Balancer = "sticky"
	BalancerRange             Balancer = "range"
	BalancerRoundRobin        Balancer = "round-robin"
	BalancerServer            Balancer = "server" // the brokers assign, as in KIP-848
	BalancerManual            Balancer = "manual" // each instance reads Config.Partitions
)

var balancers = map[Balancer][]kgo.Opt{
	BalancerCooperativeSticky: {kgo.Balancers(kgo.CooperativeStickyBalancer())},
	BalancerSticky:            {kgo.Balancers(kgo.StickyBalancer())},
	BalancerRange:             {kgo.Balancers(kgo.RangeBalancer())},
	BalancerRoundRobin:        {kgo.Balancers(kgo.RoundRobinBalancer())},
	BalancerServer:            {kgo.ServerSideBalancer(), kgo.Balancers(kgo.CooperativeStickyBalancer())},
}

// Partitioner says in which partition an event goes. Every producer of a topic must
// place keys alike.
type Partitioner string

// The partitioners.
const (
	PartitionerMurmur2    Partitioner = "murmur2" // as the Java client hashes keys
	PartitionerCrc32      Partitioner = "crc32"   // as librdkafka does
	PartitionerFnv1a      Partitioner = "fnv1a"   // as sarama does
	PartitionerRoundRobin Partitioner = "round-robin"
	PartitionerRandom     Partitioner = "random"
	PartitionerCustom     Partitioner = "custom" // by Config.Partition
)

var partitioners = map[Partitioner]func() kgo.Partitioner{
	PartitionerMurmur2:    partition.Murmur2,
	PartitionerCrc32:      partition.CRC32,
	PartitionerFnv1a:      partition.FNV1a,
	PartitionerRoundRobin: partition.RoundRobin,
	PartitionerRandom:     partition.Random,
}

// Compression is the codec of the batches that a service writes.
type Compression string

// The codecs.
const (
	CompressionLz4    Compression = "lz4"
	CompressionZstd   Compression = "zstd"
	CompressionSnappy Compression = "snappy"
	CompressionGzip   Compression = "gzip"
	CompressionNone   Compression = "none"
)

var codecs = map[Compression]kgo.CompressionCodec{
	CompressionLz4:    kgo.Lz4Compression(),
	CompressionZstd:   kgo.ZstdCompression(),
	CompressionSnappy: kgo.SnappyCompression(),
	CompressionGzip:   kgo.GzipCompression(),
	CompressionNone:   kgo.NoCompression(),
}

var acks = map[string]kgo.Acks{"all": kgo.AllISRAcks(), "1": kgo.LeaderAck(), "0": kgo.NoAck()}
