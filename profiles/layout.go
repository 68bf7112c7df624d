package profiles

import (
	"fmt"
	"go/token"
	"regexp"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// Layout is what kgen generates: a whole service, or a part of one.
type Layout string

// The layouts.
const (
	LayoutService Layout = "service"
	LayoutPackage Layout = "package"
)

const noEnvPrefix = "none"

var envPrefixPattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,62}$`)

// IsPackage reports whether the project is a package inside another module.
// Its Module is then the package's import path.
func (s Spec) IsPackage() bool { return s.Layout == LayoutPackage }

// Package is the name of the Go package that has New and ConfigFromEnv.
func (s Spec) Package() string {
	if !s.IsPackage() {
		return "kafka"
	}
	name := strings.NewReplacer("-", "", "_", "").Replace(s.Name)
	if token.IsKeyword(name) || name == "main" || name == "init" {
		return name + "events"
	}
	return name
}

// WiringImport is the import path of that package.
func (s Spec) WiringImport() string {
	if s.IsPackage() {
		return s.Module
	}
	return s.Module + "/internal/kafka"
}

// EngineImport is the import path of the folder that holds the engine's packages.
func (s Spec) EngineImport() string { return s.Module + "/internal/kgen" }

// Var returns the name under which the service reads an environment variable.
func (s Spec) Var(name string) string { return s.EnvPrefix + name }

// variablePattern matches a service's variable, with any quotes around it.
var variablePattern = regexp.MustCompile(`"?\b(KAFKA_[A-Z_]*|DATABASE_(URL|CONNECTIONS)|REDIS_URL|SPOOL_DIR|HTTP_ADDR|SHUTDOWN_TIMEOUT|LOG_LEVEL|WORKERS)\b"?`)

// PrefixVariables renames the variables that kgen's own text speaks of, so that
// a cure names the one that is really read. A Go string that is only a name is
// left alone: the service adds the prefix to those when it reads them.
func (s Spec) PrefixVariables(text string) string {
	if s.EnvPrefix == "" {
		return text
	}
	return variablePattern.ReplaceAllStringFunc(text, func(match string) string {
		name, opens := strings.CutPrefix(match, `"`)
		if opens && strings.HasSuffix(name, `"`) {
			return match
		}
		return strings.TrimSuffix(match, name) + s.Var(name)
	})
}

func parseEnvPrefix(value string) (string, error) {
	if strings.EqualFold(value, noEnvPrefix) {
		return noEnvPrefix, nil
	}
	prefix := strings.TrimRight(strings.ToUpper(strings.ReplaceAll(value, "-", "_")), "_")
	if !envPrefixPattern.MatchString(prefix) {
		return "", fmt.Errorf("%s cannot start a variable's name: use up to 63 letters, digits and _, as in ORDERS_", spelling.Quote(value))
	}
	return prefix + "_", nil
}

func checkEnvPrefix(s *Spec) *Refusal {
	if s.IsPackage() || s.Given[KeyEnvPrefix] == "" {
		return nil
	}
	return refuse(Answers{KeyEnvPrefix: ""}, "a prefix keeps apart the packages that share a process, and a service has its own")
}
