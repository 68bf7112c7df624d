package generator

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// WithRunBit returns a mode in which those who may read a file may run it, or nobody may.
func WithRunBit(mode fs.FileMode, executable bool) fs.FileMode {
	if executable {
		return mode | mode&0o444>>2
	}
	return mode &^ 0o111
}

// RunBitDiffers reports whether f exists in the project in dir, and has another run bit
// there. Windows has no such bit.
func RunBitDiffers(dir string, f File) bool {
	info, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(f.Path)))
	return err == nil && runtime.GOOS != "windows" && info.Mode().IsRegular() && (info.Mode()&0o100 != 0) != f.Executable
}
