package merge

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// lines turns "a|b" into two lines, and <, = and > into the markers.
func lines(text string) []byte {
	if text == "" {
		return []byte{}
	}
	return []byte(strings.NewReplacer("<|", markYours, "|=|", "\n"+markBetween, "=|", markBetween, ">|", markKgen, "|", "\n").Replace(text + "|"))
}

func TestText(t *testing.T) {
	for name, c := range map[string]struct{ base, yours, kgens, want string }{
		"different lines":            {"a|b|c", "A|b|c", "a|b|C", "A|b|C"},
		"neighbouring lines":         {"a|b", "A|b", "a|B", "A|B"},
		"the same change":            {"a|b", "A|b|c", "A|b", "A|b|c"},
		"the same line":              {"a|b|c|d", "a|1|c|d", "a|2|c|D", "a|<|1|=|2|>|c|D"},
		"a change inside a deletion": {"a|b|c|d", "a|b|C|d", "a|d", "a|<|b|C|=|>|d"},
		"two new targets":            {"a", "a|x:|\t1", "a|y:|\t2", "a|x:|\t1|y:|\t2"},
		"one new target, twice":      {"a", "a|x:|\t1", "a|x:|\t2", "a|<|x:|\t1|=|x:|\t2|>"},
		"two new steps":              {"a:", "a:|\t1", "a:|\t2", "a:|<|\t1|=|\t2|>"},
		"a step of a deleted target": {"a:|b:|\t1", "a:|b:|\t1|\t2", "a:", "a:|<|b:|\t1|\t2|=|>"},
		"an empty base":              {"", "a", "a", "a"},
	} {
		got, clean := Text(lines(c.base), lines(c.yours), lines(c.kgens))
		if string(got) != string(lines(c.want)) || clean == strings.Contains(c.want, "<") || HasConflict(got) == clean {
			t.Errorf("%s: got (clean: %v)\n%s\nwant\n%s", name, clean, got, lines(c.want))
		}
	}
}

func TestMissingFinalNewlineIsNoChange(t *testing.T) {
	if got, clean := Text([]byte("a\nb\n"), []byte("A\nb"), []byte("a\nb\nc\n")); string(got) != "A\nb\nc\n" || !clean {
		t.Errorf("got %q", got)
	}
}

func TestUnrelatedKeepsBothOfEveryDifference(t *testing.T) {
	if got, clean := Unrelated(lines("a|1|c"), lines("a|2|c")); string(got) != string(lines("a|<|1|=|2|>|c")) || clean {
		t.Errorf("got %q", got)
	}
}

func TestNoAddedLineIsLostOrDoubled(t *testing.T) {
	base := strings.Fields("0 1 2 3 4 5 6 7")
	edit := func(t *rapid.T, side string) (text []byte, added, removed []string) {
		var out []string
		for i, line := range base {
			choice := rapid.IntRange(0, 7).Draw(t, side)
			if choice < 2 {
				added = append(added, fmt.Sprint(side, i))
				out = append(out, added[len(added)-1])
			}
			if choice == 1 || choice == 2 {
				removed = append(removed, line)
			} else {
				out = append(out, line)
			}
		}
		return lines(strings.Join(out, "|")), added, removed
	}
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" && seed.Set("1") != nil {
		t.Fatal("cannot seed rapid")
	}
	rapid.Check(t, func(t *rapid.T) {
		yours, addedByYou, removedByYou := edit(t, "y")
		kgens, addedByKgen, removedByKgen := edit(t, "k")
		merged, clean := Text(lines(strings.Join(base, "|")), yours, kgens)
		got, removed := "\n"+string(merged), slices.Concat(removedByYou, removedByKgen)
		for _, line := range slices.Concat(addedByYou, addedByKgen, base) {
			want := 1
			if slices.Contains(removed, line) {
				want = 0
			}
			if n := strings.Count(got, "\n"+line+"\n"); n != want && (clean || want == 1 && !slices.Contains(base, line)) {
				t.Fatalf("%s is there %d times:%s", line, n, got)
			}
		}
	})
}
