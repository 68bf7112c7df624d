package spool

import (
	"io"
	"os"
	"syscall"
)

// lockFile takes a lock that ends with the process, by opening a file unshared.
func lockFile(path string) (io.Closer, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := syscall.CreateFile(name, syscall.GENERIC_WRITE, 0, nil, syscall.OPEN_ALWAYS, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// syncDir has nothing to do: syncing a file makes its name durable too.
func syncDir(string) error { return nil }
