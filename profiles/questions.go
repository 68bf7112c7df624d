package profiles

import (
	"slices"

	"github.com/kgen/kgen/internal/spelling"
)

// The keys of the answers. Each is a flag and a key of kgen.yaml.
const (
	KeyModule      = "module"
	KeyName        = "name"
	KeyProfile     = "profile"
	KeyRole        = "role"
	KeySemantics   = "semantics"
	KeyDedupe      = "dedupe"
	KeyOrdering    = "ordering"
	KeyTopic       = "topic"
	KeyOutputTopic = "output-topic"
	KeyGroup       = "group"
	KeyCodec       = "codec"
	KeyOnFailure   = "on-failure"
	KeyStart       = "start"
	KeyDelay       = "delay"
	KeyBalancer    = "balancer"
	KeyKeyHash     = "key-hash"
	KeyIDFrom      = "id-from"
)

// Question defines one answer for the flags, the wizard and kgen.yaml.
type Question struct {
	Key      string
	Usage    string   // of the flag; the word in backquotes names its value
	Prompt   string   // of the wizard
	Help     string   // what the wizard shows for "?"
	Default  string   // unless another answer implies a value
	Choices  []Choice // empty for free text
	Examples []string // of free text, for shell completion

	roles  []Role // that it applies to; empty for all
	pinned bool   // recorded in kgen.yaml even if it is not given
	parse  func(string) (string, error)
}

// Choice is one value of a question.
type Choice struct {
	Value   string
	Summary string
	Sending string // replaces Summary for a service that only sends
}

var consumingRoles = []Role{RoleBoth, RoleConsumer, RoleProcessor}

