// Package partition chooses the partition of each record that the service
// writes. Every producer of a topic must choose alike, or a key loses its order.
package partition
