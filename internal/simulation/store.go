package simulation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/sqldb"
)

// busyTimeout is how long a statement waits for another's transaction, as with the
// engine's own connections to SQLite.
const busyTimeout = 5 * time.Second

var errStoreAway = errors.New("the store does not answer")

// A store is the database that all processes share. Its transactions run one at a time.
type store struct {
	schema *schema
	turn   chan struct{} // holds a token during a transaction, or a statement outside one

	mu     sync.Mutex
	db     *memoryDB
	holder *storeConn // whose transaction is open
	// restores counts them. Each ends the connections that were open.
	restores int
}

func openStore(schema *schema) (*store, error) {
	db, err := openSQLite()
	if err != nil {
		return nil, err
	}
	return &store{schema: schema, turn: make(chan struct{}, 1), db: db}, db.conn.Deserialize(schema.image)
}

func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restores++
	s.abort(s.holder)
	s.db.close()
}

func (s *store) awaitTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(busyTimeout):
		return errStoreAway
	}
}

// abort rolls back a connection's transaction, if it has one. The caller holds mu.
func (s *store) abort(c *storeConn) {
	if c != nil && s.holder == c {
		_, _ = s.db.exec("ROLLBACK", nil) // SQLite may have done so already
		s.holder = nil
		<-s.turn
	}
}

// alone calls use between two transactions.
func (s *store) alone(use func()) {
	s.turn <- struct{}{}
	s.mu.Lock()
	defer s.mu.Unlock()
	use()
	<-s.turn
}

// backUp returns an image of the store, and how many effects it holds.
func (s *store) backUp() (image []byte, effects int) {
	s.alone(func() {
		var err error
		image, err = s.db.conn.Serialize()
		must(err)
		effects = len(s.readEffects())
	})
	return image, effects
}

// restore returns the names of the effects that it has erased.
func (s *store) restore(image []byte) (erased []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abort(s.holder)
	s.restores++
	before := s.readEffects()
	must(s.db.conn.Deserialize(image))
	return slices.Clone(before[len(s.readEffects()):])
}

func addEffect(ctx context.Context, tx sqldb.Execer, name string) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO effects (name) VALUES (?)`, name)
	return err
}

// effects returns the names of the events that have taken effect, in that order.
func (s *store) effects() (names []string) {
	s.alone(func() { names = s.readEffects() })
	return names
}

func (s *store) readEffects() (names []string) {
	found, err := s.db.query(`SELECT name FROM effects ORDER BY seq`, nil)
	must(err)
	for _, row := range found.values {
		names = append(names, row[0].(string))
	}
	return names
}
