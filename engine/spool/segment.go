package spool

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
)

// A segment is a text file: this line, which has the format's version, and then
// a line for each entry, "CHECKSUM ENTRY". An entry has no newline in it, so
// damage to one line never hides the next.
const (
	segmentMagic  = "kgen spool "
	segmentHeader = segmentMagic + "1\n"
	// lineOverhead is the checksum, the space and the newline.
	lineOverhead = 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendLine(segment, entry []byte) []byte {
	return fmt.Appendf(segment, "%08x %s\n", crc32.Checksum(entry, castagnoli), entry)
}

// readFrom returns a file's bytes from an offset on.
func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
}

// parseLines returns the entries in some whole lines of the file at path. A line
// that fails its checksum is returned whole, which Decode will refuse.
func parseLines(path string, data []byte) ([][]byte, error) {
	var entries [][]byte
	for line := range bytes.Lines(data) {
		if bytes.HasPrefix([]byte(segmentHeader), line) { // all of it, or as far as a crash let it get
			continue
		}
		var version int
		if _, err := fmt.Sscanf(string(line[:min(len(line), 20)]), segmentMagic+"%d\n", &version); err == nil && version > 1 {
			return nil, fmt.Errorf("%s: %w", path, ErrNewer)
		}
		line = bytes.TrimSuffix(line, []byte("\n"))
		sum, entry, _ := bytes.Cut(line, []byte(" "))
		if string(sum) != fmt.Sprintf("%08x", crc32.Checksum(entry, castagnoli)) {
			entry = append([]byte("?"), line...) // so that it cannot pass for an entry
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
