package profiles

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// The kinds of --id-from.
const (
	IDHeader = "header"
	IDField  = "field"
	IDKey    = "key"
	IDOffset = "offset"
)

const (
	defaultIDFrom = IDHeader + ":id"
	maxIDNameLen  = 128 // of a header, and of each name in a path
	maxFieldDepth = 8
)

var (
	idKinds       = []string{IDHeader, IDField, IDKey, IDOffset}
	headerPattern = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9._-]{1,%d}$`, maxIDNameLen))
	pathPattern   = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9_-]{1,%[1]d}(\.[a-zA-Z0-9_-]{1,%[1]d}){0,%d}$`, maxIDNameLen, maxFieldDepth-1))
)

// parseIDFrom keeps the case of a header's name and of a field's path, since
// Kafka and JSON both tell cases apart.
func parseIDFrom(value string) (string, error) {
	written, name, named := strings.Cut(value, ":")
	kind, _ := spelling.Match(written, idKinds)
	name = strings.TrimSpace(name)
	switch {
	case kind == IDHeader && !headerPattern.MatchString(name):
		return "", fmt.Errorf("%s names no usable header: after header: put 1 to %d letters, digits, '.', '_' and '-', as in header:ce_id",
			spelling.Quote(value), maxIDNameLen)
	case kind == IDField && !pathPattern.MatchString(name):
		return "", fmt.Errorf("%s names no usable field: after field: put 1 to %d names joined by dots, each of up to %d letters, digits, '_' and '-', as in field:meta.id",
			spelling.Quote(value), maxFieldDepth, maxIDNameLen)
	case kind == IDHeader || kind == IDField:
		return kind + ":" + name, nil
	case kind == "" || named:
		return "", fmt.Errorf("%s is not a source of ids: use header:NAME, field:PATH, key or offset", spelling.Quote(value))
	}
	return kind, nil
}
