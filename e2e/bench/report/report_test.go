package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func entry(name string, values ...float64) Entry {
	e := Entry{Name: name, Generated: name == "kgen", Records: 1_002_000}
	for _, v := range values {
		e.Samples = append(e.Samples, Sample{Value: v, CPUMicros: 1.5})
	}
	return e
}

func row(name string, entries ...Entry) Row {
	return Row{Name: name, Title: "<" + name + ">", Unit: Rate, Setting: "a machine", Entries: entries}
}

func TestSpread(t *testing.T) {
	if got := entry("odd", 9, 1, 2).value(); got != (spread{1, 2, 9}) {
		t.Errorf("of three: %v", got)
	}
	if got := entry("even", 4, 1, 9, 2).value(); got != (spread{1, 3, 9}) {
		t.Errorf("of four: %v", got)
	}
}

func TestShort(t *testing.T) {
	for v, want := range map[float64]string{0: "", 1.234: "1.23", 9.999: "10.0", 256.4: "256", 999.7: "1.00k", 32_640: "32.6k", 999_900: "1.00M"} {
		if got := short(v); got != want {
			t.Errorf("short(%v) = %q, want %q", v, got, want)
		}
	}
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		rule            Rule
		bound, of, peer float64
		measured        string
		met             bool
	}{
		{Times, 0.8, 80, 100, "0.80×", true},
		{Times, 0.8, 79.9, 100, "0.79×", false},
		{AtMost, 1, 100, 100, "1.00×", true},
		{AtMost, 1, 100.1, 100, "1.01×", false},
		{Within, 5, 2, 9, "-7.0", true},
		{Within, 5, 9, 2, "+7.0", false},
		{Near, 20, 120, 100, "20.0%", true},
		{Near, 20, 80, 100, "25.0%", false},
		{Under, 256, 255, 0, "255", true},
		{Under, 256, 256, 0, "256", false},
	} {
		if got := (Target{Rule: c.rule, Bound: c.bound}).judge(c.of, c.peer, Rate); got.measured != c.measured || got.met != c.met {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestTargetJudgesItsFigure(t *testing.T) {
	r := row("a",
		Entry{Name: "x10", Samples: []Sample{{Value: 100, CPUMicros: 3, PeakMiB: 55}}},
		Entry{Name: "x1", Samples: []Sample{{Value: 100, CPUMicros: 2, PeakMiB: 50}}})
	r.Targets = []Target{{Of: "x10", Rule: Near, Bound: 30, Peer: "x1", In: CPU}, {Of: "x10", Rule: Near, Bound: 30, Peer: "x1", In: Peak}}
	want := []verdict{{"x10 within 30% of x1, in CPU per record", "50.0%", false}, {"x10 within 30% of x1, in peak memory", "10.0%", true}}
	if got := r.verdicts(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRowAsMarkdown(t *testing.T) {
	r := row("a", entry("kgen", 1000, 3000, 2000), entry("peer", 4000))
	r.Targets = []Target{{Of: "kgen", Rule: Times, Bound: 0.8, Peer: "peer"}, {Of: "kgen", Rule: Times, Bound: 4, Peer: "absent"}}
	want := "### <a> (`a`)" + `

| Contestant | Median, records/s | Range       | CPU, µs/record | Records   | Runs |
|------------|-------------------|-------------|----------------|-----------|------|
| kgen       | 2.00k             | 1.00k–3.00k | 1.50           | 1,002,000 | 3    |
| peer       | 4.00k             | 4.00k–4.00k | 1.50           | 1,002,000 | 1    |

| Target                  | Measured | Verdict    |
|-------------------------|----------|------------|
| kgen at least 0.8× peer | 0.50×    | **missed** |
`
	if got := r.markdown(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestChartDrawsTheNamedRowsToScale(t *testing.T) {
	results := Results{Rows: []Row{row("a", entry("kgen", 50), entry("peer", 100)), row("b", entry("kgen", 7), entry("peer", 9))}}
	type rect struct {
		Width string `xml:"width,attr"`
		Fill  string `xml:"fill,attr"`
	}
	var svg struct {
		Rects []rect `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(results.Chart([]string{"a"})), &svg); err != nil {
		t.Fatal(err)
	}
	if want := []rect{{"100%", "#fff"}, {"255.0", generatedColor}, {"510.0", peerColor}}; !slices.Equal(svg.Rects, want) {
		t.Errorf("got %v, want %v", svg.Rects, want)
	}
}

func TestWriteMergesByRowAndKeepsTheProse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "benchmarks.md")
	if err := os.WriteFile(path, []byte("Method\n"+beginMarker+"\nstale\n"+endMarker+"\nLimits\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	first := Results{
		Rows:  []Row{row("b", entry("kgen", 111)), row("c", entry("kgen", 222)), row("gone", entry("kgen", 333))},
		Sizes: []Size{{Profile: "p", Files: 1, Lines: 444}},
	}
	if err := first.Write(dir, []string{"b", "c", "gone"}, nil); err != nil {
		t.Fatal(err)
	}
	second := Results{Rows: []Row{row("c", entry("kgen", 555)), row("a", entry("kgen", 666))}}
	if err := second.Write(dir, []string{"a", "b", "c"}, nil); err != nil {
		t.Fatal(err)
	}

	page, err := readOr(path, "")
	if err != nil {
		t.Fatal(err)
	}
	rest, found := page, false
	for _, want := range []string{"Method", "666", "111", "555", "444", "Limits"} {
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, page)
		}
	}
	for _, old := range []string{"stale", "222", "333"} {
		if strings.Contains(page, old) {
			t.Errorf("%q is still in:\n%s", old, page)
		}
	}
}

func TestWriteLeavesAPageWithoutMarkers(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "benchmarks.md")
	if err := os.WriteFile(path, []byte("prose"), 0o644); err != nil {
		t.Fatal(err)
	}
	err := Results{}.Write(dir, nil, nil)
	if page, _ := readOr(path, ""); err == nil || page != "prose" {
		t.Errorf("error %v, and the page is %q", err, page)
	}
}
