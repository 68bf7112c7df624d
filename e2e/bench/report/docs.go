package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The tables in benchmarks.md lie between these lines.
const (
	beginMarker = "<!-- results: begin -->"
	endMarker   = "<!-- results: end -->"
)

const newPage = "# Benchmarks\n\n![Generated services beside their peers](benchmarks.svg)\n\n## Results\n\n" + beginMarker + "\n" + endMarker + "\n"

// Write merges r into benchmarks.json in dir, and from that renews the chart
// benchmarks.svg and the tables in benchmarks.md. order is as for Merge, and
// headlines names the rows of the chart.
func (r Results) Write(dir string, order, headlines []string) error {
	base := filepath.Join(dir, "benchmarks")
	text, err := readOr(base+".json", "{}")
	if err != nil {
		return err
	}
	var stored Results
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return fmt.Errorf("read %s.json: %w", base, err)
	}
	merged := stored.Merge(r, order)
	data, err := json.MarshalIndent(merged, "", "  ")
	if err != nil {
		return err
	}
	// The figures go first: they are what takes minutes to get again.
	if err := os.WriteFile(base+".json", append(data, '\n'), 0o644); err != nil {
		return err
	}
	if err := os.WriteFile(base+".svg", []byte(merged.Chart(headlines)), 0o644); err != nil {
		return err
	}

	page, err := readOr(base+".md", newPage)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(page, beginMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s.md has no place for the tables: add the lines %s and %s", base, beginMarker, endMarker)
	}
	return os.WriteFile(base+".md", []byte(before+beginMarker+"\n\n"+merged.Markdown()+"\n"+endMarker+after), 0o644)
}

func readOr(path, ifMissing string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ifMissing, nil
	}
	return string(text), err
}
