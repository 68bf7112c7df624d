package profiles

// The keys of the answers. Each is a flag and a key of kgen.yaml.
const (
	KeyModule      = "module"
	KeyName        = "name"
	KeyProfile     = "profile"
	KeyRole        = "role"
	KeySemantics   = "semantics"
	KeyDedupe      = "dedupe"
	KeyDedupeBy    = "dedupe-by"
	KeyOutbox      = "outbox"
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
		Help:   "A service can die between doing the work for an event and noting that it is done. Choose at-least-once if doing the work twice is harmless, or need only be rare (such as an email), exactly-once for money or counts kept in a database or in Kafka, and at-most-once if a repeat is worse than a loss.",
		Choices: []Choice{
			{Value: string(AtLeastOnce), Summary: "a crash loses nothing, but may repeat some events"},
			{Value: string(ExactlyOnce), Summary: "a crash neither loses nor repeats an event's effect"},
			{Value: string(AtMostOnce), Summary: "a crash repeats nothing, but may lose some events"},
		},
		reword: rewordSemantics,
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
			{Value: string(MySQL), Summary: "the same in MySQL or MariaDB"},
			{Value: string(SQLite), Summary: "the same in a local file; no server, but one instance only"},
			{Value: string(Redis), Summary: "queued commands run together, but with no rollback"},
		},
		reword: rewordDedupe,
	},
	{
		Key:     KeyDedupeBy,
		Usage:   "what tells a repeated event from a new one",
		Prompt:  "What tells a repeat from a new event?",
		Help:    "Ids need nothing of the senders but a unique one for each event. With versions, the senders number each key's events 1, 2, 3, and the service applies them in that order however they arrive.",
		Default: string(ByID),
		roles:   consumingRoles,
		Choices: []Choice{
			{Value: string(ByID), Summary: "its id: one that was seen before is skipped"},
			{Value: string(ByVersion), Summary: "its number within its key: early ones wait their turn"},
		},
	},
	{
		Key:     KeyOutbox,
		Usage:   "database in whose transactions events can be enqueued",
		Prompt:  "Send events as part of a database transaction?",
		Help:    "A crash between saving an order and sending its event leaves one without the other. With an outbox the event is a row in the same transaction, and the service sends it once that has committed.",
		Default: string(NoStore),
		Choices: []Choice{
			{Value: string(NoStore), Summary: "events go straight to Kafka"},
			{Value: string(Postgres), Summary: "through an outbox table in Postgres"},
			{Value: string(MySQL), Summary: "through an outbox table in MySQL or MariaDB"},
			{Value: string(SQLite), Summary: "through an outbox table in a local file; one instance only"},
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
		Key:      KeyIDFrom,
		Usage:    "`source` of an event's id: header:NAME, field:PATH, key or offset",
		Prompt:   "Where is an event's id?",
		Help:     "header:NAME is a record header, such as header:ce_id for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.id. For events that carry no id, key takes the record's key, and offset its place in the topic, which cannot catch a resend.",
		Default:  defaultIDFrom,
		Examples: []string{defaultIDFrom, "header:ce_id", "field:id", idKey, idOffset},
		pinned:   true,
		parse:    parseIDFrom,
		reword:   rewordIDFrom,
	},
}

func rewordSemantics(q *Question, s *Spec) {
	if !s.Consumes() {
		q.summarize(string(AtLeastOnce), "after a crash you resend: no loss, but maybe repeats")
		q.summarize(string(AtMostOnce), "after a crash you don't resend: no repeats, maybe losses")
	}
}

func rewordDedupe(q *Question, s *Spec) {
	if s.Semantics == ExactlyOnce {
		q.summarize(string(NoStore), "its only work is the results that it sends to Kafka")
		return
	}
	q.Prompt = "Skip repeats, so that (say) an email is sent once?"
	q.Help = "A database can remember which events are done, so that a repeat is skipped. Only a crash or a stall between the work and the note that it is done can still repeat it. Choose none if doing the work twice is harmless."
	q.summarize(string(NoStore), "no: doing the work twice is harmless")
	q.summarize(string(Postgres), "yes: remember finished events in Postgres")
	q.summarize(string(MySQL), "yes: in MySQL or MariaDB")
	q.summarize(string(SQLite), "yes: in a local file; no server, but one instance only")
	q.summarize(string(Redis), "yes: in Redis")
}

func rewordIDFrom(q *Question, s *Spec) {
	if !s.Consumes() {
		q.Prompt = "Where does an event's id go?"
		q.Help = "Readers recognise a repeat by its id. header:NAME is a record header, such as header:ce_id for CloudEvents, and field:PATH a field of the JSON value, such as field:meta.id."
	}
}
