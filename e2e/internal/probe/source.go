package probe

import _ "embed"

// Source is the text of probe.go.
//
//go:embed probe.go
var Source []byte

// WriterSource is the text of writer.go.
//
//go:embed writer.go
var WriterSource []byte
