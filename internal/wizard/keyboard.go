package wizard

import (
	"bufio"
	"os"
	"regexp"
	"time"
)

const (
	escape    = 0x1b
	ctrlC     = 0x03
	ctrlD     = 0x04
	backspace = 0x08
	rubout    = 0x7f
	helpKey   = '?'
	maxKeyLen = 32
	// helpEnterWait is how soon after ? an Enter counts as a part of the same request
	// for help. A later one answers the question.
	helpEnterWait = 400 * time.Millisecond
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
	peeking chan struct{} // if not nil, in is in use until this closes

	readsLine bool // the prompt takes a line, not single keys
	typed     int  // characters on that line
}

// begin tells k what kind of prompt comes next.
func (k *keyboard) begin(readsLine bool) { k.readsLine, k.typed = readsLine, 0 }

func newKeyboard(file *os.File) *keyboard {
	return &keyboard{file: file, in: bufio.NewReader(file)}
}

// Fd returns the terminal's descriptor, which survey puts in raw mode.
func (k *keyboard) Fd() uintptr { return k.file.Fd() }

func (k *keyboard) Read(p []byte) (int, error) {
	for len(k.pending) == 0 {
		if k.peeking != nil {
			<-k.peeking
			k.peeking = nil
		}
		key, err := readKey(k.in)
		if err != nil {
			return 0, err
		}
		switch {
		case key[0] == ctrlD:
			k.pending = []byte{ctrlC} // survey would take it for Enter
		case key[0] == helpKey && (k.typed == 0 || !k.readsLine):
			k.askForHelp()
		case key[0] != escape || understood.Match(key):
			k.pending = key
			k.count(key[0])
		}
	}
	n := copy(p, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}

// askForHelp makes ? work alike at every prompt, with or without Enter. By itself,
// survey needs the Enter on a line, and takes it for a choice in a list.
func (k *keyboard) askForHelp() {
	k.pending = []byte{helpKey}
	if k.readsLine {
		k.pending = append(k.pending, '\r')
	}
	peeked := make(chan struct{})
	go func() {
		defer close(peeked)
		_, _ = k.in.Peek(1) // the next read meets the error again
	}()
	select {
	case <-time.After(helpEnterWait):
		k.peeking = peeked
	case <-peeked:
		if next, _ := k.in.Peek(min(1, k.in.Buffered())); len(next) == 1 && isEnter(next[0]) {
			_, _ = k.in.Discard(1) // it is buffered
		}
	}
}

// count keeps track of whether the line is empty.
func (k *keyboard) count(key byte) {
	switch {
	case isEnter(key):
		k.typed = 0
	case key == backspace || key == rubout:
		k.typed = max(0, k.typed-1)
	case key >= ' ':
		k.typed++
	}
}

func isEnter(key byte) bool { return key == '\r' || key == '\n' }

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
