// Package simulation runs the engine under faults on virtual time. Start with [Draw], which
// turns a seed into a [Schedule], and [Run].
//
// A run is one testing/synctest bubble. It holds kfake's brokers, an SQLite database in
// memory, and several instances of a service, each with the real engine and real franz-go
// clients. Package history judges what they did.
//
// It needs the build tag synctests, which gives franz-go locks that virtual time can wait
// for. docs/simulation.md says how to run it, and what it cannot show.
package simulation
