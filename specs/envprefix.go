package specs

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// KeyEnvPrefix is the key of --env-prefix.
const KeyEnvPrefix = "env-prefix"

var envPrefixQuestion = question{
	Question: questions.Question{
		Key:     KeyEnvPrefix,
		Usage:   "`prefix` of a package's environment variables, such as ORDERS_",
		Prompt:  "Prefix of its environment variables",
		Help:    "With ORDERS_, the package reads ORDERS_KAFKA_BROKERS and so on. Give each package its own if one program has several.",
		Default: noEnvPrefix,
		Parse:   parseEnvPrefix,
		Needs:   Condition{KeyLayout: {string(LayoutPackage)}},
	},
	store: func(s *Spec, _ string) {
		if prefix := s.Resolved[KeyEnvPrefix]; prefix != noEnvPrefix {
			s.EnvPrefix = prefix
		}
	},
}

const noEnvPrefix = "none"

var envPrefixPattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,62}$`)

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
	return Refuse(questions.Answers{KeyEnvPrefix: ""}, "a prefix keeps apart the packages that share a process, and a service has its own")
}

// Var returns the name under which the service reads an environment variable.
func (s Spec) Var(name string) string { return s.EnvPrefix + name }

// variablePattern matches a service's variable, with any quotes around it.
var variablePattern = regexp.MustCompile(`"?\b(KAFKA_[A-Z0-9_]*|DATABASE_(URL|CONNECTIONS)|OUTBOX_(RELAY|GROUP)|REDIS_URL|SCHEMA_REGISTRY_[A-Z_]*|SPOOL_DIR|HTTP_ADDR|SHUTDOWN_TIMEOUT|LOG_LEVEL|WORKERS)\b"?`)

// PrefixVariables renames the variables that kgen's own text mentions, so that
// a message names the one that is really read. A Go string that is only a name is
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
