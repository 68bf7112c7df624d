// Package schemas is what the generator makes of the files in testdata, so that tests can
// use its types. To update it, run the generator's tests with -update.
package schemas
