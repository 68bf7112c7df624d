package consumer

import (
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Delay returns a Config.Wait under which a record runs d after its timestamp.
// Nothing is stored: a waiting record is simply not committed yet.
func Delay(d time.Duration, log *slog.Logger) func(*kgo.Record) time.Duration {
	const logAppendTime = 1
	var warn sync.Once
	return func(r *kgo.Record) time.Duration {
		if r.Attrs.TimestampType() != logAppendTime {
			warn.Do(func() {
				log.Warn("the delay counts from the producers' clocks, and one that is ahead holds up its partition: "+
					"set message.timestamp.type=LogAppendTime on the topic", "topic", r.Topic)
			})
		}
		return time.Until(r.Timestamp.Add(d + time.Millisecond)) // timestamps are rounded down
	}
}
