package fleet

import (
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/specs"
)

// pairRules each compare one writer of a topic with one reader.
var pairRules = []func(writer, reader) verdict{checkLoss, checkOrder, checkIDs, checkEnvelope, checkCodec, checkKeys, checkSubjects, checkEvents, checkSchemas}

func (f *findings) checkTopic(t Topic) {
	f.checkPlacement(t)
	f.checkPartitions(t)
	f.checkRetention(t)
	for _, r := range t.readers {
		for _, w := range t.writers {
			for _, rule := range pairRules {
				f.between(t.Name, rule(w.traits, r.traits), w.dirs, r.dirs)
			}
		}
		f.between(t.Name, checkUnsent(t.writers, r.traits), t.Writers, r.dirs)
		if r.traits.semantics == specs.ExactlyOnce && len(t.relays) > 0 {
			f.between(t.Name, mismatch(Loss, "The reader is exactly-once, and the writer's events come from %s, whose at-most-once writer may lose some.", t.lostIn).
				withCure("Give the writers of %s --semantics at-least-once.", t.lostIn), t.relays, r.dirs)
		}
	}
}

func checkLoss(w writer, r reader) verdict {
	if !w.loses || r.semantics != specs.ExactlyOnce {
		return verdict{}
	}
	return mismatch(Loss, "The reader is exactly-once, and the writer is at-most-once, so an event may be lost before it reaches the topic.").
		withCure("Give the writer --semantics at-least-once.")
}

func checkOrder(w writer, r reader) verdict {
	if !specs.IgnoresKeys(w.partitioner) || w.single || r.ordering == specs.OrderTotal {
		return verdict{}
	}
	switch {
	case r.versioned:
		return mismatch(Ordering, "The reader dedupes by version, which needs each key in one partition, and the writer's %s partitioner spreads a key over all of them.", w.partitioner).
			withCure("Give the writer --partitioner key.")
	case r.ordering != specs.OrderNone:
		return mismatch(Ordering, "The reader promises %s ordering, and the writer's %s partitioner spreads a key over all partitions, between which there is no order.", r.ordering, w.partitioner).
			withCure("Give the writer --partitioner key, or the reader the ordering none.")
	}
	return verdict{}
}

// placement says how a writer chooses a key's partition.
func (w writer) placement() string {
	keys := ""
	if w.keys != "" {
		keys = " of " + w.keys.Title() + " keys"
	}
	switch {
	case specs.IgnoresKeys(w.partitioner):
		return "a partitioner that ignores keys"
	case w.partitioner == specs.PartitionCustom:
		return "a custom function" + keys
	}
	return "the " + w.keyHash + " hash" + keys
}

func (f *findings) checkPlacement(t Topic) {
	if !slices.ContainsFunc(t.writers, func(w party[writer]) bool { return !w.traits.single }) {
		return
	}
	users := map[string][]string{}
	for _, w := range t.writers {
		users[w.traits.placement()] = append(users[w.traits.placement()], w.dirs...)
	}
	switch {
	case len(users) > 1:
		f.among(t.Name, mismatch(Partitioning, "Its writers place keys differently, so one key's events land in several partitions and lose their order: %s.", whoHas(users)).
			withCure("Give them all the same --partitioner, --key-hash and --key-schema. That moves keys, so let the readers catch up first."), t.Writers)
	case len(t.Writers) > 1 && t.writers[0].traits.partitioner == specs.PartitionCustom:
		f.among(t.Name, warning(Partitioning, "Each of its writers has a partitioner of its own, and kgen cannot tell whether they agree.").
			withCure("Have them all call one function."), t.Writers)
	}
}

func (f *findings) checkPartitions(t Topic) {
	total, several := t.ownersWith(func(s shape) bool { return s.total }), t.ownersWith(func(s shape) bool { return !s.single })
	if len(total) > 0 && len(several) > 0 {
		f.among(t.Name, mismatch(Partitions, "Total ordering in %s needs one partition, and topics apply in %s would create the topic with several.", prose.Few(total), prose.Few(several)).
			withCure("Give %s total ordering for this topic or --set topic.partitions=1, or give up total ordering.", prose.Few(several)), total, several)
	}
}

func (t Topic) ownersWith(test func(shape) bool) (dirs []string) {
	for _, o := range t.owners {
		if test(o.traits) {
			dirs = append(dirs, o.dirs...)
		}
	}
	return distinct(dirs)
}

func (f *findings) checkRetention(t Topic) {
	policies, times := map[string][]string{}, map[string][]string{}
	for _, o := range t.owners {
		kept := o.traits.retention
		if policy := string(kept.Policy()); policy != "" {
			policies[policy] = append(policies[policy], o.dirs...)
		}
		if time := specs.FormatRetention(kept.Time); kept.Time != 0 {
			times[time] = append(times[time], o.dirs...)
		}
		for _, r := range t.readers {
			if v := checkKept(kept, r.traits, prose.Few(o.dirs), prose.Few(r.dirs)); v.kind != "" {
				f.among(t.Name, v, o.dirs, r.dirs)
			}
		}
		for _, w := range t.writers {
			if kept.Compacts() && specs.IgnoresKeys(w.traits.partitioner) && !w.traits.single {
				f.among(t.Name, mismatch(Retention, "It is compacted in %s, and the %s partitioner in %s spreads a key over all partitions, so its old values stay.", prose.Few(o.dirs), w.traits.partitioner, prose.Few(w.dirs)).
					withCure("Give the writer --partitioner key."), o.dirs, w.dirs)
			}
		}
	}
	for answer, users := range map[string]map[string][]string{specs.KeyCleanup: policies, specs.KeyTopicRetention: times} {
		if len(users) > 1 {
			f.among(t.Name, mismatch(Retention, "The projects state different values for its %s, and the first to run topics apply decides: %s.", answer, whoHas(users)).
				withCure("State the same in each, or state it only in the project that owns the topic."), slices.Collect(maps.Values(users))...)
		}
	}
}

// checkKept applies to a reader the limits that kgen would put on its own retention.
func checkKept(kept topics.Retention, r reader, owners, readers string) verdict {
	needsAll := r.semantics == specs.ExactlyOnce || r.semantics == specs.AtLeastOnce && (r.ordering == specs.OrderTotal || r.delay > 0)
	switch age := kept.MaxAge(); {
	case kept.Compacts() && needsAll:
		return mismatch(Retention, "It is compacted in %s, which may remove a record unread, and the guarantee of %s needs every record.", owners, readers).
			withCure("Give the topic the cleanup delete, or read it at-least-once, without total ordering or a delay.")
	case age != 0 && age != topics.Forever && age <= r.delay:
		return mismatch(Retention, "It keeps a record for %s in %s, and the delay in %s is %s, so a record can be deleted before it is due.", specs.FormatRetention(age), owners, readers, specs.FormatDuration(int64(r.delay))).
			withCure("Raise the retention well above the delay.")
	}
	return verdict{}
}

// whoHas lists values, each with the projects that have it.
func whoHas(users map[string][]string) string {
	var parts []string
	for _, value := range slices.Sorted(maps.Keys(users)) {
		parts = append(parts, value+" in "+prose.Few(distinct(users[value])))
	}
	return strings.Join(parts, "; ")
}
