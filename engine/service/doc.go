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
// A service may also have these parts:
//
//   - A store is a SQL database or Redis in which the service records the events that
//     it has handled. The guard is the step of the Chain that asks the store, and skips
//     an event that it knows. See package dedupe.
//   - An outbox is a table of events that database transactions have committed, and
//     that are yet to be sent. See package outbox.
//   - A spool is a queue, on disk or in Redis, that holds a producer's events while
//     Kafka is unreachable. See package spool.
//   - A registry holds the schemas of the topics that have one. See package codec.
//   - An envelope carries an event's attributes together with its data. See package
//     cloudevents.
//
// Each part that needs a database driver is in a package of its own, and reaches a
// Definition through an interface, so a program links only the drivers that it uses.
package service
