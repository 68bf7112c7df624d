package fleet

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"teams/orders-v2.eu": "teams/orders-v2.eu",
		`a"] --> b`:          "a#34;#93;#32;#45;#45;#62;#32;b",
		"_x_ <i>#9;%%\n`":    "#95;x#95;#32;#60;i#62;#35;9#59;#37;#8203;#37;#10;#96;",
		"$$fa:fa-car":        "#36;#8203;#36;fa#58;#8203;fa-car",
		"www.clicks":         "www#46;clicks",
		"支付":                 "支付",
	} {
		if got := label(name); got != want {
			t.Errorf("label(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestLargeFleetsAreSplitWithinMermaidsLimits(t *testing.T) {
	line := regexp.MustCompile(`(?m)^  (\w+)(\S*) --> (\w+)(\S*)$`)
	for _, tc := range []struct{ projects, perTopic, nameLen int }{{1200, 1200, 1}, {1200, 3, 1}, {300, 3, 400}} {
		var f Fleet
		for i := range tc.projects {
			dir := fmt.Sprint(strings.Repeat("x", tc.nameLen), i)
			if f.Projects = append(f.Projects, Project{Dir: dir}); i%tc.perTopic == 0 {
				f.Topics = append(f.Topics, Topic{Name: fmt.Sprint(i), Writers: []string{dir}})
			} else {
				last := &f.Topics[len(f.Topics)-1]
				last.Readers = append(last.Readers, dir)
			}
		}
		drawn, topics := map[string]bool{}, 0
		for _, diagram := range f.Diagrams() {
			edges, labelled := line.FindAllStringSubmatch(diagram, -1), map[string]bool{}
			if len(edges) > maxEdges || len(diagram) > maxBytes {
				t.Errorf("%v: a diagram has %d edges in %d bytes", tc, len(edges), len(diagram))
			}
			for _, e := range edges {
				drawn[e[1]+e[3]] = true
				for _, node := range [][]string{e[1:3], e[3:5]} {
					if labelled[node[0]] == (node[1] != "") {
						t.Fatalf("%v: %s must have its label where it first appears, and only there", tc, node[0])
					}
					labelled[node[0]] = true
				}
			}
			topics += strings.Count(diagram, `(["`)
		}
		if len(drawn) != tc.projects {
			t.Errorf("%v: %d edges were drawn", tc, len(drawn))
		}
		if tc.perTopic < maxEdges && topics != len(f.Topics) {
			t.Errorf("%v: %d topics were drawn %d times, though each fits one diagram", tc, len(f.Topics), topics)
		}
	}
}
