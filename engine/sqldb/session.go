package sqldb

import (
	"database/sql"
	"database/sql/driver"
	"sync/atomic"
)

// A session is a connection while one call of Transact has it.
type session struct {
	*sql.Conn
	done    func()
	changed atomic.Bool // it may hold a variable, a setting or a temporary table
}

// release gives the connection back, or closes it if the next record could find
// something of this one's there. It can be called again.
func (s *session) release() {
	if s.changed.Load() {
		_ = unlessClosed(func() error { return s.Raw(func(any) error { return driver.ErrBadConn }) })
	}
	_ = s.Close()
	s.done()
}
