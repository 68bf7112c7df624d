package spool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const (
	// segmentBytes is when a segment is closed. A crash sends one again, at most.
	segmentBytes = 1 << 20

	waitingSuffix  = ".spool"
	setAsideSuffix = ".set-aside"
	// rewriteName is a segment's new content until that is complete.
	rewriteName = "rewrite.tmp"
)

// Disk is a Store in a folder of numbered files, called segments. A file is deleted
// once it is sent, or rewritten with the entries that are kept, so there is no
// cursor to store. A process never appends to another's file, so it never writes
// after a torn line.
type Disk struct {
	dir      string
	maxBytes int64
	lock     io.Closer

	mu       sync.Mutex
	segments []segment // waiting, oldest first
	active   *os.File  // the last of them, while it is being written
	bytes    int64     // of all files, those set aside too
	number   uint64    // of the newest file

	// The reader has kept all that comes before this offset in segments[next].
	next   int
	offset int64
	// What Read last returned, and the offset after it.
	page    [][]byte
	pageEnd int64
}

type segment struct {
	path string
	size int64
}

var errNoDir = errors.New("the spool has no folder: name one that outlives this process")

// OpenDisk locks a folder, creating it if need be. Its errors do not say which
// setting named the folder: the caller adds that.
func OpenDisk(dir string, maxBytes int64) (*Disk, error) {
	if dir == "" {
		return nil, errNoDir
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), syncDir(filepath.Dir(filepath.Clean(dir)))); err != nil {
		return nil, err
	}
	lock, err := lockFile(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s, perhaps because another process has it: give each its own folder (%w)", dir, err)
	}
	d := &Disk{dir: dir, maxBytes: maxBytes, lock: lock}
	if err := d.scan(); err != nil {
		return nil, errors.Join(err, lock.Close())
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
	return removeIfPresent(filepath.Join(d.dir, rewriteName))
}

