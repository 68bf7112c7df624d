package main

import (
	"slices"
	"time"

	"github.com/kgen/kgen/e2e/bench/report"
)

// jitWarmup is the share of a run that is not timed, for every contestant, in a
// row with a Java peer.
const jitWarmup = 1.0 / 3

// The generated services. Each is as kgen writes it, but for its overlays.
var (
	consumer   = service{flags: "--semantics at-least-once", handle: "handle.go"}
	inBatches  = service{flags: "--semantics at-least-once --handler batch", handle: "handleall.go"}
	processor  = service{flags: "--semantics exactly-once --dedupe none --role processor", handle: "process.go"}
	inPostgres = service{flags: "--semantics exactly-once --dedupe postgres", handle: "sql.go"}
	queuing    = service{flags: "--semantics exactly-once --dedupe postgres", handle: "queue.go"}
	batching   = service{flags: "--semantics exactly-once --dedupe postgres --handler batch", handle: "batch.go"}
	inRedis    = service{flags: "--semantics exactly-once --dedupe redis", handle: "redis.go"}
	producer   = service{flags: "--semantics at-least-once --role producer", run: "produce.go"}
	heedless   = service{flags: "--semantics at-least-once --role producer", run: "leaderless.go"}
	roundTrip  = service{flags: "--semantics at-least-once", handle: "handle.go", run: "send.go"}
	enqueuing  = service{flags: "--profile outbox --outbox postgres --role producer", run: "accept.go"}
	relaying   = service{flags: "--profile outbox --outbox postgres --role producer", configure: "relayed.go"}
	retrying   = service{flags: "--semantics at-least-once", handle: "failing.go"}
	durable    = retrying.with("--retry durable")
	starter    = service{flags: "--semantics at-least-once"}
)

// headlines are the rows of the chart, which the README shows.
var headlines = []string{"consume", "consume-decoder", "sleep-1000", "processor", "postgres", "batch", "produce"}

// The rows of Postgres share these.
var (
	creditors = []contestant{
		{name: "kgen", program: inPostgres},
		{name: "kgen-queue", program: queuing},
		{name: "hand-written", program: goPeer("postgres-singly")},
	}

	batchCreditors = []contestant{
		{name: "kgen-batch", program: batching, records: 200_000},
		{name: "bulk-loader", program: goPeer("postgres-bulk"), records: 200_000},
		{name: "hand-written", program: goPeer("postgres-singly")},
	}
	batchTargets = []report.Target{times("kgen-batch", 12, "hand-written"), times("kgen-batch", 0.8, "bulk-loader")}
)

