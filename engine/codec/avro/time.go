package avro

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// Duration is Avro's duration, whose parts do not convert into each other.
type Duration struct {
	Months       uint32 `json:"months"`
	Days         uint32 `json:"days"`
	Milliseconds uint32 `json:"milliseconds"`
}

func appendDuration(out []byte, d Duration) []byte {
	out, _ = binary.Append(out, binary.LittleEndian, d) // d has a fixed size
	return out
}

func (r *reader) duration(t *avsc.Type) (d Duration) {
	_, err := binary.Decode(r.bytes(t), binary.LittleEndian, &d)
	r.fail(err)
	return d
}

const secondsPerDay = 24 * 60 * 60

// onCalendar reports whether the type's values are time.Times.
func onCalendar(t *avsc.Type) bool {
	return t.Logical == avsc.Date || t.Logical == avsc.Timestamp || t.Logical == avsc.LocalTimestamp
}

func unit(t *avsc.Type) time.Duration { return time.Second / time.Duration(t.PerSecond) }

// timeOf returns the time that a number stands for. A time of day is on the epoch's day.
func timeOf(t *avsc.Type, n int64) time.Time {
	if t.Logical == avsc.Date {
		return time.Unix(n*secondsPerDay, 0).UTC()
	}
	return time.Unix(n/t.PerSecond, n%t.PerSecond*int64(unit(t))).UTC()
}

// unitsOf is the reverse of timeOf. It drops what is finer than the type's unit.
func unitsOf(t *avsc.Type, at time.Time) (int64, error) {
	seconds := at.Unix()
	if t.Logical != avsc.Timestamp {
		_, offset := at.Zone()
		seconds += int64(offset)
	}
	var n int64
	var ok bool
	if t.Logical == avsc.Date {
		n = floorDivide(seconds, secondsPerDay)
		ok = checkRange(t, n) == nil
	} else {
		n = seconds*t.PerSecond + int64(at.Nanosecond())/int64(unit(t))
		ok = floorDivide(n, t.PerSecond) == seconds // unless n has overflowed
	}
	if !ok {
		return 0, fmt.Errorf("%s is out of range for %s", at.Format(time.RFC3339Nano), t)
	}
	return n, nil
}

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// exactUnitsOf is unitsOf for a time that was not read off a clock, and may lose nothing.
func exactUnitsOf(t *avsc.Type, at time.Time) (int64, error) {
	n, err := unitsOf(t, at)
	if err == nil && !timeOf(t, n).Equal(at) {
		err = fmt.Errorf("%s is more precise than %s can hold", at.Format(layout(t, true)), t)
	}
	return n, err
}

func unitsOfDay(t *avsc.Type, d time.Duration) (int64, error) {
	if d < 0 || d >= 24*time.Hour {
		return 0, fmt.Errorf("%v is not a time of day", d)
	}
	if d%unit(t) != 0 {
		return 0, fmt.Errorf("%v is more precise than %s can hold: truncate it first", d, t)
	}
	return int64(d / unit(t)), nil
}

// layout returns how a time is written in JSON. The long form is what encoding/json makes
// of a time.Time.
func layout(t *avsc.Type, long bool) string {
	switch {
	case t.Logical == avsc.TimeOfDay:
		return "15:04:05.999999999"
	case t.Logical == avsc.Timestamp || long:
		return time.RFC3339Nano
	case t.Logical == avsc.Date:
		return time.DateOnly
	}
	return "2006-01-02T15:04:05.999999999"
}

// formatTime returns false for a time that has no such text, such as one after the year 9999.
func formatTime(t *avsc.Type, n int64) (string, bool) {
	at := timeOf(t, n)
	if t.Logical == avsc.TimeOfDay && (n < 0 || n >= secondsPerDay*t.PerSecond) {
		return "", false
	}
	return at.Format(layout(t, false)), at.Year() >= 0 && at.Year() <= 9999
}

func parseTime(t *avsc.Type, text string) (int64, error) {
	at, err := time.Parse(layout(t, strings.HasSuffix(text, "Z")), text)
	if err != nil {
		example := time.Date(2030, 12, 31, 23, 59, 0, 0, time.UTC).Format(layout(t, false))
		return 0, fmt.Errorf("%.40q is not a %s: write it like %q", text, t, example)
	}
	// time.Parse drops the digits after the ninth.
	if point := strings.IndexAny(text, ".,"); point >= 0 {
		fraction := text[point+1:]
		fraction = strings.TrimSuffix(fraction, strings.TrimLeft(fraction, "0123456789"))
		if len(strings.TrimRight(fraction, "0")) > 9 {
			return 0, fmt.Errorf("%.40s is more precise than %s can hold", text, t)
		}
	}
	if t.Logical == avsc.TimeOfDay {
		at = at.AddDate(1970, 0, 0)
	}
	return exactUnitsOf(t, at)
}
