package consumer

import (
	"cmp"
	"slices"
)

// oldestFirst is a binary heap of tasks, ordered by seq. With few keys, most records
// pass through it under the consumer's lock. It avoids container/heap's interface
// calls, and keeps a copy of each seq so that a comparison need not load a task.
type oldestFirst []readyTask

type readyTask struct {
	seq uint64
	*task
}

func (h *oldestFirst) push(t *task) {
	entry := readyTask{t.seq, t}
	*h = append(*h, entry)
	heap, i := *h, len(*h)-1
	for ; i > 0 && entry.seq < heap[(i-1)/2].seq; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = entry
}

func (h *oldestFirst) pop() *task {
	heap, n := *h, len(*h)-1
	oldest, last := heap[0], heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].seq < heap[child].seq {
			child++
		}
		if last.seq < heap[child].seq {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], heap[n] = last, readyTask{}
	*h = heap[:n]
	return oldest.task
}

func (h *oldestFirst) remove(unwanted func(*task) bool) {
	*h = slices.DeleteFunc(*h, func(e readyTask) bool { return unwanted(e.task) })
	slices.SortFunc(*h, func(a, b readyTask) int { return cmp.Compare(a.seq, b.seq) }) // a sorted slice is a heap
}
