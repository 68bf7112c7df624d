package probe

import "embed"

// Source holds the files that are compiled into a project: all but this one.
//
//go:embed conn.go cues.go handler.go metadata.go notes.go places.go probe.go protocol.go queues.go sends.go setup.go tap.go witness.go
var Source embed.FS