func (d *Disk) path(number uint64, suffix string) string {
	return filepath.Join(d.dir, fmt.Sprintf("%020d%s", number, suffix))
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
	path := d.path(d.number, waitingSuffix)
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

// Read implements Store. A page is one file, or what is new in it.
func (d *Disk) Read(context.Context) (Page, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.next < len(d.segments) {
		current, last := d.segments[d.next], d.next == len(d.segments)-1
		// Closing the file lets Remove delete it whole. Behind kept entries it stays
		// open, or each append for a partition that is down would leave a tiny file.
		if last && d.next == 0 && d.offset == 0 {
			d.seal()
		}
		data, err := readFrom(current.path, d.offset)
		if errors.Is(err, fs.ErrNotExist) {
			d.forgetCurrent()
			return Page{}, fmt.Errorf("%w: a file of the spool is gone: %w", ErrLost, err)
		}
		if err != nil {
			return Page{}, err
		}
		if d.page, err = parseLines(current.path, data); err != nil {
			return Page{}, err
		}
		d.pageEnd = d.offset + int64(len(data))
		switch {
		case len(d.page) > 0 || last && d.active != nil:
			return Page{Entries: d.page, Last: last}, nil
		case d.offset > 0:
			d.next, d.offset = d.next+1, 0
		default:
			if err := d.deleteCurrent(); err != nil {
				return Page{}, err
			}
		}
	}
	return Page{Last: true}, nil
}

// Remove implements Store.
func (d *Disk) Remove(_ context.Context, keep []int, setAside [][]byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(keep) == len(d.page) {
		d.offset = d.pageEnd
		return nil
	}
	if d.next == len(d.segments)-1 {
		d.seal()
	}
	current := d.segments[d.next]
	wholeFile := len(keep) == 0 && d.offset == 0 && d.pageEnd >= current.size

	var aside segment
	if len(setAside) > 0 {
		d.number++
		lines := []byte(segmentHeader)
		for _, entry := range setAside {
			lines = appendLine(lines, entry)
		}
		aside = segment{d.path(d.number, setAsideSuffix), int64(len(lines))}
		if createDurably(aside.path, lines) != nil {
			if !wholeFile {
				return d.leaveUnchanged(aside.path)
			}
			// A full disk has no room for a copy: keep them with their neighbours.
			if err := os.Rename(current.path, aside.path); err != nil {
				return errors.Join(err, removeIfPresent(aside.path))
			}
			d.forgetCurrent()
			d.bytes += current.size
			return nil
		}
	}
	if wholeFile {
		if err := d.deleteCurrent(); err != nil {
			return errors.Join(err, removeIfPresent(aside.path)) // the caller will try again
		}
	} else if d.rewriteCurrent(keep) != nil {
		// What is left of either failure costs only room or repeats.
		_ = removeIfPresent(filepath.Join(d.dir, rewriteName))
		_ = d.markRemoved(keep)
		d.offset = d.pageEnd
	}
	d.bytes += aside.size
	return nil
}

// leaveUnchanged passes a page that has entries to set aside and no room for them,
// and deletes what was written in the attempt. The page's sent entries will be
// sent again after a Rewind, which is better than sending no others until then.
func (d *Disk) leaveUnchanged(leftover string) error {
	if err := removeIfPresent(leftover); err != nil {
		return err
	}
	d.offset = d.pageEnd
	return nil
}

// markRemoved overwrites one byte of each entry of the last page that is not kept,
// which needs no room. Left as they are, those entries would be sent again after a
// Rewind, behind the later events of their keys.
func (d *Disk) markRemoved(keep []int) error {
	path := d.segments[d.next].path
	data, err := readFrom(path, d.offset)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	at, index := d.offset, 0
	for line := range bytes.Lines(data) {
		if index == len(d.page) || err != nil {
			break
		}
		if entries, _ := parseLines(path, line); len(entries) > 0 {
			if _, kept := slices.BinarySearch(keep, index); !kept && isIntact(line, waitingMark) {
				_, err = file.WriteAt([]byte{removedMark}, at+checksumLength)
			}
			index++
		}
		at += int64(len(line))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// rewriteCurrent replaces the file being read with a copy that has only the kept
// entries of the last page. A crash leaves one or the other.
func (d *Disk) rewriteCurrent(keep []int) error {
	current := &d.segments[d.next]
	old, err := os.ReadFile(current.path)
	if err != nil {
		return err
	}
	if int64(len(old)) < d.pageEnd {
		return io.ErrUnexpectedEOF
	}
	data := slices.Clone(old[:d.offset])
	if d.offset == 0 {
		data = []byte(segmentHeader)
	}
	for _, i := range keep {
		data = appendLine(data, d.page[i])
	}
	offset := int64(len(data))
	data = append(data, old[d.pageEnd:]...)
	copyPath := filepath.Join(d.dir, rewriteName)
	if err := createDurably(copyPath, data); err != nil {
		return err
	}
	if err := os.Rename(copyPath, current.path); err != nil {
		return err
	}
	_ = syncDir(d.dir) // without it, a power cut only sends some entries again
	d.bytes += int64(len(data)) - current.size
	if current.size = int64(len(data)); offset > int64(len(segmentHeader)) {
		d.offset = offset
	}
	return nil
}

func (d *Disk) deleteCurrent() error {
	if err := removeIfPresent(d.segments[d.next].path); err != nil {
		return err
	}
	d.forgetCurrent()
	_ = syncDir(d.dir) // without it, a power cut only sends the segment again
	return nil
}

func (d *Disk) forgetCurrent() {
	if d.next == len(d.segments)-1 {
		d.seal()
	}
	d.bytes -= d.segments[d.next].size
	d.segments, d.offset = slices.Delete(d.segments, d.next, d.next+1), 0
}

// Rewind implements Store.
func (d *Disk) Rewind() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.next, d.offset = 0, 0
}

// Close implements Store.
func (d *Disk) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seal()
	return d.lock.Close()
}
