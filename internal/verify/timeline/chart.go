package timeline

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
)

// The chart's measures, in pixels.
const (
	left, right, width       = 190.0, 1080.0, 1100.0
	faultRow, laneRow, plotH = 17.0, 40.0, 190.0
	heading                  = 34.0
	barWidth                 = 3.0
)

// A chart is shapes on one time axis. Each has a CSS class, and a title to show
// under the pointer.
type chart struct {
	Width, Height float64
	Boxes         []box
	Lines         []line
	Labels        []label

	began   time.Time
	seconds float64
}

type box struct {
	X, Y, W, H   float64
	Class, Title string
}

type line struct{ Points, Class, Title string }

type label struct {
	X, Y        float64
	Class, Text string
}

func draw(r *verify.Result) chart {
	c := chart{Width: width, began: r.Began, seconds: max(r.Seconds, 1)}
	h := r.History
	c.faults(h)
	top := c.Height
	c.instances(h)
	if len(h.Commits) > 0 {
		c.commits(h, r.Topics)
	}
	for _, f := range h.Faults {
		c.Boxes = slices.Insert(c.Boxes, 0, c.span(f.Span, top+heading, c.Height-top-heading, "shade", f.Name))
	}
	c.findings(r.Findings)
	c.axis()
	return c
}

func (c *chart) x(at time.Time) float64 { return c.xOf(at.Sub(c.began).Seconds()) }

func (c *chart) xOf(seconds float64) float64 {
	return math.Round(10*(left+(right-left)*min(max(seconds/c.seconds, 0), 1))) / 10
}

// span leaves a gap at its end, so that neighbours can be told apart.
func (c *chart) span(s history.Span, y, h float64, class, title string) box {
	title = fmt.Sprintf("%s: %.1f s to %.1f s", title, s.From.Sub(c.began).Seconds(), s.To.Sub(c.began).Seconds())
	return box{c.x(s.From), y, max(1.5, math.Round(c.x(s.To)-c.x(s.From)-1.5)), h, class, title}
}

func (c *chart) section(title string) {
	c.Labels = append(c.Labels, label{0, c.Height + heading - 10, "section", title})
	c.Height += heading
}

func (c *chart) faults(h history.History) {
	c.section("Faults, each until the service had recovered")
	var rows []string
	for _, f := range h.Faults {
		if !slices.Contains(rows, f.Name) {
			c.Labels = append(c.Labels, label{left - 10, c.Height + float64(len(rows))*faultRow + 11, "row", f.Name})
			rows = append(rows, f.Name)
		}
		y := c.Height + float64(slices.Index(rows, f.Name))*faultRow
		c.Boxes = append(c.Boxes, c.span(f.Span, y+1, faultRow-4, "fault", strings.TrimSpace(f.Name+" "+f.Process)))
	}
	c.Height += float64(len(rows)) * faultRow
}

func (c *chart) instances(h history.History) {
	c.section("Instances, with their handler calls and sends")
	var instances []string
	for _, p := range h.Processes {
		instances = append(instances, p.Instance)
	}
	slices.Sort(instances)
	instances = slices.Compact(instances)
	activity, busiest := c.activity(h)

	for _, p := range h.Processes {
		y := c.Height + float64(slices.Index(instances, p.Instance))*laneRow
		floor := y + laneRow - 10
		life := c.span(history.Span{From: p.Started, To: p.Ended}, y, laneRow-10, "life", p.Name+" "+p.Fate())
		c.Boxes = append(c.Boxes, life)
		for _, pause := range p.Pauses {
			c.Boxes = append(c.Boxes, c.span(pause, y, laneRow-10, "paused", p.Name+" is paused"))
		}
		var bars strings.Builder
		for column, n := range activity[p.Name] {
			if x := left + float64(column)*barWidth; n > 0 {
				top := floor - (laneRow-22)*math.Sqrt(float64(n)/float64(busiest))
				fmt.Fprintf(&bars, "%.0f,%.0f %.0f,%.1f %.0f,%.1f %.0f,%.0f ", x, floor, x, top, x+barWidth, top, x+barWidth, floor)
			}
		}
		c.Lines = append(c.Lines, line{bars.String(), "work", p.Name})
		end := "stopped"
		if p.Killed || p.Stopped.IsZero() {
			end = "killed"
		}
		c.Boxes = append(c.Boxes, box{life.X + life.W - 2, y, 3, laneRow - 10, end, life.Title})
		if life.W > 22 {
			c.Labels = append(c.Labels, label{life.X + 4, y + 11, "name", p.Name})
		}
	}
	for i, instance := range instances {
		c.Labels = append(c.Labels, label{left - 10, c.Height + float64(i)*laneRow + 19, "row", "instance " + instance})
	}
	c.Height += float64(len(instances))*laneRow - 10
}

