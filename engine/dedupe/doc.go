// Package dedupe holds the rules by which a consumer tells a repeated event from a new
// one. They are the same for every store: packages sqlstore and redisstore supply
// the tables and scripts.
//
// For each event that it has handled, a store keeps an [Entry]: a hash of the event's
// id, where its record was read, and its digest. The digest is a short hash of the
// record's content, and tells a resend from a different event that reuses the id.
// Start with [Rules], which builds and compares entries.
//
// A guard is the step before the handler that consults the store. There are three:
//
//   - By id: the entry commits atomically with the handler's effect.
//   - By version: each key's events are numbered from 1, and the key's current version
//     commits with the effect. A version that arrives early is parked, which means that
//     the store keeps its record until the versions before it have been applied. See
//     [Unparking].
//   - By lease, for effects outside the store: see [Leased].
//
// The first and the last also guard a batch: see [Rules.OnceEach] and [Leased.RunBatch].
//
// A store can lose writes that it has confirmed, when it is restored from a backup or
// fails over. Two things detect that:
//
//   - The [Ledger] keeps a copy of each partition's position, the next offset to read,
//     in the store. Before each commit to Kafka, it checks that nothing is missing.
//   - A [Fence] is a condition on each record's write, under the first two guards. It
//     stops the record if the store has lost earlier writes, or if the partition has been
//     taken since, by any instance.
//
// Comments that mention format 1 are about data from earlier releases, whose stores
// kept ids without digests or positions.
package dedupe
