package cli

import (
	"errors"
	"flag"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/env"
)

// selectionFlags declares the flags that choose dead letters.
func (c Commands) selectionFlags(f *flag.FlagSet, s *deadletter.Selection, topic *string) {
	text := func(name, usage string, into *string) {
		f.Func(name, usage, func(value string) error {
			// A shell variable that is not set must not select every letter.
			if *into = value; value == "" {
				return errors.New("it is empty: give a value, or leave the flag out")
			}
			return nil
		})
	}
	moment := func(name, usage string, into *time.Time) {
		f.Func(name, usage, func(value string) (err error) {
			*into, err = parseMoment(value)
			return err
		})
	}
	text("id", "only the letters of the event with this `id`", &s.ID)
	text("key", "only those with this `key`, as dlq list prints it", &s.Key)
	text("error", "only those with this `text` in their error", &s.Error)
	moment("since", "only those that failed at or after this `time`: RFC 3339, or an age such as 90m", &s.Since)
	moment("until", "only those that failed before this `time`", &s.Until)
	f.Func("offset", "only those of the record that was read at `PARTITION:OFFSET`", func(value string) error {
		p, o, _ := strings.Cut(value, ":")
		partition, partitionErr := strconv.ParseUint(p, 10, 31)
		offset, offsetErr := strconv.ParseUint(o, 10, 63)
		if partitionErr != nil || offsetErr != nil {
			return errors.New("want a letter's partition and offset, such as 3:1007")
		}
		s.From = &consumer.Position{Partition: int32(partition), Offset: int64(offset)}
		return nil
	})
	if c.Definition.SeveralInputs() {
		text("topic", "only those that were read from this `topic`", topic)
	}
}

func parseMoment(text string) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil && at.Unix() > 0 {
		return at, nil
	}
	if age, err := env.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	return time.Time{}, errors.New("want a time with its zone, such as 2030-01-31T09:00:00Z, or an age such as 90m, 48h or 7d")
}
