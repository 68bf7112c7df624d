package specs

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// KeyModule is the key of --module.
const KeyModule = "module"

var moduleQuestion = question{
	Question: questions.Question{
		Key:    KeyModule,
		Usage:  "Go module `path` of the service (required, except for a package)",
		Prompt: "Go module path",
		Help:   "Where the code will live, such as github.com/acme/orders. The service, its folder and its topic are named after the last part.",
		Parse:  parseModule,
	},
	store: func(s *Spec, value string) { s.Module = value },
}

// KeyName is the key of --name.
const KeyName = "name"

var nameQuestion = question{
	Question: questions.Question{
		Key:     KeyName,
		Usage:   "`name` of the service and its binary (default: from the module)",
		Prompt:  "Service name",
		Help:    "Names the binary and the folder cmd/NAME: lower-case letters, digits, - and _.",
		Pinned:  true,
		Parse:   parseName,
		Implied: func(earlier questions.Answers) string { return nameFromModule(earlier[KeyModule]) },
	},
	store: func(s *Spec, value string) { s.Name = value },
}

// KeyProfile is the key of --profile.
const KeyProfile = "profile"

var profileQuestion = question{
	Question: questions.Question{
		Key:   KeyProfile,
		Usage: "`name` of a profile, in place of the answers that it implies",
		Parse: ParseProfileName,
	},
}

const (
	maxModuleLen = 200
	maxNameLen   = 63
)

var (
	namePattern    = regexp.MustCompile(`^[a-z]([a-z0-9_-]*[a-z0-9])?$`)
	modulePattern  = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._~/-]*$`)
	versionPattern = regexp.MustCompile(`^v[0-9]+$`)
	devicePattern  = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])$`)
)

// goRoots are the first elements of import paths that the go command keeps
// for itself: the standard library's, and its own patterns.
var goRoots = strings.Fields(`
	C all archive arena bufio builtin bytes cmd cmp compress container context
	crypto database debug embed encoding errors expvar flag fmt go hash html
	image index internal io iter log main maps math mime net os path plugin
	reflect regexp runtime simd slices sort std strconv strings structs sync
	syscall testing text time tool toolchain unicode unique unsafe uuid weak work`)

// takenNames are the names that cmd/NAME cannot have, and why.
var takenNames = map[string]string{
	"demo":       "cmd/demo holds the project's demo",
	"testdata":   "Go's tools ignore a folder of that name",
	"vendor":     "Go's tools treat a folder of that name specially",
	"internal":   "Go's tools treat a folder of that name specially",
	"cmd":        "the binary would collide with the project's folder of that name",
	"bin":        "the binary would collide with the project's folder of that name",
	"migrations": "the binary would collide with the project's folder of that name",
}

func parseModule(value string) (string, error) {
	if problem := moduleProblem(value); problem != "" {
		return "", fmt.Errorf("%s cannot be the module path: %s; use one such as github.com/acme/orders", spelling.Quote(value), problem)
	}
	return value, nil
}

func moduleProblem(value string) string {
	elements := strings.Split(value, "/")
	switch {
	case len(value) > maxModuleLen:
		return fmt.Sprintf("the limit is %d characters", maxModuleLen)
	case strings.Contains(value, "://"):
		return "a module path has no scheme"
	case !modulePattern.MatchString(value):
		return "it must start with a letter or digit, and hold only those and . _ ~ / -"
	case slices.ContainsFunc(goRoots, func(root string) bool { return strings.EqualFold(root, elements[0]) }):
		return elements[0] + " belongs to Go's standard library or tools"
	case slices.Contains(elements, "vendor"):
		return "Go cannot import a path with a vendor element"
	}
	if invalid, ok := errors.AsType[*module.InvalidPathError](module.CheckImportPath(value)); ok {
		return invalid.Err.Error()
	}
	if _, _, ok := module.SplitPathVersion(value); !ok {
		return "a version suffix must be /v2 or later (.vN under gopkg.in)"
	}
	return ""
}

func parseName(value string) (string, error) {
	if problem := nameProblem(value); problem != "" {
		return "", fmt.Errorf("%s cannot be the service's name: %s; use one such as %s", spelling.Quote(value), problem, usableName(value))
	}
	return value, nil
}

func nameProblem(name string) string {
	switch {
	case len(name) > maxNameLen:
		return fmt.Sprintf("the limit is %d characters", maxNameLen)
	case !namePattern.MatchString(name):
		return "a name holds only a-z, 0-9, - and _, starts with a letter, and ends with a letter or digit"
	case versionPattern.MatchString(name):
		return "Go reads it as a major version"
	case devicePattern.MatchString(name):
		return "Windows keeps it for a device"
	}
	return takenNames[name]
}

// nameFromModule returns the last element of a module path that is not its
// major version, as a valid name.
func nameFromModule(modulePath string) string {
	prefix, _, _ := module.SplitPathVersion(modulePath)
	return strings.ReplaceAll(strings.ToLower(path.Base(prefix)), ".", "-")
}

// usableName returns a valid name that is close to one that was refused.
func usableName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	name = strings.Join(words, "-")
	for _, candidate := range []string{name, name + "-service", "service-" + name} {
		if nameProblem(candidate) == "" {
			return candidate
		}
	}
	return "my-service"
}

// checkName is for a name that came from the module: a given one was checked
// when it was set.
func checkName(s *Spec) *Refusal {
	problem := nameProblem(s.Name)
	if problem == "" {
		return nil
	}
	refusal := Refuse(questions.Answers{KeyName: usableName(s.Name)},
		"missing %s: the service cannot be named %s after its module, because %s", questions.Flag(KeyName), spelling.Quote(s.Name), problem)
	refusal.Missing = []string{KeyName}
	return refusal
}

// ParseProfileName checks a profile's name, and returns its canonical spelling.
func ParseProfileName(value string) (string, error) {
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(value))
	if len(name) > maxNameLen || !namePattern.MatchString(name) {
		return "", fmt.Errorf("%s cannot be a profile's name: use letters, digits and -", spelling.Quote(value))
	}
	return name, nil
}
