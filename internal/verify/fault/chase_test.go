package fault

import "testing"

func TestHealingIsProgressAndGoingInCirclesIsNot(t *testing.T) {
	c := newChase(map[int32]int64{0: 100})
	for i, step := range []struct {
		committed int64
		progress  bool
	}{{90, true}, {90, false}, {20, true}, {50, true}, {20, false}, {50, false}, {100, true}, {101, true}} {
		if len(c.ends) == 0 {
			t.Fatalf("the chase ended before the commit of %d", step.committed)
		}
		if got := c.closer(map[int32]int64{0: step.committed}); got != step.progress {
			t.Errorf("step %d, to %d: progress is %t", i, step.committed, got)
		}
	}
	if len(c.ends) > 0 {
		t.Error("the chase goes on past its end")
	}
}
