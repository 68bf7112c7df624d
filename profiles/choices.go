package profiles

// Semantics is the delivery guarantee that a team asks for.
type Semantics string

// The values of --semantics.
const (
	AtMostOnce  Semantics = "at-most-once"
	AtLeastOnce Semantics = "at-least-once"
	ExactlyOnce Semantics = "exactly-once"
)

// Ordering says which records are handled one after another.
type Ordering string

// The values of --ordering.
const (
	OrderKey       Ordering = "key"
	OrderNone      Ordering = "none"
	OrderPartition Ordering = "partition"
	OrderTotal     Ordering = "total"
)

// Store is a database that remembers which events were handled.
type Store string

// The values of --dedupe and, but for Redis, of --outbox.
const (
	NoStore  Store = "none"
	Postgres Store = "postgres"
	MySQL    Store = "mysql"
	SQLite   Store = "sqlite"
	Redis    Store = "redis"
)

func (s Store) isSQL() bool { return s == Postgres || s == MySQL || s == SQLite }

// DedupeBy is what tells a repeated event from a new one.
type DedupeBy string

// The values of --dedupe-by.
const (
	ByID      DedupeBy = "id"
	ByVersion DedupeBy = "version"
)

// Spool is where a producer keeps events while Kafka is away.
type Spool string

// The values of --spool.
const (
	NoSpool    Spool = "none"
	DiskSpool  Spool = "disk"
	RedisSpool Spool = "redis"
)

// Role says which ends of a topic a service holds.
type Role string

// The values of --role.
const (
	RoleBoth      Role = "both"
	RoleProducer  Role = "producer"
	RoleConsumer  Role = "consumer"
	RoleProcessor Role = "processor"
)

// Codec is the form in which the starter handler receives a record's value.
type Codec string

// The values of --codec.
const (
	CodecJSON  Codec = "json"
	CodecBytes Codec = "bytes"
)

// OnFailure is what happens to a record that has failed for good.
type OnFailure string

// The values of --on-failure.
const (
	DeadLetter OnFailure = "dead-letter"
	Block      OnFailure = "block"
	Skip       OnFailure = "skip"
)

// Balancer is how instances share a topic's partitions.
type Balancer string

// The values of --balancer.
const (
	BalanceCooperative Balancer = "cooperative-sticky"
	BalanceSticky      Balancer = "sticky"
	BalanceRange       Balancer = "range"
	BalanceRoundRobin  Balancer = "round-robin"
	BalanceServer      Balancer = "server"
	BalanceManual      Balancer = "manual"
)

// The values of --partitioner.
const (
	PartitionByKey      = "key"
	PartitionRoundRobin = "round-robin"
	PartitionRandom     = "random"
	PartitionCustom     = "custom"
)

func ignoresKeys(partitioner string) bool {
	return partitioner == PartitionRoundRobin || partitioner == PartitionRandom
}
