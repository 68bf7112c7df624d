package fault

import "context"

// awaitNewCommits waits until the group has committed, on every partition, a
// record that is not yet written now. A slow service may have a long way to go,
// so the wait lasts for as long as it gets closer.
func (s *Stage) awaitNewCommits(ctx context.Context, after string) error {
	ends, err := s.Ends(ctx)
	if err != nil {
		return err
	}
	c := newChase(ends)
	for len(c.ends) > 0 && err == nil {
		err = s.Await(ctx, "a commit of new records on every partition after "+after, func() bool { return c.closer(s.Fleet.Committed()) })
	}
	return err
}

// A chase follows a group's commits until they have passed some offsets.
type chase struct {
	ends    map[int32]int64 // that are not yet passed
	reached map[int32]int64
	rewound map[int32]bool
}

func newChase(ends map[int32]int64) *chase {
	return &chase{ends: ends, reached: make(map[int32]int64), rewound: make(map[int32]bool)}
}

// closer reports whether the commits show progress. A partition's first step back
// counts, as healing begins with one. A service that goes in circles makes none.
func (c *chase) closer(committed map[int32]int64) (progress bool) {
	for partition, end := range c.ends {
		switch offset, reached := committed[partition], c.reached[partition]; {
		case offset > end:
			delete(c.ends, partition)
		case offset > reached:
			c.reached[partition] = offset
		case offset < reached && !c.rewound[partition]:
			c.reached[partition], c.rewound[partition] = offset, true
		default:
			continue
		}
		progress = true
	}
	return progress
}