// Each contestant has two or three seconds' worth of records on two cores, and a
// Java peer about eight.
var rows = []row{
	{
		name: "consume", title: "At least once, key order, no work, 6 partitions", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 2_000_000, preloaded: true},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: consumer},
			{name: "franz-go", program: goPeer("franz-consume")},
			{name: "sarama", program: goPeer("sarama-consume")},
			{name: "watermill", program: goPeer("watermill"), records: 300_000, workers: 6},
		},
		targets: []report.Target{times("kgen", 1, "franz-go"), times("kgen", 1, "sarama"), times("kgen", 4, "watermill")},
	},
	{
		name: "consume-decoder", title: "At least once, no work, where the peers have the starter's decoder", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 3_000_000, preloaded: true},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: consumer},
			{name: "kgen-batch", program: inBatches},
			{name: "franz-go", program: decodingPeer("franz-consume")},
			{name: "sarama", program: decodingPeer("sarama-consume")},
		},
		targets: []report.Target{times("kgen", 0.85, "franz-go"), times("kgen-batch", 0.95, "franz-go")},
	},
	inAvro.row("Avro"),
	inProtobuf.row("Protobuf"),
	{
		name: "scale", title: "At least once, no work, with ten times the partitions, inputs or keys", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 2_000_000, preloaded: true},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: consumer},
			{name: "60-partitions", program: consumer, partitions: 60},
			{name: "10-inputs", program: consumer.reading(10)},
			{name: "10000-keys", program: consumer, keys: 10_000},
		},
		targets: []report.Target{
			{Of: "60-partitions", Rule: report.Near, Bound: 30, Peer: "kgen", In: report.CPU},
			{Of: "10-inputs", Rule: report.Near, Bound: 30, Peer: "kgen", In: report.CPU},
			{Of: "10000-keys", Rule: report.Near, Bound: 30, Peer: "kgen", In: report.CPU},
		},
	},
	{
		name: "sleep-100", title: "One partition, 1,000 keys, 0–5 ms of sleep, 100 workers", unit: report.Rate,
		load: load{partitions: 1, keys: 1000, records: 90_000, preloaded: true, sleep: 5 * time.Millisecond, warmup: jitWarmup},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: consumer, workers: 100},
			{name: "pool", program: goPeer("pool"), workers: 100, offline: true},
			{name: "parallel-consumer", program: javaPeer("parallel-consumer"), workers: 100, records: 160_000},
		},
		targets: []report.Target{times("kgen", 0.9, "pool"), times("kgen", 1, "parallel-consumer")},
	},
	{
		name: "sleep-1000", title: "One partition, 100,000 keys, 0–5 ms of sleep, 1,000 workers", unit: report.Rate,
		load: load{partitions: 1, keys: 100_000, records: 700_000, preloaded: true, sleep: 5 * time.Millisecond, warmup: jitWarmup},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: consumer, workers: 1000},
			{name: "release", program: consumer.released(), workers: 1000},
			{name: "pool", program: goPeer("pool"), workers: 1000, offline: true},
			{name: "parallel-consumer", program: javaPeer("parallel-consumer"), workers: 1000, records: 160_000},
		},
		targets: []report.Target{times("kgen", 1, "release"), times("kgen", 0.6, "pool"), times("kgen", 5, "parallel-consumer")},
	},
	{
		name: "processor", title: "Exactly once from topic to topic, 6 partitions", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 600_000, preloaded: true, warmup: jitWarmup},
		play: process,
		contestants: []contestant{
			{name: "kgen", program: processor},
			{name: "franz-go", program: goPeer("franz-transact")},
			{name: "kafka-streams", program: javaPeer("streams"), records: 1_000_000},
		},
		targets: []report.Target{times("kgen", 0.95, "franz-go"), times("kgen", 1.2, "kafka-streams")},
	},
	{
		name: "postgres", title: "Exactly once into Postgres, 100,000 accounts", unit: report.Rate,
		load: load{partitions: 6, keys: 100_000, records: 12_000, preloaded: true},
		play: creditPostgres, store: postgresStore,
		contestants: creditors,
		targets:     []report.Target{times("kgen", 1.3, "hand-written"), times("kgen-queue", 2, "hand-written")},
	},
	{
		name: "postgres-hot", title: "Exactly once into Postgres, 50 hot accounts", unit: report.Rate,
		load: load{partitions: 6, keys: 50, records: 12_000, preloaded: true},
		play: creditPostgres, store: postgresStore,
		contestants: creditors,
	},
	{
		name: "batch", title: "Exactly once into Postgres in batches, 100,000 accounts", unit: report.Rate,
		load: load{partitions: 6, keys: 100_000, records: 12_000, preloaded: true},
		play: creditPostgres, store: postgresStore,
		contestants: batchCreditors, targets: batchTargets,
	},
	{
		name: "batch-hot", title: "Exactly once into Postgres in batches, 50 hot accounts", unit: report.Rate,
		load: load{partitions: 6, keys: 50, records: 12_000, preloaded: true},
		play: creditPostgres, store: postgresStore,
		contestants: batchCreditors, targets: batchTargets,
	},
	{
		name: "redis", title: "Exactly once into Redis, 100,000 accounts", unit: report.Rate,
		load: load{partitions: 6, keys: 100_000, records: 30_000, preloaded: true},
		play: creditRedis, store: redisStore,
		contestants: []contestant{
			{name: "kgen", program: inRedis},
			{name: "hand-written", program: goPeer("redis-script"), records: 15_000},
		},
		targets: []report.Target{times("kgen", 2, "hand-written")},
	},
	{
		name: "outbox-enqueue", title: "Into a Postgres outbox, a transaction for each event", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 16_000},
		play: enqueue, store: postgresStore,
		contestants: []contestant{
			{name: "kgen", program: enqueuing},
			{name: "plain-insert", program: goPeer("postgres-insert")},
		},
		targets: []report.Target{times("kgen", 0.8, "plain-insert")},
	},
	{
		name: "outbox-relay", title: "A backlog from a Postgres outbox to Kafka", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 50_000},
		play: relay, store: postgresStore,
		contestants: []contestant{
			{name: "kgen", program: relaying},
			{name: "watermill", program: goPeer("watermill-forward"), records: 600},
		},
		targets: []report.Target{times("kgen", 5, "watermill")},
	},
	{
		name: "produce", title: "Producer with ids and key order", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 800_000},
		play: produce,
		contestants: []contestant{
			{name: "kgen", program: producer},
			{name: "kgen-spool", program: producer.with("--spool disk")},
			{name: "release", program: producer.released()},
			{name: "franz-go", program: goPeer("franz-produce")},
			{name: "sarama", program: goPeer("sarama-produce"), records: 500_000},
		},
		targets: []report.Target{
			times("kgen", 1, "release"), times("kgen", 0.85, "franz-go"), times("kgen", 1.3, "sarama"),
			times("kgen-spool", 0.85, "franz-go"), times("kgen-spool", 1.3, "sarama"),
		},
	},
	tracingRow("tracing-consume", "At least once, no work", consumer, load{records: 1_400_000, preloaded: true}, drain),
	tracingRow("tracing-processor", "Exactly once from topic to topic", processor, load{records: 600_000, preloaded: true}, process),
	tracingRow("tracing-produce", "Producer", producer, load{records: 800_000}, produce),
	{
		// The warm-up outlasts the first fetches, which may wait without some partitions.
		name: "latency", title: "From send to handler at 1,000 records/s", unit: report.Latency,
		load: load{partitions: 6, keys: 1000, records: 3500, rate: 1000, warmup: 0.3},
		play: drain,
		contestants: []contestant{
			{name: "kgen", program: roundTrip},
			{name: "release", program: roundTrip.released()},
			{name: "franz-go", program: goPeer("franz-latency")},
		},
		targets: []report.Target{atMost("kgen", "release"), {Of: "kgen", Rule: report.Within, Bound: 5, Peer: "franz-go"}},
	},
	{
		name: "memory", title: "Peak memory while draining a backlog", unit: report.Memory,
		load: load{partitions: 6, keys: 1000, preloaded: true},
		play: drain,
		contestants: []contestant{
			{name: "kgen-1M", program: consumer, records: 1_000_000},
			{name: "kgen-10M", program: consumer, records: 10_000_000},
			{name: "kgen-100kB", program: consumer, records: 5000, padding: 100_000},
			{name: "release", program: consumer.released(), records: 1_000_000},
			{name: "release-100kB", program: consumer.released(), records: 5000, padding: 100_000},
		},
		targets: []report.Target{
			atMost("kgen-1M", "release"), atMost("kgen-100kB", "release-100kB"),
			{Of: "kgen-1M", Rule: report.Under, Bound: 256},
			{Of: "kgen-10M", Rule: report.Under, Bound: 256},
			{Of: "kgen-100kB", Rule: report.Under, Bound: 256},
			{Of: "kgen-10M", Rule: report.Near, Bound: 20, Peer: "kgen-1M"},
		},
	},
	{
		name: "memory-packed", title: "Peak memory while draining a backlog that compresses well", unit: report.Memory,
		load: load{keys: 1000, preloaded: true},
		play: drain,
		contestants: []contestant{
			{name: "5kB", program: consumer, compressible: true, partitions: 120, padding: 5000, records: 60_000},
			{name: "5kB-x10", program: consumer, compressible: true, partitions: 120, padding: 5000, records: 600_000},
			{name: "500kB", program: consumer, compressible: true, partitions: 6, padding: 500_000, records: 2400},
			{name: "500kB-x10", program: consumer, compressible: true, partitions: 6, padding: 500_000, records: 24_000},
			{name: "900kB", program: consumer, compressible: true, partitions: 500, padding: 900_000, records: 500},
			{name: "900kB-x10", program: consumer, compressible: true, partitions: 500, padding: 900_000, records: 5000},
		},
		targets: slices.Concat(bounded("5kB"), bounded("500kB"), bounded("900kB")),
	},
	{
		name: "retries", title: "Healthy keys, with none or 1% of 1,000 keys failing", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 1_400_000, preloaded: true},
		play: setAsideFailing,
		contestants: []contestant{
			{name: "memory", program: retrying},
			{name: "durable", program: durable},
			{name: "durable-errors", program: durable, failing: 10},
			{name: "durable-retry-after", program: durable, failing: 10, deferral: time.Minute},
		},
		targets: []report.Target{
			times("durable", 0.95, "memory"), times("durable-errors", 0.8, "durable"), times("durable-retry-after", 0.8, "durable"),
		},
	},
	{
		name: "retries-drain", title: "From the first waiting record of 900 keys to the last, after a restart", unit: report.Seconds,
		load: load{partitions: 6, keys: 1000, preloaded: true},
		play: drainWaiting,
		// Nine keys in ten wait, so these set aside a little over 100,000 and 1,000,000 records.
		contestants: []contestant{
			{name: "100k-waiting", program: durable, records: 112_000, failing: 900, deferral: time.Hour},
			{name: "1M-waiting", program: durable, records: 1_120_000, failing: 900, deferral: time.Hour},
		},
		targets: []report.Target{{Of: "1M-waiting", Rule: report.Near, Bound: 20, Peer: "100k-waiting", In: report.Peak}},
	},
	{
		name: "leaderless", title: "Producer beside a dead broker, with one replica: sends ended", unit: report.Rate,
		load: load{partitions: 1, keys: 1000, records: 800_000, warmup: 0.3},
		play: produceWithoutABroker,
		contestants: []contestant{
			{name: "all-led", program: heedless, leaders: []int32{1, 2, 1, 2, 1, 2}},
			{name: "third-leaderless", program: heedless, leaders: []int32{1, 2, deadBroker, 2, 1, deadBroker}},
		},
		targets: []report.Target{times("third-leaderless", 0.8, "all-led")},
	},
	{
		name: "compression", title: "The producer with each compression", unit: report.Rate,
		load: load{partitions: 6, keys: 1000, records: 500_000},
		play: produce,
		contestants: []contestant{
			{name: "kgen-lz4", program: producer},
			{name: "kgen-zstd", program: producer.with("--compression zstd")},
			{name: "kgen-snappy", program: producer.with("--compression snappy")},
			{name: "kgen-gzip", program: producer.with("--compression gzip")},
			{name: "kgen-none", program: producer.with("--compression none")},
		},
	},
	{
		name: "failover", title: "From kill -9 of an instance until its partitions move again", unit: report.Seconds,
		load:        load{partitions: 6, keys: 1000},
		play:        failover,
		contestants: []contestant{{name: "kgen", program: starter}},
	},
}

func times(of string, bound float64, peer string) report.Target {
	return report.Target{Of: of, Rule: report.Times, Bound: bound, Peer: peer}
}

func atMost(of, peer string) report.Target {
	return report.Target{Of: of, Rule: report.AtMost, Bound: 1, Peer: peer}
}

// bounded are the targets of a backlog, and of one ten times its size.
func bounded(name string) []report.Target {
	return []report.Target{
		{Of: name, Rule: report.Under, Bound: 256},
		{Of: name + "-x10", Rule: report.Under, Bound: 256},
		{Of: name + "-x10", Rule: report.Near, Bound: 20, Peer: name},
	}
}

func rowNames() []string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}
