package regen

import "sync"

// A cache holds what the modules of one run share.
type cache struct {
	workspaces memo[*workspace]
}

// A memo computes the value of each key once. It is safe for concurrent use.
type memo[V any] struct{ values sync.Map }

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}
