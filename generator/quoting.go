package generator

import (
	"encoding/json"
	"errors"
	"strings"
	"text/template"

	"github.com/kgen/kgen/specs"
)

// quotingFuncs keep a var's value, which may be any text, from being read as code.
// Each returns one literal, with its quotes.
func quotingFuncs(spec specs.Spec) template.FuncMap {
	return template.FuncMap{
		"json":  jsonLiteral,
		"shell": shellWord,
		"make":  recipeWord,
		"sql":   func(text string) string { return sqlString(spec.SQL(), text) },
	}
}

func jsonLiteral(value any) (string, error) {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// recipeWord is shellWord for a command in a Makefile's recipe.
func recipeWord(text string) (string, error) {
	if strings.Contains(text, "\n") {
		return "", errors.New("a Makefile's command cannot hold a line break: give the value on one line")
	}
	return strings.ReplaceAll(shellWord(text), "$", "$$"), nil
}

func sqlString(dialect specs.Store, text string) string {
	if dialect == specs.MySQL {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
