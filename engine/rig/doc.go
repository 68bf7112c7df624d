// Package rig runs a service's demo. It starts brokers inside the process, sends
// 100 deposits, causes a failure, and counts the deposits that were lost or
// repeated. The demo fails if the counts break the service's guarantee.
//
// A [Demo] describes the service, and a [Scenario] is the failure to show:
//
//   - [Crash] kills a consumer in the middle of a record.
//   - [Webhook] has a consumer call a flaky endpoint, and kills it while records wait for a retry.
//   - [Timeouts] has the brokers store writes, but answer that they timed out.
//   - [Outage] has the brokers take no writes from a producer with a spool.
//   - [RefusedBatch] has the brokers refuse a part of an atomic batch.
//   - [Relay] commits and rolls back events in an outbox, and then relays them.
//
// The service's own wiring and settings do the work. The events and the handler
// are the rig's, so the demo keeps working when a team replaces the starter's.
//
// The brokers are in the subpackage membroker. What needs a Redis module is in
// memredis and rediscredit, so that a service without Redis does not depend on one.
// What needs pgx is in pgxrig, and what needs a schema registry is in standin.
package rig
