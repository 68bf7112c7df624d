package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// What a generated service logs.
const (
	LogHandled  = "handled"
	LogAssigned = "partitions assigned"
	LogRevoked  = "partitions revoked"
	LogLost     = "partitions lost"
	LogStuck    = "record is stuck"
	LogDataLoss = "data loss"
	LogRetried  = "record will be retried"
	LogRelaying = "relay started"

	LogStoreBehind  = "the store is behind"
	LogForgotten    = "Kafka has forgotten the group's position"
	LogStartIgnored = "KAFKA_START is ignored"
)

// Entry is one line of a log.
type Entry struct {
	Time      time.Time `json:"time"`
	Level     string    `json:"level"`
	Message   string    `json:"msg"`
	ID        string    `json:"id"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Attempt   int       `json:"attempt"`
	Records   int64     `json:"records"`
	Result    string    `json:"result"`

	Line string `json:"-"`
}

// Log is a run of entries.
type Log []Entry

// Filter chooses entries.
type Filter func(Entry) bool

// Since chooses the entries written after t.
func Since(t time.Time) Filter { return func(e Entry) bool { return e.Time.After(t) } }

// About chooses the entries that name a deposit.
func About(d Deposit) Filter { return func(e Entry) bool { return e.ID == d.ID } }

// On chooses the entries about a record of one partition.
func On(partition int32) Filter { return func(e Entry) bool { return e.Partition == partition } }

// Complaint chooses warnings and errors.
func Complaint(e Entry) bool { return e.Level == "WARN" || e.Level == "ERROR" }

// Mentions chooses the entries that hold text anywhere.
func Mentions(text string) Filter {
	return func(e Entry) bool { return strings.Contains(e.Line, text) }
}

// Find returns the entries whose message starts with message and that pass all the filters.
func (l Log) Find(message string, filters ...Filter) Log {
	var found Log
	for _, e := range l {
		if strings.HasPrefix(e.Message, message) && !slices.ContainsFunc(filters, func(f Filter) bool { return !f(e) }) {
			found = append(found, e)
		}
	}
	return found
}

// String returns the lines as they were written.
func (l Log) String() string {
	var text strings.Builder
	for _, e := range l {
		text.WriteString(e.Line + "\n")
	}
	return text.String()
}

// summary returns the end of the log, with each run of handled records on one line.
func (l Log) summary() string {
	const maxLines, maxWidth = 30, 500
	var lines []string
	run := 0
	for i, e := range l {
		if e.Message != LogHandled {
			lines = append(lines, e.Line[:min(len(e.Line), maxWidth)])
			continue
		}
		run++
		if i == len(l)-1 || l[i+1].Message != LogHandled {
			lines = append(lines, fmt.Sprintf("%d handled, up to %s at %d:%d, %s", run, e.ID, e.Partition, e.Offset, e.Time.Format(time.StampMilli)))
			run = 0
		}
	}
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}

// logFile parses a growing file, each line once.
type logFile struct {
	path    string
	parsed  int64
	entries Log
}

func (f *logFile) read() (Log, error) {
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(f.parsed, io.SeekStart); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	f.parsed += int64(len(text))
	for line := range bytes.Lines(text) {
		e := Entry{Line: string(bytes.TrimSpace(line))}
		// A line of another shape, such as a panic's, is kept as text.
		_ = json.Unmarshal(line, &e)
		f.entries = append(f.entries, e)
	}
	return slices.Clip(f.entries), nil
}
