// Package dedupe holds the rules by which a store tells a repeat from a new
// event, whichever store that is.
package dedupe

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	"github.com/kgen/kgen/templates/engine/consumer"
)

// Hash stands for an id or a key in a store, so that those of any length and
// any bytes compare exactly, whatever the store's collation.
type Hash [sha256.Size]byte

// HashOf returns the hash of an id or key within a group.
func HashOf(group string, name []byte) Hash {
	return sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(group), group, name))
}

var errNoID = errors.New("the record has no id where id-from in kgen.yaml says, so a repeat of it could not be recognised")

// ID returns the hash of a record's id, or a permanent error if it has none.
func ID(group string, a *consumer.Attempt) (Hash, error) {
	if a.ID == "" {
		return Hash{}, consumer.Permanent(errNoID)
	}
	return HashOf(group, []byte(a.ID)), nil
}

// Duplicate is the outcome of a record whose event had been handled before.
const Duplicate consumer.Outcome = "duplicate"

// Skip notes that a record is a duplicate.
func Skip(log *slog.Logger, a *consumer.Attempt, attrs ...any) {
	a.Outcome = Duplicate
	log.Debug("duplicate skipped", append([]any{consumer.Describe(a.Record)}, attrs...)...)
}