// activity counts each process's handler calls and sends, by column.
func (c *chart) activity(h history.History) (counts map[string][]int, busiest int) {
	counts = make(map[string][]int)
	add := func(process string, at time.Time) {
		if counts[process] == nil {
			counts[process] = make([]int, int(math.Ceil((right-left)/barWidth))+1)
		}
		column := int((c.x(at) - left) / barWidth)
		counts[process][column]++
		busiest = max(busiest, counts[process][column])
	}
	for _, run := range h.Runs {
		add(run.Process, run.Began)
	}
	for _, s := range h.Sends {
		if s.Outcome != history.Unreported {
			add(s.Process, s.Time)
		}
	}
	return counts, busiest
}

// commits draws each partition's committed offset as a staircase.
func (c *chart) commits(h history.History, topics []verify.TopicResult) {
	c.section("Committed offset of each partition")
	commits := slices.SortedStableFunc(slices.Values(h.Commits), func(a, b history.Commit) int { return a.Answered.Compare(b.Answered) })
	highest, places := int64(1), make(map[int32]bool)
	for _, commit := range commits {
		highest, places[commit.Partition] = max(highest, commit.Offset), true
	}
	y := func(offset int64) float64 { return c.Height + plotH*(1-float64(offset)/float64(highest)) }
	for _, place := range slices.Sorted(maps.Keys(places)) {
		var points strings.Builder
		var last int64
		for _, commit := range commits {
			if commit.Partition == place {
				x := c.x(commit.Answered)
				fmt.Fprintf(&points, "%.1f,%.1f %.1f,%.1f ", x, y(last), x, y(commit.Offset))
				last = commit.Offset
			}
		}
		topic, partition := probe.Locate(place)
		name, colour := fmt.Sprint("partition ", partition), int(partition)
		if len(topics) > 1 {
			name, colour = name+" of "+topics[topic].Topic, topic
		}
		c.Lines = append(c.Lines, line{points.String(), fmt.Sprint("commit p", colour%6), fmt.Sprintf("%s, ending at %d", name, last)})
	}
	c.Labels = append(c.Labels, label{left - 10, y(highest) + 9, "row", fmt.Sprint(highest)}, label{left - 10, y(0), "row", "0"})
	c.Height += plotH
}

// findings marks where the story of each ends.
func (c *chart) findings(findings []verify.Finding) {
	for _, f := range findings {
		for _, m := range slices.Backward(f.Story) {
			if m.Seconds != nil {
				x := c.xOf(*m.Seconds)
				c.Lines = append(c.Lines, line{fmt.Sprintf("%.1f,%.0f %.1f,%.0f", x, heading, x, c.Height), "finding", string(f.Kind) + ": " + f.Detail})
				break
			}
		}
	}
}

func (c *chart) axis() {
	step := 1.0
	for i := 0; c.seconds/step > 15; i++ {
		step *= []float64{2, 2.5, 2}[i%3]
	}
	c.Height += 6
	c.Lines = append(c.Lines, line{Points: fmt.Sprintf("%.0f,%.0f %.0f,%.0f", left, c.Height, right, c.Height), Class: "axis"})
	for s := 0.0; s <= c.seconds; s += step {
		c.Labels = append(c.Labels, label{c.xOf(s), c.Height + 16, "tick", fmt.Sprintf("%.0f s", s)})
	}
	c.Height += 24
}
