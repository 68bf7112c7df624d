package fleet

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid refuses a diagram of over 500 edges or 50,000 characters, and a diagram cannot
// raise either limit.
const (
	maxEdges = 500
	maxBytes = 50_000
)

const diagramHead = "flowchart LR\n  classDef mismatch stroke:#d1242f,stroke-width:3px\n"

// A node is a project or a topic.
type node struct {
	id, shape string
	edges     []*edge
	seen      bool
}

type edge struct {
	from, to *node
	seen     bool
}

// Diagrams returns Mermaid flowcharts of who writes and reads which topic. There is one,
// unless that would pass Mermaid's limits. What is connected then stays in one diagram if
// it fits, and otherwise a node may appear in several.
func (f Fleet) Diagrams() []string {
	diagrams, current := []string{}, newDiagram()
	next := func() { diagrams, current = append(diagrams, current.text.String()), newDiagram() }
	for _, start := range f.nodes() {
		edges := connected(start)
		if current.edges > 0 && !current.fits(edges...) {
			next()
		}
		for _, e := range edges {
			if !current.fits(e) {
				next()
			}
			current.add(e)
		}
	}
	if current.edges > 0 {
		next()
	}
	return diagrams
}

// nodes links the projects to their topics, and returns the topics.
func (f Fleet) nodes() (topics []*node) {
	type subject struct{ topic, dir string }
	marks := map[subject]string{}
	for _, m := range f.Mismatches {
		if m.Topic != "" {
			marks[subject{topic: m.Topic}] = ":::mismatch"
			continue
		}
		for _, dir := range m.Projects {
			marks[subject{dir: dir}] = ":::mismatch"
		}
	}
	projects := map[string]*node{}
	for i := range f.Projects {
		p := &f.Projects[i]
		projects[p.Dir] = &node{id: fmt.Sprint("p", i), shape: `["` + label(p.title()) + "<br/>" + label(string(p.Spec.Semantics)) + `"]` + marks[subject{dir: p.Dir}]}
	}
	link := func(from, to *node) {
		e := &edge{from: from, to: to}
		from.edges, to.edges = append(from.edges, e), append(to.edges, e)
	}
	for i, t := range f.Topics {
		topic := &node{id: fmt.Sprint("t", i), shape: `(["` + label(t.Name) + `"])` + marks[subject{topic: t.Name}]}
		for _, dir := range t.Writers {
			link(projects[dir], topic)
		}
		for _, dir := range t.Readers {
			link(topic, projects[dir])
		}
		topics = append(topics, topic)
	}
	return topics
}

func (p *Project) title() string {
	if p.Dir == "." {
		return p.Spec.Name
	}
	return p.Dir
}

// connected returns the edges that start leads to, nearest first, unless an earlier call has.
func connected(start *node) (edges []*edge) {
	for queue := []*node{start}; len(queue) > 0; queue = queue[1:] {
		if queue[0].seen {
			continue
		}
		queue[0].seen = true
		for _, e := range queue[0].edges {
			if !e.seen {
				e.seen, edges, queue = true, append(edges, e), append(queue, e.from, e.to)
			}
		}
	}
	return edges
}

type diagram struct {
	text  strings.Builder
	has   map[*node]bool
	edges int
}

func newDiagram() *diagram {
	d := &diagram{has: map[*node]bool{}}
	d.text.WriteString(diagramHead)
	return d
}

func (d *diagram) fits(edges ...*edge) bool {
	size, added := d.text.Len(), map[*node]bool{}
	for _, e := range edges {
		size += len(d.line(e, added))
	}
	return d.edges+len(edges) <= maxEdges && size <= maxBytes
}

func (d *diagram) add(e *edge) {
	d.text.WriteString(d.line(e, d.has))
	d.edges++
}

// line gives a node its shape where it first appears, and notes that in added.
func (d *diagram) line(e *edge, added map[*node]bool) string {
	name := func(n *node) string {
		if d.has[n] || added[n] {
			return n.id
		}
		added[n] = true
		return n.id + n.shape
	}
	return "  " + name(e.from) + " --> " + name(e.to) + "\n"
}

const zeroWidthSpace = "#8203;"

// label writes as Mermaid's entities whatever it could take for its own syntax, for
// Markdown or for HTML. Inside a word, - . and / are safe, apart from Markdown's www. links.
func label(text string) string {
	var out strings.Builder
	inWord := false
	for i, r := range text {
		isLetter := unicode.IsLetter(r) || unicode.IsDigit(r)
		if isLetter || inWord && strings.ContainsRune("-./", r) && !strings.HasSuffix(text[:i], "www") {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
		// Mermaid looks for $$formulas$$ and fa:fa-icons once the entities are decoded.
		if rest := text[i:]; strings.HasPrefix(rest, "$$") || strings.HasPrefix(rest, "%%") || strings.HasPrefix(rest, ":fa-") {
			out.WriteString(zeroWidthSpace)
		}
		inWord = isLetter
	}
	return out.String()
}
