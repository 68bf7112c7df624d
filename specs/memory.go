package specs

// MaxBatchBytes is the most that one batch may unpack to in a service that reads it.
func (s Spec) MaxBatchBytes() int {
	// A window may be tiny, and other producers' batches are not.
	return max(s.Settings.Consumer.WindowBytes, 4*s.Settings.Producer.MaxRecordBytes, 32<<20)
}

// MemoryLimit is what a container must allow the service, beside its handler's own needs.
func (s Spec) MemoryLimit() int {
	const kib, mib = 1 << 10, 1 << 20
	limit := 64 * mib
	if s.Consumes() {
		// One and a half windows, half of one that is fetched, and a batch past that.
		// The garbage collector lets the heap grow to twice what is in use.
		limit += 2 * (2*max(s.Settings.Consumer.WindowBytes, 16*mib) + s.MaxBatchBytes())
		// The inputs share the window, but each has clients of its own, and at least 1 MiB of fetched records.
		limit += 2 * 3 * mib * max(len(s.Inputs)-1, 0)
	}
	if s.RetriesDurably() {
		// The queues hold two windows of records, and 1 KiB for each waiting key of each input.
		limit += 2 * (2*s.Settings.Consumer.WindowBytes + len(s.Inputs)*s.Settings.Retry.MaxKeys*kib)
	}
	if s.Sends() {
		limit += 3 * s.Settings.Producer.BufferBytes
	}
	return (limit + mib - 1) / mib * mib
}
