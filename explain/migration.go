package explain

import (
	"cmp"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Migrations explains, in a sentence each, the state that a running service
// leaves behind when its resolved answers and its settings change to
// those of s.
func Migrations(s specs.Spec, before questions.Answers, settings map[string]string) []string {
	var n notes
	// changed reports whether an answer that had a value now has another.
	changed := func(key string) (old, now string, ok bool) {
		old, now = before[key], orNone(s.Resolved[key])
		return old, now, old != "" && old != "none" && old != now
	}
	was := specs.Restore(before)

	n.removedInputs(was, s)
	n.removedOutputs(was, s)
	if old, _, ok := changed(specs.KeyGroup); ok && !s.Consumes() {
		n.add("The service stops reading. What the group %s has not handled, and its dead letters, stay unhandled: drain them first.", old)
	} else if ok && was.HasStore() && s.HasStore() {
		n.add("The group changes from %s to %s. The store keeps its %s by group, so every event that is read again takes effect again. The service refuses to start until you run `%s rewind --afresh --to WHERE`. The old group's dead letters stay behind.", old, s.Group, remembered(was), s.Name)
	} else if ok {
		n.add("The group changes from %s to %s. Its position and its dead letters are forgotten, so the service begins at --start (%s), and repeats or misses records, unless you first set its position with rewind.", old, s.Group, s.Start)
	}
	if was.HasStore() && was.Dedupe != s.Dedupe {
		n.add("The store changes from %s to %s. Finished %s will be forgotten, so a repeated event is handled again, and the handler's own data is not moved. Stop the old service cleanly with no lag first.", was.Dedupe, s.Dedupe, remembered(was))
	} else if was.HasStore() && (was.Leased() != s.Leased() || was.Versioned() != s.Versioned()) {
		n.add("The way that repeats are detected changes from %s to %s, and the store keeps separate data for each. Finished %s will be forgotten, so a repeated event is handled again. Stop the old service cleanly with no lag first.", before[specs.KeyProfile], s.Profile, remembered(was))
	}
	if !was.HasStore() && s.Versioned() {
		n.add("Each key's versions are now counted from 1. A key whose next event has a higher one is parked for good, unless you seed it with SeedVersion.")
	}
	if old, err := specs.ParseDuration(settings[specs.KeyRetention]); err == nil && s.KeepsIDs() && int64(s.Settings.Dedupe.Retention) < old {
		n.add("%s falls from %s to %s. Older finished ids will be forgotten for good, so a late repeat is handled again.", specs.KeyRetention, settings[specs.KeyRetention], specs.FormatDuration(int64(s.Settings.Dedupe.Retention)))
	}
	if was.DeadLetters() && s.Consumes() && !s.DeadLetters() {
		n.add("The service loses its dead-letter topic, and the commands that list and replay it: replay what is there first.")
	}
	if old, now := was.DeadLetterPattern, s.DeadLetterPattern; was.DeadLetters() && s.DeadLetters() && old != now {
		n.add("Dead letters go to %s instead of %s. No command reads the old topic any more: replay what is there first, and run topics apply before you deploy.", now, old)
	}
	n.changedPartitions(was, s, settings, true)
	n.spreadKeys(was, s)
	n.changedRetries(was, s)
	n.changedRetention(was, s, true)
	n.changedFormats(was, s)
	n.changedIDs(was, s)
	n.changedRoutes(was, s)
	for _, key := range []string{specs.KeyPartitioner, specs.KeyKeyHash} {
		if old, now, ok := changed(key); ok && s.Resolved[key] != "" && !specs.IgnoresKeys(old) {
			n.add("The %s changes from %s to %s. A key's new events go to another partition than its old ones, and can overtake them: let readers catch up first, and change the topic's other producers too.", key, old, now)
		}
	}
	if old, now, ok := changed(specs.KeyOutbox); ok {
		n.add("The outbox changes from %s to %s. Events that wait in the old one are never sent: let the relay empty it first.", old, now)
	}
	if old, now, ok := changed(specs.KeySpool); ok {
		n.add("The spool changes from %s to %s. Events that wait in the old one are never sent: run the old service until spool list is empty.", old, now)
	}
	if was.EnvPrefix != s.EnvPrefix {
		n.add("The variables change from %s to %s, and so on. One that keeps its old name is ignored, and its default applies.", was.Var("KAFKA_GROUP"), s.Var("KAFKA_GROUP"))
	}
	return n
}

func orNone(answer string) string { return cmp.Or(answer, "none") }

// remembered names what the store of s keeps in order to detect repeats.
func remembered(s specs.Spec) string {
	if s.Versioned() {
		return "versions, and parked events,"
	}
	return "ids"
}
