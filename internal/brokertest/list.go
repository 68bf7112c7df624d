package brokertest

import (
	"slices"
	"strings"
	"sync"
)

// List collects values from many goroutines.
type List[T any] struct {
	mu    sync.Mutex
	items []T
}

// Add appends an item.
func (l *List[T]) Add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

// All returns the items so far.
func (l *List[T]) All() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// Len returns the number of items so far.
func (l *List[T]) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.items)
}

// Log is a writer that keeps each write as a line.
type Log struct{ lines List[string] }

func (l *Log) Write(line []byte) (int, error) {
	l.lines.Add(string(line))
	return len(line), nil
}

func (l *Log) String() string { return strings.Join(l.lines.All(), "") }

// Count returns the number of lines that hold all the texts.
func (l *Log) Count(texts ...string) int {
	n := 0
	for _, line := range l.lines.All() {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			n++
		}
	}
	return n
}
