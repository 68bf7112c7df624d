package spool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	// segmentBytes is when a segment is closed. A crash sends one again, at most.
	segmentBytes = 1 << 20

	waitingSuffix  = ".spool"
	setAsideSuffix = ".set-aside"
)

// Disk is a Store in a folder of numbered files. A file is deleted whole once it
// is sent, so there is no cursor to keep; and a process never appends to
// another's file, so it never writes after a torn line.
type Disk struct {
	dir      string
	maxBytes int64
	lock     io.Closer

	mu       sync.Mutex
	segments []segment // waiting, oldest first
	active   *os.File  // the last of them, while it is being written
	bytes    int64     // of all files, those set aside too
	number   uint64    // of the newest file
}

type segment struct {
	path string
	size int64
}

var errNoDir = errors.New("SPOOL_DIR is not set: name a folder that outlives this process")

// OpenDisk locks a folder, creating it if need be.
func OpenDisk(dir string, maxBytes int64) (*Disk, error) {
	if dir == "" {
		return nil, errNoDir
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), syncDir(filepath.Dir(filepath.Clean(dir)))); err != nil {
		return nil, fmt.Errorf("SPOOL_DIR: %w", err)
	}
	lock, err := lockFile(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, fmt.Errorf("cannot lock SPOOL_DIR (%s), perhaps because another process has it: give each its own folder (%w)", dir, err)
	}
	d := &Disk{dir: dir, maxBytes: maxBytes, lock: lock}
	if err := d.scan(); err != nil {
		return nil, errors.Join(fmt.Errorf("SPOOL_DIR: %w", err), lock.Close())
	}
	return d, nil
}

func (d *Disk) scan() error {
	files, err := os.ReadDir(d.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		var (
			number uint64
			suffix string
		)
		if _, err := fmt.Sscanf(file.Name(), "%20d%s", &number, &suffix); err != nil || suffix != waitingSuffix && suffix != setAsideSuffix {
			continue
		}
		info, err := file.Info()
		if err != nil {
			return err
		}
		d.number, d.bytes = max(d.number, number), d.bytes+info.Size()
		if suffix == waitingSuffix {
			d.segments = append(d.segments, segment{filepath.Join(d.dir, file.Name()), info.Size()})
		}
	}
	return nil
}

// Append implements Store.
func (d *Disk) Append(_ context.Context, entries [][]byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var lines []byte
	if d.active == nil {
		lines = []byte(segmentHeader)
	}
	for n < len(entries) && len(lines) < segmentBytes && d.bytes+int64(len(lines)+len(entries[n])+lineOverhead) <= d.maxBytes {
		lines = appendLine(lines, entries[n])
		n++
	}
	if n == 0 {
		return 0, nil
	}
	if d.active == nil {
		if err := d.begin(); err != nil {
			return 0, err
		}
	}

	last := &d.segments[len(d.segments)-1]
	if err := writeDurably(d.active, lines); err != nil {
		// A full disk may have taken some lines, which must not be sent after
		// their callers have heard that they failed.
		if undoErr := errors.Join(d.active.Truncate(last.size), d.active.Sync()); undoErr != nil {
			err = fmt.Errorf("%w: %w", ErrUnsure, err)
		}
		d.seal()
		if last.size == 0 && os.Remove(last.path) == nil {
			d.segments = d.segments[:len(d.segments)-1]
		}
		return 0, err
	}
	last.size += int64(len(lines))
	if d.bytes += int64(len(lines)); last.size >= segmentBytes {
		d.seal()
	}
	return n, nil
}

func (d *Disk) begin() error {
	d.number++
	path := filepath.Join(d.dir, fmt.Sprintf("%020d%s", d.number, waitingSuffix))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := syncDir(d.dir); err != nil {
		return errors.Join(err, file.Close(), os.Remove(path))
	}
	d.active, d.segments = file, append(d.segments, segment{path: path})
	return nil
}

func (d *Disk) seal() {
	if d.active != nil {
		_ = d.active.Close() // all that counts is synced
		d.active = nil
	}
}

// Pending implements Store.
func (d *Disk) Pending() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.segments) > 0
}

// Depth implements Store.
func (d *Disk) Depth(context.Context) Depth {
	d.mu.Lock()
	defer d.mu.Unlock()
	var waiting int64
	for _, s := range d.segments {
		waiting += s.size
	}
	return Depth{WaitingBytes: waiting, SetAsideBytes: d.bytes - waiting, MaxBytes: d.maxBytes}
}

// Oldest implements Store.
func (d *Disk) Oldest(ctx context.Context) ([][]byte, error) {
	for {
		d.mu.Lock()
		if len(d.segments) <= 1 {
			d.seal()
		}
		oldest := slices.Clone(d.segments[:min(1, len(d.segments))])
		d.mu.Unlock()
		if len(oldest) == 0 {
			return nil, nil
		}
		entries, err := readSegment(oldest[0].path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(fmt.Errorf("%w: a file of the spool is gone: %w", ErrLost, err), d.Remove(ctx, nil))
		}
		if err != nil || len(entries) > 0 {
			return entries, err
		}
		if err := d.Remove(ctx, nil); err != nil {
			return nil, err
		}
	}
}

// Remove implements Store.
func (d *Disk) Remove(_ context.Context, setAside [][]byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	oldest := d.segments[0]
	var kept int64
	if len(setAside) > 0 {
		lines := []byte(segmentHeader)
		for _, entry := range setAside {
			lines = appendLine(lines, entry)
		}
		// Named after its segment, so that doing this again replaces it.
		path := strings.TrimSuffix(oldest.path, waitingSuffix) + setAsideSuffix
		if kept = int64(len(lines)); createDurably(path, lines) != nil {
			// A full disk has no room for a copy: keep them with their neighbours.
			if err := os.Rename(oldest.path, path); err != nil {
				return err
			}
			kept = oldest.size
		}
	}
	if err := os.Remove(oldest.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.segments, d.bytes = d.segments[1:], d.bytes-oldest.size+kept
	_ = syncDir(d.dir) // without it, a power cut only sends the segment again
	return nil
}

// Close implements Store.
func (d *Disk) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seal()
	return d.lock.Close()
}

// ListDisk writes a JSON line for each entry in a folder. It takes no lock, so
// it works beside the process that has one.
func ListDisk(dir string, out io.Writer) error {
	if dir == "" {
		return errNoDir
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("SPOOL_DIR: %w", err)
	}
	for _, file := range files {
		state := map[string]State{waitingSuffix: Waiting, setAsideSuffix: SetAside}[filepath.Ext(file.Name())]
		if state == "" {
			continue
		}
		entries, err := readSegment(filepath.Join(dir, file.Name()))
		if err == nil {
			err = List(out, state, entries)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it was sent meanwhile
			return err
		}
	}
	return nil
}

func createDurably(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(writeDurably(file, data), file.Close(), syncDir(filepath.Dir(path)))
}

func writeDurably(file *os.File, data []byte) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Sync()
}
