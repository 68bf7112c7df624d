package merge

import (
	"slices"
	"strings"
	"testing"
)

// moduleOf turns "a@1 b@2?" into a tidy module. A question mark makes a requirement indirect.
func moduleOf(requirements string) Module {
	var direct, indirect, sum string
	for _, word := range strings.Fields(requirements) {
		name, minor, _ := strings.Cut(strings.TrimSuffix(word, "?"), "@")
		line := "x.example/" + name + " v1." + minor + ".0"
		if sum += line + " h1:x=\n"; strings.HasSuffix(word, "?") {
			indirect += "\t" + line + " // indirect\n"
		} else {
			direct += "\t" + line + "\n"
		}
	}
	mod := "module m\n\ngo 1.26.0\n"
	for _, block := range []string{direct, indirect} {
		if strings.Count(block, "\n") == 1 {
			mod += "\nrequire " + block[1:]
		} else if block != "" {
			mod += "\nrequire (\n" + block + ")\n"
		}
	}
	return Module{[]byte(mod), []byte(sum)}
}

func TestModules(t *testing.T) {
	for name, c := range map[string]struct{ base, yours, kgens, mod, sum, unneeded string }{
		"a bot's update is no drift":      {"a@1 b@1?", "a@10", "a@1 b@1?", "a@10", "a@10", ""},
		"the higher version wins":         {"a@1 b@1", "a@10 b@1 c@1", "a@2 b@2", "a@10 b@2 c@1", "a@2 a@10 b@1 b@2 c@1", ""},
		"what is needed comes back":       {"a@1 b@1", "a@1", "a@1 b@1", "a@1 b@1", "a@1 b@1", ""},
		"an indirect one becomes direct":  {"a@1 b@1 c@1?", "a@1 b@1 c@1?", "a@1 b@1 c@1", "a@1 b@1 c@1", "a@1 b@1 c@1", ""},
		"what nothing needs goes":         {"a@1 b@1", "a@1 b@1", "a@1 c@1", "a@1 c@1", "a@1 c@1", ""},
		"what the team imports stays":     {"a@1 used@1", "a@1 used@1", "a@1", "a@1 used@1", "a@1 used@1", "x.example/used"},
		"what the team's may need, stays": {"a@1 b@1", "a@1 b@1 c@1", "a@1", "a@1 b@1 c@1", "a@1 b@1 c@1", "x.example/b"},
	} {
		got, unneeded, err := Modules(moduleOf(c.base).Mod, moduleOf(c.yours), moduleOf(c.kgens), func(path string) bool { return path == "x.example/used" })
		if err != nil || string(got.Mod) != string(moduleOf(c.mod).Mod) || string(got.Sum) != string(moduleOf(c.sum).Sum) || !slices.Equal(unneeded, strings.Fields(c.unneeded)) {
			t.Errorf("%s: got %v, %v and\n%s\n%s", name, err, unneeded, got.Mod, got.Sum)
		}
	}
}

func TestModulesKeepTheTeamsDirectives(t *testing.T) {
	const own = "\n// Until the fix is released.\nreplace x.example/a => ../a\n"
	yours := moduleOf("a@1")
	yours.Mod = append([]byte(strings.Replace(string(yours.Mod), "1.26.0", "1.27", 1)), own...)
	got, _, err := Modules(moduleOf("a@1").Mod, yours, moduleOf("a@2"), nil)
	if want := strings.Replace(string(yours.Mod), "v1.1.0", "v1.2.0", 1); err != nil || string(got.Mod) != want {
		t.Errorf("got %v and\n%s", err, got.Mod)
	}
}
