package service

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/topics"
)

// Retries says where a record waits if it keeps failing while others succeed.
type Retries struct {
	// Queue is nil for a service that retries in memory, where such a record holds back its
	// partition's commit.
	Queue RetryQueue
	// MaxAge fails a record whose try fails when it has been in the queue for that long.
	MaxAge     time.Duration
	BackoffMax time.Duration
	// MaxKeys is how many keys of each input may wait in one instance.
	MaxKeys int
}

// RetryQueue is a place for durable retries, such as retry.Topic. Its methods take the name
// in Kafka of an input.
type RetryQueue interface {
	// Describe returns the topic that the queue of an input needs.
	Describe(input topics.Topic, group string) topics.Topic
	// Open returns a queue that can be taken as it was up to history ago.
	Open(cfg client.Config, topic, group string, history time.Duration) (_ consumer.Queue, closeQueue func(), _ error)
	Waiting(ctx context.Context, cfg client.Config, topic, group string) ([]consumer.WaitingKey, error)
	Wake(ctx context.Context, cfg client.Config, topic, group string, keys []consumer.WaitingKey) error
}

// restoreHistory is the age of the oldest backup from which a store's waiting records can be
// healed. It is Kafka's default retention, which limits the healing of other records.
const restoreHistory = 7 * 24 * time.Hour

var errNoRetryQueue = errors.New("this service retries in memory, and has no queue")

func (d Definition) checkRetries(refuse func(wrong bool, format string, args ...any)) {
	if d.Retries.Queue == nil {
		return
	}
	refuse(!d.HasDeadLetters(), "a producer, or a service that is AtMostOnce, retries no record, and so has no use for Retries.Queue")
	refuse(d.commitsInTransactions(), "a Kafka transaction does not cover Retries.Queue, so an output could be repeated: use a store and an outbox, or no queue")
	refuse(slices.ContainsFunc(d.Inputs, func(in Input) bool { return in.Order != OrderKey && in.Order != OrderNone }),
		"if a whole partition is in order, no record may pass one that waits: choose OrderKey, or no Retries.Queue")
	refuse(d.idRetention() > 0 && d.Retries.MaxAge >= d.idRetention(), "Retries.MaxAge must be below Dedupe.Retention, or a repeat could wait until its id is forgotten")
}

func (s *Service) openRetries(context.Context) error {
	for _, in := range s.inputs {
		var history time.Duration
		if in.Definition.recovery() == consumer.ReadAgain {
			history = restoreHistory
		}
		queue, closeQueue, err := in.Definition.Retries.Queue.Open(in.Client(), in.Config.Topic, in.Config.Group, history)
		if err != nil {
			return err
		}
		in.queue = queue
		in.OnClose(func(context.Context) error {
			closeQueue()
			return nil
		})
	}
	return nil
}

// retryTopic returns the name of an input's retry topic, or "" if it has none.
func (d Definition) retryTopic(topic, group string) string {
	if d.Retries.Queue == nil {
		return ""
	}
	return d.Retries.Queue.Describe(topics.Topic{Name: topic, Configs: make(map[string]string)}, group).Name
}

// waitingLine is one line of a listing. All but Records is about the key's first record.
type waitingLine struct {
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Key       string    `json:"key"`
	Records   uint64    `json:"records"`
	Offset    int64     `json:"offset"`
	Attempts  int       `json:"attempts"`
	Since     time.Time `json:"since"`
	Due       time.Time `json:"due"`
	Error     string    `json:"error,omitempty"`
}

// showKey returns a key as an operator can type it: as text, or else in hexadecimal.
func showKey(key string) string {
	if !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return "0x" + hex.EncodeToString([]byte(key))
	}
	return key
}

// ListRetries writes a JSON line for each key that waits in the retry queue, and returns how
// many. It changes nothing.
func (d Definition) ListRetries(ctx context.Context, cfg Config, out io.Writer) (total int, _ error) {
	if d.Retries.Queue == nil {
		return 0, errNoRetryQueue
	}
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	err := d.eachPermitted(ctx, cfg, acl.RetriesList, func(ctx context.Context, h *Host) error {
		keys, err := d.Retries.Queue.Waiting(ctx, h.Client(), h.Config.Topic, cfg.Group)
		for _, k := range keys {
			line := waitingLine{h.Config.Topic, k.Partition, showKey(k.Key), k.Records, k.Offset, k.Attempts, k.Since.UTC(), k.Due.UTC(), k.Error}
			if err := lines.Encode(line); err != nil {
				return err
			}
			total++
		}
		return err
	})
	return total, err
}

// Due says which waiting keys to try now.
type Due struct {
	Key string // as ListRetries prints it
	All bool
}

// RetryNow makes waiting keys due, and returns how many. The service may be running.
func (d Definition) RetryNow(ctx context.Context, cfg Config, due Due) (total int, _ error) {
	switch {
	case d.Retries.Queue == nil:
		return 0, errNoRetryQueue
	case due.All == (due.Key != ""):
		return 0, errors.New("say which keys: one with --key, or all with --all")
	}
	err := d.eachPermitted(ctx, cfg, acl.RetriesNow, func(ctx context.Context, h *Host) error {
		keys, listErr := d.Retries.Queue.Waiting(ctx, h.Client(), h.Config.Topic, cfg.Group)
		keys = slices.DeleteFunc(keys, func(k consumer.WaitingKey) bool {
			return !due.All && showKey(k.Key) != due.Key && k.Key != consumer.ClipKey(due.Key)
		})
		if len(keys) == 0 {
			return listErr
		}
		err := d.Retries.Queue.Wake(ctx, h.Client(), h.Config.Topic, cfg.Group, keys)
		if err == nil {
			total += len(keys)
		}
		return errors.Join(listErr, err)
	})
	if err == nil && total == 0 && !due.All {
		err = fmt.Errorf("no record with the key %q waits: `%s retries list` shows the keys that do", due.Key, d.Name)
	}
	return total, err
}
