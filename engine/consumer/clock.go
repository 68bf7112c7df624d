package consumer

import "time"

// An instant is a reading of the monotonic clock alone, which costs half as
// much as a time.Time. Zero means never.
type instant time.Duration

var epoch = time.Now()

func now() instant { return instant(time.Since(epoch)) }

func (i instant) age() time.Duration { return time.Duration(now() - i) }
