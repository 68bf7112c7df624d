// Package kgen holds the source of the engine, which the generator copies into
// projects. The library is under engine/, and the command is cmd/kgen.
package kgen

import "embed"

// Source has the folder engine.
//
//go:embed engine
var Source embed.FS
