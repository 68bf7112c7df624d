package specs

import "github.com/kgen/kgen/questions"

// SQLAPI is the Go API through which the team's code uses its SQL database.
type SQLAPI string

// The values of --sql-api.
const (
	DatabaseSQL SQLAPI = "database-sql"
	Pgx         SQLAPI = "pgx"
)

// KeySQLAPI is the key of --sql-api.
const KeySQLAPI = "sql-api"

var sqlAPIQuestion = question{
	Question: questions.Question{
		Key:     KeySQLAPI,
		Usage:   "Go API of the transactions that your code gets from Postgres",
		Prompt:  "Which Go API does your SQL use?",
		Help:    "With pgx the handler gets a pgx.Tx, so that CopyFrom, pgx's batches and the code that sqlc generates for pgx work on it. The guarantee is the same.",
		Default: string(DatabaseSQL),
		Choices: []questions.Choice{
			{Value: string(DatabaseSQL), Summary: "the methods of the standard library's database/sql"},
			{Value: string(Pgx), Summary: "pgx's own, which only Postgres has"},
		},
		Needs: Condition{KeyDedupe: {string(Postgres)}},
		Also:  func(all questions.Answers) bool { return Store(all[KeyOutbox]) == Postgres },
	},
	store: func(s *Spec, value string) { s.SQLAPI = SQLAPI(value) },
}

// UsesPgx reports whether the team's code gets pgx's types.
func (s Spec) UsesPgx() bool { return s.SQLAPI == Pgx && s.SQL() == Postgres }

func checkSQLAPI(s *Spec) *Refusal {
	if s.SQL() == Postgres || s.SQLAPI != Pgx && s.Given[KeySQLAPI] == "" {
		return nil
	}
	return Refuse(questions.Answers{KeySQLAPI: ""}, "%s has an effect only with Postgres, and the service has neither %s nor %s", questions.Flag(KeySQLAPI),
		questions.FlagWith(KeyDedupe, string(Postgres)), questions.FlagWith(KeyOutbox, string(Postgres)))
}
