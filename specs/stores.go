package specs

import "github.com/kgen/kgen/questions"

// Store is a database that remembers which events were handled.
type Store string

// The values of --dedupe and, but for Redis, of --outbox.
const (
	NoStore  Store = "none"
	Postgres Store = "postgres"
	MySQL    Store = "mysql"
	SQLite   Store = "sqlite"
	Redis    Store = "redis"
)

// IsSQL reports whether s is a SQL database.
func (s Store) IsSQL() bool { return s == Postgres || s == MySQL || s == SQLite }

// KeyDedupe is the key of --dedupe.
const KeyDedupe = "dedupe"

var dedupeQuestion = question{
	Question: questions.Question{
		Key:     KeyDedupe,
		Usage:   "database that remembers handled events (exactly-once has no default)",
		Prompt:  "Which database holds the handler's work?",
		Help:    "The event's id is saved in the same transaction as your handler's writes, so a repeat is recognised and skipped. Only writes to this database happen exactly once: an email or an HTTP call can still be repeated.",
		Default: string(NoStore),
		Choices: []questions.Choice{
			{Value: string(NoStore), Summary: "no database remembers which events were handled"},
			{Value: string(Postgres), Summary: "a crash rolls back unfinished work; any number of instances"},
			{Value: string(MySQL), Summary: "the same in MySQL or MariaDB"},
			{Value: string(SQLite), Summary: "the same in a local file; no server, but one instance only"},
			{Value: string(Redis), Summary: "queued commands run together, but with no rollback"},
		},
	},
	store:  func(s *Spec, value string) { s.Dedupe = Store(value) },
	reword: rewordDedupe,
}

func rewordDedupe(q *questions.Question, s *Spec) {
	if s.Semantics == ExactlyOnce {
		summarize(q, string(NoStore), "its only work is the results that it sends to Kafka")
		return
	}
	q.Prompt = "Skip repeats, so that (say) an email is sent once?"
	q.Help = "A database can remember which events are done, so that a repeat is skipped. Only a crash or a stall between the work and the note that it is done can still repeat it. Choose none if doing the work twice is harmless."
	summarize(q, string(NoStore), "no: doing the work twice is harmless")
	summarize(q, string(Postgres), "yes: remember finished events in Postgres")
	summarize(q, string(MySQL), "yes: in MySQL or MariaDB")
	summarize(q, string(SQLite), "yes: in a local file; no server, but one instance only")
	summarize(q, string(Redis), "yes: in Redis")
}

// DedupeBy is what tells a repeated event from a new one.
type DedupeBy string

// The values of --dedupe-by.
const (
	ByID      DedupeBy = "id"
	ByVersion DedupeBy = "version"
)

// KeyDedupeBy is the key of --dedupe-by.
const KeyDedupeBy = "dedupe-by"

var dedupeByQuestion = question{
	Question: questions.Question{
		Key:     KeyDedupeBy,
		Usage:   "what tells a repeated event from a new one",
		Prompt:  "What tells a repeat from a new event?",
		Help:    "Ids need nothing of the senders but a unique one for each event. With versions, the senders number each key's events 1, 2, 3, and the service applies them in that order however they arrive.",
		Default: string(ByID),
		Choices: []questions.Choice{
			{Value: string(ByID), Summary: "its id: one that was seen before is skipped"},
			{Value: string(ByVersion), Summary: "its number within its key: early ones wait their turn"},
		},
		Needs: Condition{KeyRole: consumingRoles},
	},
	store: func(s *Spec, value string) { s.DedupeBy = DedupeBy(value) },
}

// HasStore reports whether the service remembers handled events in a database.
func (s Spec) HasStore() bool { return s.Dedupe != NoStore }

// Atomic reports whether the handler's effect commits together with its guard,
// an id or a version, in the dedupe store.
func (s Spec) Atomic() bool { return s.HasStore() && s.Semantics == ExactlyOnce }

// Leased reports whether the handler runs under a lease on the event's id.
func (s Spec) Leased() bool { return s.HasStore() && s.Semantics != ExactlyOnce }

// Versioned reports whether the guard is a version for each key.
func (s Spec) Versioned() bool { return s.HasStore() && s.DedupeBy == ByVersion }

// KeepsIDs reports whether the store holds ids, which expire, and not versions.
func (s Spec) KeepsIDs() bool { return s.HasStore() && !s.Versioned() }

// HasRedis reports whether the dedupe store is Redis.
func (s Spec) HasRedis() bool { return s.Dedupe == Redis }

// UsesRedis reports whether the service needs Redis, for dedupe or its spool.
func (s Spec) UsesRedis() bool { return s.HasRedis() || s.Spool == RedisSpool }

// SQL returns the service's one SQL database, for dedupe or the outbox or both.
func (s Spec) SQL() Store {
	if s.HasStore() && !s.HasRedis() {
		return s.Dedupe
	}
	return s.Outbox
}

// HasSQL reports whether the service uses a SQL database.
func (s Spec) HasSQL() bool { return s.SQL() != NoStore }

func checkStore(s *Spec) *Refusal {
	noStore := questions.Answers{KeyDedupe: string(NoStore)}
	switch {
	case !s.HasStore():
		return nil
	case !s.Consumes():
		return Refuse(noStore, "a producer handles no events, so it has none to dedupe")
	case s.Semantics == AtMostOnce:
		return Refuse(noStore, "at-most-once never repeats a record, so a dedupe store would have nothing to do")
	}
	return nil
}

func checkDedupeBy(s *Spec) *Refusal {
	if s.DedupeBy != ByVersion || s.Atomic() {
		return nil
	}
	instead := questions.Answers{KeyDedupeBy: string(ByID)}
	switch {
	case s.Given[KeyProfile] != "": // it fixes the semantics and the store
	case s.HasStore():
		instead = questions.Answers{KeySemantics: string(ExactlyOnce)}
	case s.Semantics == ExactlyOnce:
		instead = questions.Answers{KeyDedupe: string(sqlStoreFor(s.Given))}
	}
	return Refuse(instead,
		"a key's version must commit together with the effect, so %s needs exactly-once and a store", questions.FlagWith(KeyDedupeBy, string(ByVersion)))
}

// StoreFor returns the value of --dedupe that gives the answers exactly-once.
func StoreFor(given questions.Answers) Store {
	if Role(given[KeyRole]) == RoleProcessor && !wantsStore(given) {
		return NoStore
	}
	return sqlStoreFor(given)
}

// sqlStoreFor returns the SQL database that asks least change of the answers.
func sqlStoreFor(given questions.Answers) Store {
	if outbox := Store(given[KeyOutbox]); outbox.IsSQL() {
		return outbox
	}
	return Postgres
}

// wantsStore reports whether an answer other than --dedupe needs a database.
func wantsStore(given questions.Answers) bool {
	return Store(given[KeyOutbox]).IsSQL() || DedupeBy(given[KeyDedupeBy]) == ByVersion
}
