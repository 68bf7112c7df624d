package avro

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// fieldError says where in a value a fault is. Its cause may be the path's next step.
type fieldError struct {
	step  string
	cause error
}

func (e *fieldError) Error() string {
	const shown = 8 // at each end of a long path
	var path []string
	var cause error
	for ; e != nil; e = e.next() {
		path, cause = append(path, e.step), e.cause
	}
	if len(path) > 2*shown {
		path = slices.Replace(path, shown, len(path)-shown, "..")
	}
	return fmt.Sprintf("field %s: %v", strings.TrimPrefix(strings.Join(path, ""), "."), cause)
}

// next returns the path's next step, or nil. One that another error wraps is in words already.
func (e *fieldError) next() *fieldError {
	if next, ok := errors.AsType[*fieldError](e.cause); ok && errors.Is(next, e.cause) {
		return next
	}
	return nil
}

func (e *fieldError) Unwrap() error { return e.cause }

func inField(name string, err error) error { return &fieldError{"." + name, err} }

func atIndex(i int, err error) error { return &fieldError{"[" + strconv.Itoa(i) + "]", err} }

func atKey(key string, err error) error { return &fieldError{fmt.Sprintf("[%.40q]", key), err} }
