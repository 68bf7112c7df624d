package specs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

const (
	startEarliest = "earliest"
	startLatest   = "latest"
	startTime     = "time" // in conditions, for any time
)

// KeyStart is the key of --start.
const KeyStart = "start"

var startQuestion = question{
	Question: questions.Question{
		Key:      KeyStart,
		Usage:    "`position` where a new group begins: earliest, latest or an RFC 3339 time",
		Prompt:   "Where does the first run begin?",
		Help:     "earliest handles all that the topic still holds, latest only what arrives from then on, and a time such as 2026-01-31T09:00:00Z what arrived since. Later runs resume where the last one stopped.",
		Default:  startEarliest,
		Examples: []string{startEarliest, startLatest},
		Parse:    parseStart,
		Needs:    Condition{KeyRole: consumingRoles},
	},
	store: func(s *Spec, value string) { s.Start = value },
}

// parseStart needs a time's zone, since the machine's own must not decide
// what is generated.
func parseStart(value string) (string, error) {
	if word, ok := spelling.Match(value, []string{startEarliest, startLatest}); ok {
		return word, nil
	}
	text := strings.Replace(strings.ToUpper(value), " ", "T", 1)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text) // as date +%FT%T%z prints it
	}
	if err != nil || t.Unix() < 0 || t.UTC().Year() > 9999 {
		return "", fmt.Errorf("%s is not a position: use earliest, latest, or a time since 1970 with its zone, as in 2026-01-31T09:00:00Z", spelling.Quote(value))
	}
	return t.UTC().Format(time.RFC3339Nano), nil
}

const (
	// NoDelay is the value of --delay that handles events as they arrive.
	NoDelay = "0s"
	// maxDelay leaves a day before Kafka's default retention of a week would
	// delete a record that is still waiting.
	maxDelay = 6 * 24 * time.Hour
)

// KeyDelay is the key of --delay.
const KeyDelay = "delay"

var delayQuestion = question{
	Question: questions.Question{
		Key:     KeyDelay,
		Usage:   "`duration` that each event waits before it is handled, such as 30m",
		Prompt:  "How long does each event wait?",
		Help:    "For work such as cancelling an order that is unpaid after 30m. With 0s, events are handled as they arrive.",
		Default: NoDelay,
		Parse:   parseDelay,
		Needs:   Condition{KeyRole: consumingRoles},
	},
	store: func(s *Spec, value string) { s.Delay, _ = time.ParseDuration(value) }, // canonical, so it parses
}

func parseDelay(value string) (string, error) {
	n, err := ParseDuration(value)
	if err != nil {
		return "", err
	}
	if time.Duration(n) > maxDelay {
		return "", fmt.Errorf("use at most %s: by default Kafka deletes a record after a week, waiting or not", FormatDuration(int64(maxDelay)))
	}
	return FormatDuration(n), nil
}

// Balancer is how instances share a topic's partitions.
type Balancer string

// The values of --balancer.
const (
	BalanceCooperative Balancer = "cooperative-sticky"
	BalanceSticky      Balancer = "sticky"
	BalanceRange       Balancer = "range"
	BalanceRoundRobin  Balancer = "round-robin"
	BalanceServer      Balancer = "server"
	BalanceManual      Balancer = "manual"
)

// KeyBalancer is the key of --balancer.
const KeyBalancer = "balancer"

var balancerQuestion = question{
	Question: questions.Question{
		Key:     KeyBalancer,
		Usage:   "how instances share the partitions",
		Prompt:  "How do instances share the partitions?",
		Help:    "Partitions are assigned again when an instance joins or leaves. Keep the default unless you must match other members of the group.",
		Default: string(BalanceCooperative),
		Choices: []questions.Choice{
			{Value: string(BalanceCooperative), Summary: "move few, while the others keep running"},
			{Value: string(BalanceSticky), Summary: "move few, but pause all meanwhile"},
			{Value: string(BalanceRange), Summary: "assign consecutive ranges; pauses all"},
			{Value: string(BalanceRoundRobin), Summary: "assign them in turn; pauses all"},
			{Value: string(BalanceServer), Summary: "the broker decides (KIP-848; needs Kafka 4)"},
			{Value: string(BalanceManual), Summary: "you list each instance's; nothing takes over"},
		},
		Needs: Condition{KeyRole: consumingRoles},
	},
	store: func(s *Spec, value string) { s.Balancer = Balancer(value) },
}

func checkBalancer(s *Spec) *Refusal {
	otherSize := func(in Input) bool { return (in.Ordering == OrderTotal) != (s.Inputs[0].Ordering == OrderTotal) }
	if s.Balancer == BalanceManual && slices.ContainsFunc(s.Inputs, otherSize) {
		return Refuse(questions.Answers{KeyBalancer: string(BalanceCooperative)},
			"under a manual balancer one list of partitions serves every input, and only an input with total ordering has a single partition")
	}
	if s.Semantics != AtMostOnce || s.Balancer != BalanceManual {
		return nil
	}
	return Refuse(questions.Answers{KeyBalancer: string(BalanceCooperative)},
		"outside a consumer group a broker accepts a commit however late it comes, so one could move the position back, and at-most-once promises no repeats")
}
