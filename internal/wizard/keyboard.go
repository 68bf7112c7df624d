package wizard

import (
	"bufio"
	"os"
	"regexp"
)

const (
	escape    = 0x1b
	ctrlC     = 0x03
	ctrlD     = 0x04
	maxKeyLen = 32
)

// understood matches the escape sequences that survey reads correctly: arrows,
// Home, End, Delete, and the terminal's report of where the cursor is.
var understood = regexp.MustCompile(`^\x1b([\[O][ABCDHF]|\[3~|\[[0-9]+;[0-9]+R)$`)

// keyboard hands survey one key for each Read, and leaves out the keys that it
// would misread. Given Alt with an arrow, survey either fails or types the end
// of the sequence into the answer.
type keyboard struct {
	file    *os.File
	in      *bufio.Reader
	pending []byte
}

func newKeyboard(file *os.File) *keyboard {
	return &keyboard{file: file, in: bufio.NewReader(file)}
}

// Fd returns the terminal's descriptor, which survey puts in raw mode.
func (k *keyboard) Fd() uintptr { return k.file.Fd() }

func (k *keyboard) Read(p []byte) (int, error) {
	for len(k.pending) == 0 {
		key, err := readKey(k.in)
		if err != nil {
			return 0, err
		}
		switch {
		case key[0] == ctrlD:
			k.pending = []byte{ctrlC} // survey would take it for Enter
		case key[0] != escape || understood.Match(key):
			k.pending = key
		}
	}
	n := copy(p, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}

// readKey returns one byte, or one whole escape sequence. An Escape with
// nothing behind it is the key itself.
func readKey(in *bufio.Reader) ([]byte, error) {
	var key []byte
	for {
		b, err := in.ReadByte()
		if err != nil {
			return nil, err
		}
		key = append(key, b)
		switch {
		case b == escape && in.Buffered() > 0:
			key = key[len(key)-1:] // some terminals send Alt as an Escape before the key
		case key[0] != escape, b == escape, len(key) == maxKeyLen:
			return key, nil
		case len(key) == 2 && b != '[' && b != 'O':
			return key, nil
		case len(key) > 2 && (b < ' ' || b > '?'): // anything but a parameter ends it
			return key, nil
		}
	}
}
