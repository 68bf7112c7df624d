package audit

import (
	"fmt"

	"github.com/kgen/kgen/engine/topics"
)

// Retained needs a topic to have the retention and the cleanup policy that its service
// states. Keeping more than that is a Warning.
type Retained struct {
	Topic string
	topics.Retention
	// Lossless makes it Unsafe to keep less.
	Lossless bool
}

const (
	// irreversible follows a command that makes Kafka remove records.
	irreversible = "  # Kafka then removes records for good, also those that a reader has yet to read"

	removedUnread = "A record is removed, read or not, once a later one has its key."
)

func (n Retained) gather(g *gathering) { g.topic(n.Topic) }

func (n Retained) judge(f Facts) []Finding {
	if n.Time == 0 || n.Cleanup == topics.CleanupCompact {
		return []Finding{n.policy(f)}
	}
	return []Finding{n.policy(f), n.time(f)}
}

func (n Retained) shortfall() Status {
	if n.Lossless {
		return Unsafe
	}
	return Warning
}

func (n Retained) policy(f Facts) Finding {
	const key = "cleanup.policy"
	c, configs, want := check{"cleanup-policy", n.Topic}, f.Topics[n.Topic].Configs, n.Policy()
	have, err := configs.text(key)
	if err != nil {
		return c.unknown(key, err)
	}
	compacts, _ := configs.hasCleanupPolicy("compact")
	deletes, _ := configs.hasCleanupPolicy("delete")
	wantsDelete := want != topics.CleanupCompact

	fix := f.set(n.Topic, key, want)
	if want == topics.CleanupBoth {
		fix = f.set(n.Topic, key, "'["+want+"]'") // the script splits at a comma outside brackets
	}
	if n.Compacts() && !compacts || wantsDelete && !deletes {
		fix += irreversible
	}
	found := fmt.Sprintf("%s is %s, not %s", key, have, want)
	switch {
	case compacts && !n.Compacts():
		return c.found(n.shortfall(), "%s", found).withRisk(removedUnread, fix)
	case deletes && !wantsDelete:
		return c.found(n.shortfall(), "%s", found).withRisk("A key's latest record is deleted once it is old.", fix)
	case compacts != n.Compacts() || deletes != wantsDelete:
		return c.found(Warning, "%s", found).withRisk("It keeps records that it is meant to remove.", fix)
	}
	return c.ok("%s is %s", key, have)
}

func (n Retained) time(f Facts) Finding {
	const key, risk = "retention.ms", "Records are deleted sooner than their readers count on."
	c, configs := check{"retention", n.Topic}, f.Topics[n.Topic].Configs
	kept, err := configs.retentionTime()
	if err != nil {
		return c.unknown(key, err)
	}
	found, fix := fmt.Sprintf("%s keeps records for %s, not for %s", key, formatDuration(kept), formatDuration(n.Time)), f.set(n.Topic, key, n.Milliseconds())
	switch size, err := configs.number("retention.bytes"); {
	case kept < n.Time:
		return c.found(n.shortfall(), "%s", found).withRisk(risk, fix)
	case err != nil:
		return c.unknown("retention.bytes", err)
	case size >= 0:
		return c.found(Warning, "it keeps only %d bytes a partition, whatever their age", size).withRisk(risk, f.set(n.Topic, "retention.bytes", -1))
	case kept > n.Time:
		return c.found(Warning, "%s", found).withRisk("It keeps records that it is meant to delete.", fix+irreversible)
	}
	return c.ok("%s keeps records for %s", key, formatDuration(kept))
}
