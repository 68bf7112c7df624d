package specs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
	"github.com/kgen/kgen/questions"
)

// The facts that are neither answers nor in yesNoFacts.
const (
	factSQL  = "sql"  // the SQL database, whether for dedupe or the outbox
	factAcks = "acks" // the value of producer.acks
)

// yesNoFacts are those about a spec that a condition may test,
// beside the answers themselves.
var yesNoFacts = map[string]func(*Spec) bool{
	"consumes":         (*Spec).Consumes,
	"produces":         (*Spec).Produces,
	"transactional":    (*Spec).Transactional,
	"dead-letters":     (*Spec).DeadLetters,
	"atomic":           (*Spec).Atomic,
	"leased":           (*Spec).Leased,
	"versioned":        (*Spec).Versioned,
	"has-outbox":       (*Spec).HasOutbox,
	"has-store":        (*Spec).HasStore,
	"skips-mismatches": func(s *Spec) bool { return s.HasStore() && s.Settings.Dedupe.SkipsMismatch() },
	"cloudevent-ids": func(s *Spec) bool {
		return slices.Contains([]string{"header:ce_id", "header:ce-id", "field:id"}, s.IDFrom)
	},
	"keeps-ids":         (*Spec).KeepsIDs,
	"delayed":           func(s *Spec) bool { return s.Delay > 0 },
	"limited-attempts":  func(s *Spec) bool { return s.Settings.Consumer.MaxAttempts > 0 },
	"rate-limited":      func(s *Spec) bool { return s.Settings.Consumer.RateLimit > 0 },
	"sends":             (*Spec).Sends,
	"writes":            func(s *Spec) bool { return s.Sends() || s.DeadLetters() && !s.Transactional() },
	"batches":           (*Spec).Batches,
	"uses-transactions": (*Spec).UsesTransactions,
	"has-spool":         (*Spec).HasSpool,
	"idempotent":        func(s *Spec) bool { return s.Settings.Producer.Idempotent },
	"sends-events":      func(s *Spec) bool { return s.CanSend() && !s.Processes() },
	"several-inputs":    func(s *Spec) bool { return len(s.Inputs) > 1 },
	"several-outputs":   func(s *Spec) bool { return len(s.Outputs) > 1 },
	"has-events":        func(s *Spec) bool { return len(s.input().Events) > 0 },
	"can-send":          (*Spec).CanSend,
	"has-schema":        func(s *Spec) bool { return s.input().HasSchema() },
	"has-key-schema":    func(s *Spec) bool { return s.input().KeySchema.File != "" },
	"has-envelope":      func(s *Spec) bool { return s.input().HasEnvelope() },
	"registered":        func(s *Spec) bool { return s.Codec.UsesRegistry() },
	"uses-registry":     (*Spec).UsesRegistry,
	"compacted":         func(s *Spec) bool { return s.input().Retention.Compacts() },
	"outlives-ids":      (*Spec).outlivesIDs,
	"ignores-types":     func(s *Spec) bool { return len(s.input().Ignore) > 0 },
	"ignores-others":    func(s *Spec) bool { return s.input().IgnoresOthers },
}

// A Condition lists the values that each of its facts may have. It holds when
// all of them do, so an empty one always holds.
type Condition map[string][]string

// Holds reports whether c is true of s, for at least one of its inputs. A fact
// about an answer that does not apply to the role is false.
func (c Condition) Holds(s *Spec) bool { return c.isForSome(s, true) }

// HoldsThroughout reports whether c is true of s for every one of its inputs.
func (c Condition) HoldsThroughout(s *Spec) bool { return !c.isForSome(s, false) }

// isForSome reports whether c has the value want for an input of s.
func (c Condition) isForSome(s *Spec, want bool) bool {
	if len(s.Inputs) < 2 || s.focus != nil || len(c) == 0 {
		return c.holdsAlone(s) == want
	}
	return slices.ContainsFunc(s.Inputs, func(in Input) bool {
		alone := s.For(in)
		alone.Settings = s.Settings // they may be incomplete, and then so are the input's own
		return c.holdsAlone(&alone) == want
	})
}

func (c Condition) holdsAlone(s *Spec) bool {
	for key, values := range c {
		if !slices.Contains(values, fact(s, key)) {
			return false
		}
	}
	return true
}

// Same reports whether two conditions list the same values, in any order.
func (c Condition) Same(other Condition) bool {
	return maps.EqualFunc(c, other, func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	})
}

func fact(s *Spec, key string) string {
	if test, ok := yesNoFacts[key]; ok {
		return strconv.FormatBool(test(s))
	}
	switch key {
	case KeyIDFrom:
		return s.IDKind()
	case factAcks:
		return s.Settings.Producer.Acks
	case factSQL:
		return string(s.SQL())
	}
	value := s.Answer(key)
	if key == KeyStart && value != "" && value != startEarliest && value != startLatest {
		return startTime
	}
	return value
}

// FactValues returns the values that each fact can have.
func FactValues() map[string][]string {
	known := map[string][]string{
		KeyStart:  {startEarliest, startLatest, startTime},
		KeyIDFrom: idKinds,
		factAcks:  {acksAll, "1", "0"},
		factSQL:   {string(NoStore), string(Postgres), string(MySQL), string(SQLite)},
	}
	for name := range yesNoFacts {
		known[name] = []string{"true", "false"}
	}
	for _, q := range allQuestions {
		if len(q.Choices) > 0 {
			known[q.Key] = q.Values()
		}
	}
	return known
}

// UnmarshalYAML reads a mapping from facts to a value or a list of them.
func (c *Condition) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return yamldoc.At(n, errors.New("expected a mapping, such as {role: [both, consumer]}"))
	}
	known := FactValues()
	names := slices.Sorted(maps.Keys(known))
	*c = Condition{}
	for key, list := range yamldoc.Pairs(n) {
		name, ok := spelling.Match(key.Value, names)
		if !ok {
			return yamldoc.At(key, spelling.Unknown("key", key.Value, names))
		}
		if _, twice := (*c)[name]; twice {
			return yamldoc.At(key, fmt.Errorf("%s is given twice: keep one", name))
		}
		items := list.Content
		if list.Kind != yaml.SequenceNode || len(items) == 0 {
			items = []*yaml.Node{list}
		}
		for _, item := range items {
			value, err := questions.Choose(item.Value, known[name])
			if err != nil {
				return yamldoc.At(item, fmt.Errorf("%s: %w", name, err))
			}
			(*c)[name] = append((*c)[name], value)
		}
	}
	return nil
}
