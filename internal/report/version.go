package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/kgen/kgen/generator"
)

// Version is the report of kgen version. Its fields are those of a lock.
type Version struct {
	header
	Kgen  string          `json:"kgen"`
	Build generator.Build `json:"build"`
}

// NewVersion returns the report of a build of this kgen.
func NewVersion(build generator.Build) Version {
	return Version{header{jsonVersion}, generator.Version, build}
}

// Text implements Report.
func (v Version) Text() string {
	var out strings.Builder
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "  %-8s  %s\n", name, value)
		}
	}
	fmt.Fprintln(&out, "kgen version", v.Kgen)
	line("build", v.Build.ID())
	line("revision", v.Build.Revision)
	if !v.Build.Time.IsZero() {
		line("time", v.Build.Time.Format(time.RFC3339))
	}
	line("module", v.Build.Module)
	line("digest", v.Build.Digest)
	return out.String()
}
