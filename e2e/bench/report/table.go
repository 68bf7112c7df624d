package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Markdown returns every figure, in tables that read in a terminal too.
func (r Results) Markdown() string {
	var sections []string
	for _, row := range r.Rows {
		sections = append(sections, row.markdown())
	}
	if len(r.Sizes) > 0 {
		cells := [][]string{{"Profile", "With", "Files", "Lines", "Lines in the engine"}}
		for _, s := range r.Sizes {
			flags := ""
			if s.Flags != "" {
				flags = "`" + s.Flags + "`"
			}
			cells = append(cells, []string{"`" + s.Profile + "`", flags, strconv.Itoa(s.Files), grouped(s.Lines), grouped(s.EngineLines)})
		}
		sections = append(sections, "### Size of the generated code\n\n"+table(cells))
	}
	if len(r.Rows) > 0 {
		sections = append(sections, "### Measured on\n\n"+table(r.settings()))
	}
	return strings.Join(sections, "\n")
}

func (r Row) markdown() string {
	cells := [][]string{{"Contestant", "Median, " + string(r.Unit), "Range", "CPU, µs/record", "Peak MiB", "Bytes/record", "Records", "Runs"}}
	for _, e := range r.Entries {
		value := e.value()
		line := []string{e.Name, short(value.median), short(value.low) + "–" + short(value.high)}
		for _, figure := range []func(Sample) float64{
			func(s Sample) float64 { return s.CPUMicros },
			func(s Sample) float64 { return s.PeakMiB },
			func(s Sample) float64 { return s.StoredBytes },
		} {
			line = append(line, short(e.spread(figure).median))
		}
		cells = append(cells, append(line, grouped(e.Records), strconv.Itoa(len(e.Samples))))
	}
	text := fmt.Sprintf("### %s (`%s`)\n\n%s", r.Title, r.Name, table(cells))

	judged := [][]string{{"Target", "Measured", "Verdict"}}
	for _, v := range r.verdicts() {
		word := "**missed**"
		if v.met {
			word = "met"
		}
		judged = append(judged, []string{v.target, v.measured, word})
	}
	if len(judged) > 1 {
		text += "\n" + table(judged)
	}
	return text
}

// settings returns a line for each different Setting, with the rows that had it.
func (r Results) settings() [][]string {
	cells := [][]string{{"Rows", "Setting"}}
	for _, row := range r.Rows {
		name := "`" + row.Name + "`"
		if i := slices.IndexFunc(cells, func(line []string) bool { return line[1] == row.Setting }); i > 0 {
			cells[i][0] += ", " + name
		} else {
			cells = append(cells, []string{name, row.Setting})
		}
	}
	return cells
}

// table lines up cells under the heading in their first line, and leaves out
// the columns that are empty.
func table(cells [][]string) string {
	lines := make([]string, len(cells)+1)
	for column, heading := range cells[0] {
		width := 0
		for _, line := range cells[1:] {
			width = max(width, utf8.RuneCountInString(line[column]))
		}
		if width == 0 {
			continue
		}
		width = max(width, utf8.RuneCountInString(heading))
		lines[0] += fmt.Sprintf("| %-*s ", width, heading)
		lines[1] += "|" + strings.Repeat("-", width+2)
		for i, line := range cells[1:] {
			lines[i+2] += fmt.Sprintf("| %-*s ", width, line[column])
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}

// short gives three figures of v, or nothing for what was not measured.
func short(v float64) string {
	switch {
	case v == 0:
		return ""
	case v >= 999_500:
		return short(v/1e6) + "M"
	case v >= 999.5:
		return short(v/1e3) + "k"
	case v >= 99.95:
		return fmt.Sprintf("%.0f", v)
	case v >= 9.995:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

// grouped gives n with commas, or nothing for zero.
func grouped(n int) string {
	switch {
	case n == 0:
		return ""
	case n < 1000:
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
