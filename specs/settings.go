package specs

import "time"

// Settings are the values that profiles and --set choose.
type Settings struct {
	Producer    ProducerSettings
	Consumer    ConsumerSettings
	Retry       RetrySettings
	Dedupe      DedupeSettings
	Spool       SpoolSettings
	Transaction TransactionSettings
	Topic       TopicSettings
	Service     ServiceSettings
}

// ProducerSettings are the producer.* settings.
type ProducerSettings struct {
	Acks            string
	Idempotent      bool
	MaxRecordBytes  int
	BufferRecords   int
	BufferBytes     int
	DeliveryTimeout time.Duration
}

// ConsumerSettings are the consumer.* settings.
type ConsumerSettings struct {
	Workers         int
	MaxAttempts     int // 0 is unlimited
	HandlerTimeout  time.Duration
	RetryBackoff    time.Duration
	RetryBackoffMax time.Duration
	WindowRecords   int
	WindowBytes     int
	CommitInterval  time.Duration
	SessionTimeout  time.Duration
	BatchRecords    int
	BatchBytes      int
	BatchWait       time.Duration
	RateLimit       int // 0 is unlimited
}

// RetrySettings are the retry.* settings.
type RetrySettings struct {
	MaxAge     time.Duration
	BackoffMax time.Duration
	MaxKeys    int
}

// SpoolSettings are the spool.* settings.
type SpoolSettings struct {
	MaxBytes int
	After    time.Duration
}

// DedupeSettings are the dedupe.* settings.
type DedupeSettings struct {
	Retention time.Duration
	Lease     time.Duration
	Mismatch  string // fail or skip; each input has its own SkipsMismatch
}

// SkipsMismatch reports whether another event under a used id is skipped as a repeat.
func (d DedupeSettings) SkipsMismatch() bool { return d.Mismatch == mismatchSkip }

// TransactionSettings are the transaction.* settings.
type TransactionSettings struct {
	Timeout time.Duration
}

// TopicSettings are the topic.* settings.
type TopicSettings struct {
	Partitions            int // a topic with total order has one, whatever this says
	ReplicationFactor     int
	MinInsyncReplicas     int
	UncleanLeaderElection bool
}

// ServiceSettings are the service.* settings.
type ServiceSettings struct {
	ShutdownTimeout time.Duration
}
