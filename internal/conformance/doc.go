// Package conformance holds the one suite that every store must pass.
//
// By default it runs on SQLite and an embedded Redis. KGEN_POSTGRES_URL,
// KGEN_MYSQL_URL and KGEN_REDIS_URL add real servers, on which it makes and
// removes its own databases and keys. With KGEN_REAL_STORES=1, all three must be
// given.
package conformance
