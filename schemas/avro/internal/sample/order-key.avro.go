//nolint:gocritic,misspell,nolintlint // The names and comments are the schema's.
package schemas

// OrderKey is an Avro long.
type OrderKey = int64
