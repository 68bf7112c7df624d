package consumer

import "errors"

type blamedError struct {
	error
	index int
}

func (e blamedError) Unwrap() error { return e.error }

// Blame marks err as the failure of the message at index in a batch. The others are
// then run again without it, which is quicker than a search for the one at fault.
// Blame(index, nil) is nil.
func Blame(index int, err error) error {
	if err == nil {
		return nil
	}
	return blamedError{err, index}
}

// Blamed returns the index that [Blame] put on err. If Blame was called more than once,
// the last call counts.
func Blamed(err error) (index int, ok bool) {
	blamed, ok := errors.AsType[blamedError](err)
	return blamed.index, ok
}
