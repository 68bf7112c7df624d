// Package service puts the engine's packages together into a Kafka service with
// a delivery guarantee. It is the place to start reading the engine.
//
// Three things describe a service:
//
//   - A [Definition] holds what is fixed when the service is written: its role, its
//     guarantee, and the settings that the guarantee rests on.
//   - A [Config] holds what differs between deployments, such as the brokers.
//   - A [Chain] holds the steps that each record passes, the handler among them.
//
// [Open] makes a [Service] from the three, and [OpenProducer] makes one that reads no
// topic. The methods of Definition are the operator's commands, which need no
// running service.
//
// A store, an outbox or a spool in Redis brings a dependency, so each is in a package
// of its own, and reaches a Definition through an interface. A program links only
// those that it names.
package service
