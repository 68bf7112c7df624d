// Package report turns the benchmark's samples into verdicts, tables and a chart.
package report

import "slices"

// Results are the figures of one run of the benchmark, or of several merged.
type Results struct {
	Rows  []Row  `json:"rows"`
	Sizes []Size `json:"sizes"`
}

// Unit is what a row's values measure.
type Unit string

// The units. Only of Rate is more better.
const (
	Rate    Unit = "records/s"
	Latency Unit = "ms at p99"
	Memory  Unit = "MiB"
	Seconds Unit = "s"
)

// Row is one kind of work. Its figures come from one run, and compare only with each other.
type Row struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Unit    Unit     `json:"unit"`
	Setting string   `json:"setting"` // the machine and the servers
	Entries []Entry  `json:"entries"`
	Targets []Target `json:"targets,omitempty"`
}

// Entry is one contestant's runs.
type Entry struct {
	Name      string   `json:"name"`
	Generated bool     `json:"generated"` // by this checkout's kgen
	Records   int      `json:"records"`
	Samples   []Sample `json:"samples"`
}

// Sample is one valid run. What was not measured is zero.
type Sample struct {
	Value       float64 `json:"value"`
	CPUMicros   float64 `json:"cpu_us_per_record,omitempty"`
	PeakMiB     float64 `json:"peak_mib,omitempty"`
	StoredBytes float64 `json:"stored_bytes_per_record,omitempty"`
}

// Size is how much Go a profile's service has. Files and Lines leave out the engine.
type Size struct {
	Profile string `json:"profile"`
	Flags   string `json:"flags,omitempty"`
	Files   int    `json:"files"`
	Lines   int    `json:"lines"`

	EngineLines int `json:"engine_lines"`
}

// spread sums up one figure over several runs.
type spread struct{ low, median, high float64 }

func (e Entry) spread(figure func(Sample) float64) spread {
	var values []float64
	for _, s := range e.Samples {
		values = append(values, figure(s))
	}
	slices.Sort(values)
	n := len(values)
	if n == 0 {
		return spread{}
	}
	return spread{low: values[0], median: (values[(n-1)/2] + values[n/2]) / 2, high: values[n-1]}
}

func (e Entry) value() spread { return e.spread(func(s Sample) float64 { return s.Value }) }

// Merge returns r with the rows that newer has replaced. order names the rows
// that exist; any other is dropped.
func (r Results) Merge(newer Results, order []string) Results {
	merged := Results{Sizes: r.Sizes}
	if len(newer.Sizes) > 0 {
		merged.Sizes = newer.Sizes
	}
	rows := map[string]Row{}
	for _, row := range slices.Concat(r.Rows, newer.Rows) {
		rows[row.Name] = row
	}
	for _, name := range order {
		if row, ok := rows[name]; ok {
			merged.Rows = append(merged.Rows, row)
		}
	}
	return merged
}

// median returns a contestant's median, if it ran.
func (r Row) median(name string, figure Figure) (float64, bool) {
	i := slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return 0, false
	}
	return r.Entries[i].spread(figure.of).median, true
}
