package history

import "slices"

// A Part is one topic of a history that covers several.
type Part struct {
	// Partition returns the topic's own number for a partition of the whole, if it is the topic's.
	Partition func(int32) (int32, bool)
	// Has reports whether an event is the topic's.
	Has func(id string) bool
}

// Only returns the history of one topic. What happened to the processes is part of
// every topic's history.
func (h History) Only(p Part) History {
	h.Input = pick(h.Input, p, func(r *Record) *int32 { return &r.Partition })
	h.Runs = pick(h.Runs, p, func(r *Run) *int32 { return &r.Partition })
	h.Commits = pick(h.Commits, p, func(c *Commit) *int32 { return &c.Partition })
	h.Letters = pick(h.Letters, p, func(l *Letter) *int32 { return &l.Partition })
	h.Reached, h.Ends = p.offsets(h.Reached), p.offsets(h.Ends)

	h.Effects = keep(h.Effects, p.Has)
	h.Outputs = keep(h.Outputs, func(o Output) bool { return p.Has(o.Of) })
	h.Sends = keep(h.Sends, func(s Send) bool { return p.Has(s.ID) })
	h.Writes = keep(h.Writes, func(w Write) bool { return p.Has(w.ID) })
	h.Restores = slices.Clone(h.Restores)
	for i, r := range h.Restores {
		h.Restores[i].Effects, h.Restores[i].Writes = keep(r.Effects, p.Has), keep(r.Writes, p.Has)
	}
	return h
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}

// pick returns the items that are in the part, with their partitions renumbered.
func pick[T any](all []T, p Part, partition func(*T) *int32) (picked []T) {
	for _, item := range all {
		if own, ok := p.Partition(*partition(&item)); ok {
			*partition(&item) = own
			picked = append(picked, item)
		}
	}
	return picked
}

func (p Part) offsets(all map[int32]int64) map[int32]int64 {
	if all == nil {
		return nil
	}
	own := make(map[int32]int64)
	for partition, offset := range all {
		if partition, ok := p.Partition(partition); ok {
			own[partition] = offset
		}
	}
	return own
}

// InEachOutput returns a promise that holds each of a processor's output topics to
// the given one, as if it were the only topic.
func InEachOutput(topics []string, promise Promise) Promise {
	if len(topics) <= 1 {
		return promise
	}
	return func(h History) (found []Violation) {
		all := h.Outputs
		for _, topic := range topics {
			h.Outputs = keep(all, func(o Output) bool { return o.Topic == topic })
			for _, v := range promise(h) {
				v.Detail += " (in the output " + topic + ")"
				found = append(found, v)
			}
		}
		return found
	}
}
