package main

import "runtime"

// spareCollector makes the garbage collector rest while the heap is small, until the result
// is called. Rendering makes much garbage and usually keeps little. A higher GOGC would
// also multiply the heap of a module with thousands of projects, which are held together.
// The block is never touched, so it takes no memory.
func spareCollector() (done func()) {
	ballast := make([]byte, 64<<20)
	return func() { runtime.KeepAlive(ballast) }
}
