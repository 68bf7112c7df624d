package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	margin     = 20
	nameRight  = 150
	barLeft    = 215
	barSpan    = 510
	barHeight  = 16
	lineHeight = 22
)

const (
	generatedColor = "#1f6feb"
	peerColor      = "#afb8c1"
)

// Chart draws, as SVG, the rows with these names, whose unit must be Rate. Each
// has its own scale, from zero.
func (r Results) Chart(names []string) string {
	var body strings.Builder
	y := margin
	for _, row := range r.Rows {
		if slices.Contains(names, row.Name) {
			y = row.draw(&body, y) + lineHeight/2
		}
	}
	fmt.Fprintf(&body, `<text x="%d" y="%d" fill="#59636e">Records a second: more is better. A bar is the median, and its line the range of the runs.</text>`+"\n", margin, y+barHeight)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328" role="img">
<title>Generated services beside their peers, in records a second</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[3]s</svg>
`, chartWidth, y+barHeight+margin, &body)
}

// draw writes the row from y down, and returns where it ends.
func (r Row) draw(svg *strings.Builder, y int) int {
	const baseline = 13
	fmt.Fprintf(svg, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", margin, y+baseline, html.EscapeString(r.Title))
	var highest float64
	for _, e := range r.Entries {
		highest = max(highest, e.value().high)
	}
	x := func(v float64) float64 { return barLeft + barSpan*v/highest }
	for _, e := range r.Entries {
		y += lineHeight
		value, color := e.value(), peerColor
		if e.Generated {
			color = generatedColor
		}
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", nameRight, y+baseline, html.EscapeString(e.Name))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", barLeft, y, x(value.median)-barLeft, barHeight, color)
		fmt.Fprintf(svg, `<path d="M%.1f %dH%.1f" stroke="#1f2328"/>`+"\n", x(value.low), y+barHeight/2, x(value.high))
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", barLeft-8, y+baseline, short(value.median))
	}
	return y + lineHeight
}
