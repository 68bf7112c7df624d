package profiles

import "io/fs"

// Embedded returns the profiles and defaults that are compiled into kgen.
func Embedded() fs.FS { return embedded }
