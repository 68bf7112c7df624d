package sqldb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrEndsTransaction is the error of a handler's statement that was not run.
var ErrEndsTransaction = errors.New("it would end the transaction, and so separate the event's id from its effect: " +
	"return nil to commit or an error to roll back, and change tables in a migration")

// firstWords matches a statement's first two words, after any comments. MySQL
// runs what is in a comment that begins with /*! or /*M!.
var firstWords = regexp.MustCompile(`(?s)^(?:[\s(]|--[^\n]*\n|#[^\n]*\n|/\*[^!M].*?\*/)*([a-zA-Z]+)\s*([a-zA-Z]*)`)

var (
	toSavepoint  = regexp.MustCompile(`(?i)\bto\b`)
	finalCommit  = regexp.MustCompile(`(?i);\s*commit[;\s]*$`)
	setsVariable = regexp.MustCompile(`(?i):=|\binto\s+@`)
)

type statementKind int

const (
	plain          statementKind = iota // one statement that reads or writes rows
	savepoint                           // it makes, releases or rolls back to one
	changesSession                      // it may leave something in the session
)

// inspect returns the kind of a statement, or an error if it would end the transaction.
// When in doubt it says changesSession, which only costs a new connection or a round trip.
func (d *Dialect) inspect(query string) (statementKind, error) {
	var verb, next string
	if words := firstWords.FindStringSubmatch(query); words != nil {
		verb, next = strings.ToUpper(words[1]), strings.ToUpper(words[2])
	}
	several := strings.Contains(strings.TrimRight(query, "; \t\r\n"), ";")
	switch {
	case verb == "COMMIT", verb == "END", verb == "ABORT", verb == "ROLLBACK" && !toSavepoint.MatchString(query),
		verb == "PREPARE" && next == "TRANSACTION", several && finalCommit.MatchString(query),
		slices.Contains(d.Committing, verb) && next != "TEMPORARY" && next != "NOT": // as in BEGIN NOT ATOMIC
		return plain, fmt.Errorf("%.60q was not run: %w", query, ErrEndsTransaction)
	case several, strings.Contains(query, "@") && setsVariable.MatchString(query), strings.Contains(query, "GET_LOCK"), strings.Contains(query, "get_lock"):
		return changesSession, nil
	case slices.Contains([]string{"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH"}, verb):
		return plain, nil
	case slices.Contains([]string{"SAVEPOINT", "RELEASE", "ROLLBACK"}, verb):
		return savepoint, nil
	}
	return changesSession, nil
}
