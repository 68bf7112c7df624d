package client

import "sync"

// Mutex is a lock that may be held while a server answers. It differs from sync.Mutex in
// that testing/synctest lets virtual time pass while a goroutine waits for it. The zero
// value is unlocked.
type Mutex struct {
	once sync.Once
	held chan struct{}
}

// Lock waits until the mutex is free, and takes it.
func (m *Mutex) Lock() {
	m.once.Do(func() { m.held = make(chan struct{}, 1) })
	m.held <- struct{}{}
}

// Unlock frees the mutex, which must be locked.
func (m *Mutex) Unlock() {
	select {
	case <-m.held:
	default:
		panic("client: unlock of an unlocked Mutex")
	}
}
