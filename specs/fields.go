package specs

import (
	"math"
	"time"

	"github.com/kgen/kgen/questions"
)

// The keys of the settings that rules and conditions refer to.
const (
	keyAcks               = "producer.acks"
	keyIdempotent         = "producer.idempotent"
	keyMaxRecordBytes     = "producer.max_record_bytes"
	keySpoolMaxBytes      = "spool.max_bytes"
	keyMaxAttempts        = "consumer.max_attempts"
	keyCommitInterval     = "consumer.commit_interval"
	keyRateLimit          = "consumer.rate_limit"
	keyRetryMaxAge        = "retry.max_age"
	keyRetryBackoffMax    = "retry.backoff_max"
	keyRetryMaxKeys       = "retry.max_keys"
	KeyRetention          = "dedupe.retention"
	KeyMismatch           = "dedupe.mismatch"
	KeyPartitions         = "topic.partitions"
	keyTransactionTimeout = "transaction.timeout"
	keyReplicationFactor  = "topic.replication_factor"
	keyMinInsyncReplicas  = "topic.min_insync_replicas"
	keyUncleanElection    = "topic.unclean_leader_election"
)

// A Field ties a setting's key to its place in Settings. Its default, bounds
// and reason are in profiles/defaults.yaml.
type Field struct {
	Key string
	unit
	Store func(*Settings, int64)
}

var fields = []Field{
	{keyAcks, ackLevels, func(s *Settings, n int64) { s.Producer.Acks = formatAcks(n) }},
	{keyIdempotent, switches, func(s *Settings, n int64) { s.Producer.Idempotent = n != 0 }},
	{keyMaxRecordBytes, sizes, func(s *Settings, n int64) { s.Producer.MaxRecordBytes = int(n) }},
	{"producer.buffer_records", counts, func(s *Settings, n int64) { s.Producer.BufferRecords = int(n) }},
	{"producer.buffer_bytes", sizes, func(s *Settings, n int64) { s.Producer.BufferBytes = int(n) }},
	{"producer.delivery_timeout", durations, func(s *Settings, n int64) { s.Producer.DeliveryTimeout = time.Duration(n) }},
	{keySpoolMaxBytes, sizes, func(s *Settings, n int64) { s.Spool.MaxBytes = int(n) }},
	{"spool.after", durations, func(s *Settings, n int64) { s.Spool.After = time.Duration(n) }},
	{"consumer.workers", counts, func(s *Settings, n int64) { s.Consumer.Workers = int(n) }},
	{keyMaxAttempts, limits, func(s *Settings, n int64) { s.Consumer.MaxAttempts = int(n) }},
	{"consumer.handler_timeout", durations, func(s *Settings, n int64) { s.Consumer.HandlerTimeout = time.Duration(n) }},
	{"consumer.retry_backoff", durations, func(s *Settings, n int64) { s.Consumer.RetryBackoff = time.Duration(n) }},
	{"consumer.retry_backoff_max", durations, func(s *Settings, n int64) { s.Consumer.RetryBackoffMax = time.Duration(n) }},
	{"consumer.window_records", counts, func(s *Settings, n int64) { s.Consumer.WindowRecords = int(n) }},
	{"consumer.window_bytes", sizes, func(s *Settings, n int64) { s.Consumer.WindowBytes = int(n) }},
	{keyCommitInterval, durations, func(s *Settings, n int64) { s.Consumer.CommitInterval = time.Duration(n) }},
	{"consumer.session_timeout", durations, func(s *Settings, n int64) { s.Consumer.SessionTimeout = time.Duration(n) }},
	{"consumer.batch_records", counts, func(s *Settings, n int64) { s.Consumer.BatchRecords = int(n) }},
	{"consumer.batch_bytes", sizes, func(s *Settings, n int64) { s.Consumer.BatchBytes = int(n) }},
	{"consumer.batch_wait", durations, func(s *Settings, n int64) { s.Consumer.BatchWait = time.Duration(n) }},
	{keyRateLimit, limits, func(s *Settings, n int64) { s.Consumer.RateLimit = int(n) }},
	{keyRetryMaxAge, durations, func(s *Settings, n int64) { s.Retry.MaxAge = time.Duration(n) }},
	{keyRetryBackoffMax, durations, func(s *Settings, n int64) { s.Retry.BackoffMax = time.Duration(n) }},
	{keyRetryMaxKeys, counts, func(s *Settings, n int64) { s.Retry.MaxKeys = int(n) }},
	{KeyRetention, durations, func(s *Settings, n int64) { s.Dedupe.Retention = time.Duration(n) }},
	{KeyMismatch, mismatches, func(s *Settings, n int64) { s.Dedupe.Mismatch = formatMismatch(n) }},
	{"dedupe.lease", durations, func(s *Settings, n int64) { s.Dedupe.Lease = time.Duration(n) }},
	{keyTransactionTimeout, durations, func(s *Settings, n int64) { s.Transaction.Timeout = time.Duration(n) }},
	{KeyPartitions, counts, func(s *Settings, n int64) { s.Topic.Partitions = int(n) }},
	{keyReplicationFactor, counts, func(s *Settings, n int64) { s.Topic.ReplicationFactor = int(n) }},
	{keyMinInsyncReplicas, counts, func(s *Settings, n int64) { s.Topic.MinInsyncReplicas = int(n) }},
	{keyUncleanElection, switches, func(s *Settings, n int64) { s.Topic.UncleanLeaderElection = n != 0 }},
	{"service.shutdown_timeout", durations, func(s *Settings, n int64) { s.Service.ShutdownTimeout = time.Duration(n) }},
}

// settingsSince has the first format of kgen.yaml that knows a setting, if that is not 1.
var settingsSince = map[string]int{
	keyRateLimit:       questions.RetriesVersion,
	keyRetryMaxAge:     questions.RetriesVersion,
	keyRetryBackoffMax: questions.RetriesVersion,
	keyRetryMaxKeys:    questions.RetriesVersion,
}

// FieldFor returns the setting whose key is exactly key.
func FieldFor(key string) (Field, bool) {
	for _, f := range fields {
		if f.Key == key {
			return f, true
		}
	}
	return Field{}, false
}

func (f Field) canonical(value string) (string, error) {
	n, err := f.Parse(value)
	if err != nil {
		return "", err
	}
	return f.Format(n), nil
}

// Rank orders a setting's values for a policy's bounds: no limit and
// all acknowledgements are the most, whatever numbers stand for them.
func (f Field) Rank(n int64) int64 {
	if text := f.Format(n); text == unlimited || text == acksAll && n == -1 {
		return math.MaxInt64
	}
	return n
}
