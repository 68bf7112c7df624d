package consumer

import (
	"errors"
	"time"
)

type delayedError struct {
	error
	delay time.Duration
}

func (e delayedError) Unwrap() error { return e.error }

// RetryAfter marks err as a failure that is worth another try after delay, in place of
// the usual backoff. With durable retries the record is set aside at once, unless err is
// also an [Outage]. A delay that is not positive means the usual backoff.
// RetryAfter(nil, delay) is nil.
func RetryAfter(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return delayedError{err, delay}
}

// AskedDelay returns the delay that [RetryAfter] put on err.
func AskedDelay(err error) (delay time.Duration, asked bool) {
	delayed, asked := errors.AsType[delayedError](err)
	return delayed.delay, asked
}
