package history

import "strconv"

// A Lane names the records that must run one after another.
type Lane func(Record) string

// ByKey is the Lane of key order.
func ByKey(r Record) string { return ByPartition(r) + ":" + r.Key }

// ByPartition is the Lane of partition order, and of total order.
func ByPartition(r Record) string { return strconv.Itoa(int(r.Partition)) }

// InOrder promises that no record began before the one ahead of it had been done.
func InOrder(lane Lane) Promise {
	return func(h History) []Violation {
		var found violations
		work, previous := h.work(), map[string]Record{}
		for _, r := range h.pieces() {
			w := work[h.piece(r)]
			if p, follows := previous[lane(r)]; follows && w.runs > 0 && w.began.Before(work[h.piece(p)].done) {
				found.add(OutOfOrder, r.ID, "%s began before %s was done, under key %s", r, p, r.Key)
			}
			if !w.done.IsZero() {
				previous[lane(r)] = r
			}
		}
		return found
	}
}

// neighbours calls visit for each run that follows another of its lane in its process.
func (h History) neighbours(lane Lane, visit func(before, after Run)) {
	type place struct{ process, lane string }
	records, previous := h.records(), map[place]Run{}
	for _, run := range h.Runs {
		r, known := records[run.position()]
		if !known {
			continue
		}
		at := place{run.Process, lane(r)}
		if before, follows := previous[at]; follows {
			visit(before, run)
		}
		previous[at] = run
	}
}

// InOrderInEachProcess is InOrder for a service that commits first, where a
// successor goes on while the partition's last owner may still be working.
func InOrderInEachProcess(lane Lane) Promise {
	return func(h History) []Violation {
		var found violations
		h.neighbours(lane, func(before, after Run) {
			if after.Offset < before.Offset {
				found.add(OutOfOrder, before.ID, "%s began before %s in %s, and is after it in the topic", before.ID, after.ID, after.Process)
			}
		})
		return found
	}
}

// OneAtATime promises that no process ran two records of a lane at once.
func OneAtATime(lane Lane) Promise {
	return func(h History) []Violation {
		var found violations
		h.neighbours(lane, func(before, after Run) {
			if before.Ended.IsZero() || before.Ended.After(after.Began) {
				found.add(Overlap, after.ID, "%s began in %s while %s, which it must follow, was running", after.ID, after.Process, before.ID)
			}
		})
		return found
	}
}

// EffectsInOrder promises that the store took a lane's events in the topic's order.
func EffectsInOrder(lane Lane) Promise {
	return func(h History) []Violation {
		var found violations
		previous := map[string]Record{}
		for _, r := range h.applied() {
			if p, follows := previous[lane(r)]; follows && r.Offset < p.Offset {
				found.add(OutOfOrder, p.ID, "%s took effect before %s, under key %s", p, r, r.Key)
			}
			previous[lane(r)] = r
		}
		return found
	}
}

// VersionsInOrder promises that each key's versions took effect as 1, 2, 3.
func VersionsInOrder(h History) []Violation {
	var found violations
	current := map[string]int64{}
	for _, r := range h.applied() {
		if r.Version != current[r.Key]+1 {
			found.add(OutOfOrder, r.ID, "version %d of %s took effect after version %d", r.Version, r.Key, current[r.Key])
		}
		current[r.Key] = r.Version
	}
	return found
}

// applied returns the events in the order of their first effects in the store.
func (h History) applied() []Record {
	var records []Record
	first := h.firsts()
	for _, id := range h.Effects {
		if r, known := first[id]; known {
			records = append(records, r)
			delete(first, id)
		}
	}
	return records
}
