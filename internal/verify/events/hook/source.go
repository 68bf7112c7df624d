package hook

import "embed"

// Source holds the files that are compiled into a project: all but this one.
//
//go:embed calls.go goroutines.go hook.go protocol.go setup.go
var Source embed.FS
