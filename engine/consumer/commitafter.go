package consumer

import "github.com/twmb/franz-go/pkg/kgo"

// CommitAfterHandling loses no record: after a crash, whatever was not
// committed runs again.
var CommitAfterHandling Rule = afterHandling{}

type afterHandling struct{}

// Only the finished prefix is committed. If 5 is slow while 6 to 10 finish,
// the commit stays at 5: the highest finished offset would lose 5 in a crash.
func (afterHandling) commitPoint(w *window) position { return w.finished }

func (afterHandling) mayStart(*task) bool { return true }

// Running everything before the newest started record closes the gaps in the
// prefix, so that a clean handover repeats nothing.
func (afterHandling) drainPoint(w *window) uint64 { return w.started }

func (afterHandling) repeats() bool { return true }

// Reading the log again is better than skipping part of it.
func (afterHandling) reset() kgo.Offset { return kgo.NewOffset().AtStart() }
