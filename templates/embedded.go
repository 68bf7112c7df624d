package templates

import "io/fs"

// Embedded returns the templates that are compiled into kgen.
func Embedded() fs.FS { return files }