var questions = []Question{
	{
		Key:    KeyModule,
		Usage:  "Go module `path` of the service (required)",
		Prompt: "Go module path",
		Help:   "Where the code will live, such as github.com/acme/orders. The service, its folder and its topic are named after the last part.",
		parse:  parseModule,
	},
	{
		Key:    KeyName,
		Usage:  "`name` of the service and its binary (default: from the module)",
		Prompt: "Service name",
		Help:   "Names the binary and the folder cmd/NAME: lower-case letters, digits, - and _.",
		pinned: true,
		parse:  parseName,
	},
	{
		Key:   KeyProfile,
		Usage: "`name` of a profile, in place of the answers that it implies",
		parse: parseProfileName,
	},
	{
		Key:     KeyRole,
		Usage:   "which ends of the topic the service holds",
		Prompt:  "What does the service do?",
		Help:    "A topic is a named log of events in Kafka. Services send events to it, and others read and handle them. A processor's results are events on a second topic.",
		Default: string(RoleBoth),
		Choices: []Choice{
			{Value: string(RoleBoth), Summary: "sends events to a topic, and handles them"},
			{Value: string(RoleProducer), Summary: "only sends events"},
			{Value: string(RoleConsumer), Summary: "only handles events that others send"},
			{Value: string(RoleProcessor), Summary: "handles events and sends the results to another topic"},
		},
	},
	{
		Key:    KeySemantics,
		Usage:  "what a crash may do (required, unless --profile is given)",
		Prompt: "What may a crash do?",
		Help:   "A service can die between doing the work for an event and noting that it is done. Choose at-least-once if doing the work twice is harmless, exactly-once for money or counts kept in a database or in Kafka, and at-most-once if a repeat is worse than a loss.",
		Choices: []Choice{
			{string(AtLeastOnce), "a crash loses nothing, but may repeat some events", "after a crash you resend: no loss, but maybe repeats"},
			{string(ExactlyOnce), "a crash neither loses nor repeats an event's effect", ""},
			{string(AtMostOnce), "a crash repeats nothing, but may lose some events", "after a crash you don't resend: no repeats, maybe losses"},
		},
	},
	{
		Key:     KeyDedupe,
		Usage:   "database that remembers handled events (exactly-once has no default)",
		Prompt:  "Which database holds the handler's work?",
		Help:    "The event's id is saved in the same transaction as your handler's writes, so a repeat is recognised and skipped. Only writes to this database happen exactly once: an email or an HTTP call can still be repeated.",
		Default: string(NoStore),
		Choices: []Choice{
			{Value: string(NoStore), Summary: "no database remembers which events were handled"},
			{Value: string(Postgres), Summary: "a crash rolls back unfinished work; any number of instances"},
			{Value: string(SQLite), Summary: "the same in a local file; no server, but one instance only"},
		},
	},
	{
		Key:     KeyOrdering,
		Usage:   "which events are handled one after another",
		Prompt:  "Which events must stay in order?",
		Help:    "Each event has a key, such as an account number. A topic is split into partitions, and one key always goes to the same one. The less you keep in order, the more can run at once.",
		Default: string(OrderKey),
		Choices: []Choice{
			{Value: string(OrderKey), Summary: "those with the same key, such as one account's"},
			{Value: string(OrderNone), Summary: "no order: any may overtake another"},
			{Value: string(OrderPartition), Summary: "all within each partition (a slice of the topic)"},
			{Value: string(OrderTotal), Summary: "all of them: one at a time, so it cannot scale out"},
		},
	},
	{
		Key:    KeyTopic,
		Usage:  "`topic` that the service sends to or reads (default: the name)",
		Prompt: "Topic",
		Help:   "The name of the log in Kafka that holds the events. It need not exist yet.",
		pinned: true,
		parse:  parseTopic,
	},
	{
		Key:    KeyOutputTopic,
		Usage:  "`topic` that a processor writes (default: NAME.out)",
		Prompt: "Topic for the results",
		Help:   "The handler's outputs go here. It must differ from the topic that is read.",
		roles:  []Role{RoleProcessor},
		pinned: true,
		parse:  parseTopic,
	},
	{
		Key:    KeyGroup,
		Usage:  "consumer `group` (default: the name)",
		Prompt: "Consumer group",
		Help:   "Kafka remembers under this name how far the service has read. Instances with the same group share the work.",
		roles:  consumingRoles,
		pinned: true,
		parse:  parseGroup,
	},
	{
		Key:     KeyCodec,
		Usage:   "form of an event's value",
		Prompt:  "How are events encoded?",
		Help:    "This chooses the starter code, which is yours to change. For Avro or Protobuf, choose bytes and decode them yourself.",
		Default: string(CodecJSON),
		Choices: []Choice{
			{Value: string(CodecJSON), Summary: "JSON, as a Go struct"},
			{Value: string(CodecBytes), Summary: "raw bytes"},
		},
	},
	{
		Key:     KeyOnFailure,
		Usage:   "what happens to an event that fails for good",
		Prompt:  "What happens to an event that can never succeed?",
		Help:    "This is for an event that cannot be decoded, makes the handler panic, or gets an error marked permanent. Other errors are retried.",
		Default: string(DeadLetter),
		roles:   consumingRoles,
		Choices: []Choice{
			{Value: string(DeadLetter), Summary: "set it aside in another topic, and go on"},
			{Value: string(Block), Summary: "keep trying it, and hold back what must follow it"},
			{Value: string(Skip), Summary: "log it and go on (at-most-once only)"},
		},
	},
	{
		Key:      KeyStart,
		Usage:    "`position` where a new group begins: earliest, latest or an RFC 3339 time",
		Prompt:   "Where does the first run begin?",
		Help:     "earliest handles all that the topic still holds, latest only what arrives from then on, and a time such as 2026-01-31T09:00:00Z what arrived since. Later runs resume where the last one stopped.",
		Default:  startEarliest,
		Examples: []string{startEarliest, startLatest},
		roles:    consumingRoles,
		parse:    parseStart,
	},
	{
		Key:     KeyDelay,
		Usage:   "`duration` that each event waits before it is handled, such as 30m",
		Prompt:  "How long does each event wait?",
		Help:    "For work such as cancelling an order that is unpaid after 30m. With 0s, events are handled as they arrive.",
		Default: noDelay,
		roles:   consumingRoles,
		parse:   parseDelay,
	},
	{
		Key:     KeyBalancer,
		Usage:   "how instances share the partitions",
		Prompt:  "How do instances share the partitions?",
		Help:    "Partitions are dealt out again when an instance joins or leaves. Keep the default unless you must match other members of the group.",
		Default: string(BalanceCooperative),
		roles:   consumingRoles,
		Choices: []Choice{
			{Value: string(BalanceCooperative), Summary: "move few, while the others keep running"},
			{Value: string(BalanceSticky), Summary: "move few, but pause all meanwhile"},
			{Value: string(BalanceRange), Summary: "deal out runs of neighbours; pauses all"},
			{Value: string(BalanceRoundRobin), Summary: "deal them out in turn; pauses all"},
			{Value: string(BalanceServer), Summary: "the broker decides (KIP-848; needs Kafka 4)"},
			{Value: string(BalanceManual), Summary: "you list each instance's; nothing takes over"},
		},
	},
	{
		Key:     KeyKeyHash,
		Usage:   "hash that maps a key to a partition",
		Default: "murmur2",
		Choices: []Choice{{Value: "murmur2", Summary: "as the Java client does"}},
		pinned:  true,
	},
	{
		Key:     KeyIDFrom,
		Usage:   "where an event's id is",
		Default: "header:id",
		Choices: []Choice{{Value: "header:id", Summary: `the record header named "id"`}},
		pinned:  true,
	},
}

// Questions returns every question, in the order of kgen.yaml.
func Questions() []Question { return slices.Clone(questions) }

// QuestionFor returns the question whose key is exactly key.
func QuestionFor(key string) (Question, bool) {
	for _, q := range questions {
		if q.Key == key {
			return q, true
		}
	}
	return Question{}, false
}

// Values returns the values of the choices.
func (q Question) Values() []string {
	values := make([]string, len(q.Choices))
	for i, c := range q.Choices {
		values[i] = c.Value
	}
	return values
}

func (q Question) appliesTo(role Role) bool {
	return len(q.roles) == 0 || slices.Contains(q.roles, role)
}

// otherNames are the usual other spellings of some choices.
var otherNames = map[string]string{"postgresql": string(Postgres), "sqlite3": string(SQLite)}

// canonical checks an answer and returns its one spelling.
func (q Question) canonical(value string) (string, error) {
	if q.parse != nil {
		return q.parse(value)
	}
	return choose(value, q.Values())
}

func choose(value string, values []string) (string, error) {
	if match, ok := spelling.Match(value, values); ok {
		return match, nil
	}
	for other, match := range otherNames {
		if _, ok := spelling.Match(value, []string{other}); ok && slices.Contains(values, match) {
			return match, nil
		}
	}
	return "", spelling.Unknown("value", value, values)
}
