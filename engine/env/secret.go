package env

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Secret reads a variable, or else the file that NAME_FILE names, without its
// last line end. It reports whether either is set. No error repeats a value,
// even the file's name: that may be the secret, put in the wrong variable.
func Secret(r *Reader, into *string, name string) (set bool) {
	text, path := r.get(name), strings.TrimSpace(r.get(name+"_FILE"))
	direct := strings.TrimSpace(text) != ""
	switch {
	case !direct && path == "":
		return false
	case direct && path != "":
		r.Reject(name, fmt.Errorf("set either it or %s%s_FILE, not both", r.Prefix, name))
		return true
	case !direct:
		content, err := os.ReadFile(path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if text = string(content); err == nil && strings.TrimSpace(text) == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			r.Reject(name+"_FILE", fmt.Errorf("cannot use the file that it names: %w", err))
			return true
		}
	}
	*into = strings.TrimRight(text, "\r\n")
	return true
}
