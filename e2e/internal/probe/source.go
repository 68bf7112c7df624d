package probe

import _ "embed"

// Source is the text of probe.go.
//
//go:embed probe.go
var Source []byte
