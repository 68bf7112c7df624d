// Package schemas holds the types that are generated from ../../testdata, so that tests can
// run them without the Go toolchain. TestSampleIsCurrent rewrites them.
package schemas
