package probe

// Report notes what became of a send.
func (p *Probe) Report(id, outcome string, partition int32, offset int64, err error) {
	p.notes.write(Note{Step: Sent, ID: id, Outcome: outcome, Partition: partition, Offset: offset, Error: errorText(err)})
}

// Entry is the statement that adds an event's id to one of the probe's tables.
// Placeholders differ between databases, and an id is a letter, digits and a dot.
func Entry(table, id string) string { return "INSERT INTO " + table + " (id) VALUES ('" + id + "')" }

// Transaction is an open transaction of the service's database, through whichever API.
type Transaction struct {
	Exec             func(statement string) error
	Enqueue          func(Event) error
	Commit, Rollback func() error
}

// Enqueue puts a command's events in the outbox, in one transaction.
func (p *Probe) Enqueue(c Command, begin func() (Transaction, error)) {
	outcome, err := transact(c, begin)
	for _, e := range c.Events {
		p.Report(e.Payload.ID, outcome, -1, -1, err)
	}
}

func transact(c Command, begin func() (Transaction, error)) (outcome string, err error) {
	tx, err := begin()
	if err != nil {
		return RolledBack, err
	}
	defer func() { _ = tx.Rollback() }()
	for _, e := range c.Events {
		if err := tx.Enqueue(e); err != nil {
			return RolledBack, err
		}
		// The key is locked by now, so its rows are numbered in the order of their commits.
		if err := tx.Exec(Entry(WritesTable, e.Payload.ID)); err != nil {
			return RolledBack, err
		}
	}
	if c.RollBack {
		return RolledBack, nil
	}
	if err := tx.Commit(); err != nil {
		return InDoubt, err
	}
	return Enqueued, nil
}
