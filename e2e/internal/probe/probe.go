// Package probe makes a generated service's handler slow, block or fail on cue.
//
// The tests write rules with it, and this file is copied into each probed
// project to follow them, so it imports only the standard library.
package probe

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// RulesVar is the variable that holds an instance's rules, as JSON.
const RulesVar = "PROBE_RULES"

// What the probe logs, with the record's id, partition, offset and attempt.
const (
	LogHeld    = "probe held"
	LogFailed  = "probe failed"
	LogQueried = "probe queried" // also with its result, or its error
)

// Action is what a rule does to the handler.
type Action string

// The actions.
const (
	// Work sleeps for the rule's Time.
	Work Action = "work"
	// Hold blocks while the rule applies, deaf to the handler's context.
	Hold Action = "hold"
	// Wait blocks while the rule applies, or until the context ends.
	Wait Action = "wait"
	// Fail returns an error that is worth retrying.
	Fail Action = "fail"
	// Defer returns an error that asks for a retry after the rule's Time.
	Defer Action = "defer"
	// Reject returns a permanent error.
	Reject Action = "reject"
	// Panic panics.
	Panic Action = "panic"
	// Exit ends the process with ExitStatus.
	Exit Action = "exit"
	// Query runs the rule's SQL, which returns one value or none, in the
	// handler's transaction. IDMark in it stands for the event's id.
	Query Action = "query"
	// Stamp writes the time into the value of each of a processor's outputs.
	Stamp Action = "stamp"
	// Label adds the rule's Header to each of a processor's outputs.
	Label Action = "label"
)

// ExitStatus is the status of a process that Exit has ended.
const ExitStatus = 42

// IDMark is replaced in a rule's SQL.
const IDMark = "{id}"

// Rule applies an action to some of the handler's calls.
type Rule struct {
	Do    Action
	ID    string   // the event it applies to; all, if empty
	Keys  []string // the keys that it applies to; all, if empty
	While string   // a file that must exist for it to apply, if not empty
	After bool     // act after the starter handler's effect, not before

	Time        time.Duration
	SQL         string
	Header      string // NAME=VALUE
	ErrorLength int    // the least length of an error's text
}

// Call is one call of the handler.
type Call struct {
	ID        string
	Partition int32
	Offset    int64
	Key       string
	Attempt   int
	Log       *slog.Logger
	Permanent func(error) error
	Query     func(query string) *sql.Row // nil without a SQL store
	// Amend changes a processor's outputs, and so is for rules that act after the handler.
	Amend func(change func(Output))
}

// Output is one event that a processor's handler returns.
type Output struct {
	Value     *[]byte
	AddHeader func(name, value string)
}

// RetryAfter is the project's function of that name, if it has durable retries. The
// release's projects have none, so a wrapper of its own sets it.
var RetryAfter func(error, time.Duration) error

var rules = sync.OnceValue(func() (rules []Rule) {
	if text := os.Getenv(RulesVar); text != "" {
		if err := json.Unmarshal([]byte(text), &rules); err != nil {
			panic(fmt.Errorf("%s: %w", RulesVar, err))
		}
	}
	return rules
})

// Around runs effect between the rules that act before it and those that act after.
func (c Call) Around(ctx context.Context, effect func() error) error {
	if err := c.follow(ctx, false); err != nil {
		return err
	}
	if err := effect(); err != nil {
		return err
	}
	return c.follow(ctx, true)
}

func (c Call) follow(ctx context.Context, after bool) error {
	for _, rule := range rules() {
		if rule.After == after && rule.covers(c) && rule.on() {
			if err := c.act(ctx, rule); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Rule) covers(c Call) bool {
	return (r.ID == "" || r.ID == c.ID) && (len(r.Keys) == 0 || slices.Contains(r.Keys, c.Key))
}

func (r Rule) on() bool {
	if r.While == "" {
		return true
	}
	_, err := os.Stat(r.While)
	return err == nil
}

func (c Call) act(ctx context.Context, rule Rule) error {
	log := c.Log.With("id", c.ID, "partition", c.Partition, "offset", c.Offset, "attempt", c.Attempt)
	failure := errors.New("failed on cue" + strings.Repeat(".", rule.ErrorLength))
	switch rule.Do {
	case Work:
		time.Sleep(rule.Time)
	case Hold, Wait:
		log.Info(LogHeld)
		for rule.on() {
			if rule.Do == Wait && ctx.Err() != nil {
				return ctx.Err()
			}
			time.Sleep(20 * time.Millisecond)
		}
	case Fail:
		log.Info(LogFailed)
		return failure
	case Defer:
		log.Info(LogFailed)
		return RetryAfter(failure, rule.Time)
	case Reject:
		log.Info(LogFailed)
		return c.Permanent(failure)
	case Panic:
		log.Info(LogFailed)
		panic(failure)
	case Exit:
		os.Exit(ExitStatus)
	case Query:
		var result string
		err := c.Query(strings.ReplaceAll(rule.SQL, IDMark, c.ID)).Scan(&result)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			log.Info(LogQueried, "error", err)
			return err
		}
		log.Info(LogQueried, "result", result)
	case Stamp:
		c.Amend(func(o Output) {
			*o.Value = fmt.Appendf(nil, `{"at":%d,%s`, time.Now().UnixNano(), (*o.Value)[1:])
		})
	case Label:
		name, value, _ := strings.Cut(rule.Header, "=")
		c.Amend(func(o Output) { o.AddHeader(name, value) })
	}
	return nil
}
