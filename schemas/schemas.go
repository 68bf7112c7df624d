// Package schemas defines how a team's schema files become Go types. Each schema
// language is a package below this one, with a function of type [Generate].
package schemas

import (
	"fmt"
	"strconv"

	"github.com/kgen/kgen/engine/codec"
)

// The limits on a project's schemas.
const (
	MaxFileBytes  = 1 << 20
	MaxTotalBytes = 8 << 20
	MaxFiles      = 256
	MaxDepth      = 64 // of types that are written inside each other, and of imports
)

// Generate turns the schemas of one language into Go. It does no I/O but Request.Read,
// and gives the same bytes for the same files, wherever they are.
type Generate func(Request) (Result, error)

// Request holds all that a project has in one schema language.
type Request struct {
	Sets []Set
	// Read returns a file as UTF-8 with LF line ends, within the limits on size. A path
	// has forward slashes, and may begin with "..". The error for a file that is missing
	// is an fs.ErrNotExist.
	Read func(path string) ([]byte, error)
	// Package is the import path of the generated package, whose name is schemas, and
	// Engine is that of the folder with the engine's packages.
	Package, Engine string
	// Names are those that are taken in the generated package, which all languages share.
	Names Names
}

// Set is the files that are listed for one topic's values, or for its keys. They may use
// each other's types. Two sets may list one file, or define one name differently.
type Set struct {
	Files []string
	// Package, if set, is the import path of the team's own types, and none is generated.
	Package string
}

// Result is what Generate makes.
type Result struct {
	// Types has, for each set, the types that a record can have, in the order of its files.
	Types [][]Type
	// Go maps a path below the generated package to formatted source, without the notice
	// that says it is generated.
	Go map[string][]byte
}

// Type is one that a whole value or key can have.
type Type struct {
	// Name is the full name, as in codec.Type, and File is the listed file that has it.
	Name, File string
	// Root is set if listing File selects the type: it is the first message of a Protobuf
	// file, or else the whole schema or a branch of its union. A type that another of
	// the set's files uses is no root.
	Root bool
	// Schema is what the service registers, and compiles. The types of one file share it.
	Schema *codec.Schema
	// Import and GoName name the Go type. Pointer is set if it must not be copied.
	Import, GoName string
	Pointer        bool
	// Example is a valid value as one line of JSON, or nil if none could be made up.
	Example []byte
}

// Names holds the identifiers that a Go package has declared.
type Names map[string]bool

// Take reserves the first of the candidates that is free, or else the last with a number
// after it.
func (n Names) Take(candidates ...string) string {
	for i := 0; ; i++ {
		name := candidates[min(i, len(candidates)-1)]
		if i >= len(candidates) {
			name += strconv.Itoa(i - len(candidates) + 2)
		}
		if !n[name] {
			n[name] = true
			return name
		}
	}
}

// Error is a fault in a schema file.
type Error struct {
	File  string
	Line  int // from 1
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Cause) }

func (e *Error) Unwrap() error { return e.Cause }
