package doctor

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/specs"
)

// A subject is one that the service uses, with what the registry has said of it.
type subject struct {
	name, topic   string
	language      specs.Codec
	read, written bool

	versions              int
	level                 string // of compatibility, such as BACKWARD
	versionsErr, levelErr error
}

func (s subject) judgeVersions(apply string) audit.Finding {
	f := audit.Finding{Check: "subject", Topic: s.topic, Status: audit.OK, Found: "the subject " + s.name + " is not registered"}
	switch {
	case s.versionsErr != nil:
		f.Status, f.Found = audit.Unknown, "the subject "+s.name+" could not be read: the registry "+describe(s.versionsErr)
		f.Fix = "let the account read the subject"
	case s.versions > 0:
		f.Found = "the subject " + s.name + " is registered"
	case s.written:
		f.Status, f.Risk, f.Fix = audit.Unsafe, "The service cannot write the topic, and refuses to start.", apply
	default:
		f.Status = audit.Warning
		f.Risk = "If the topic's producers use another subject strategy or registry, nothing here limits how their schemas change."
		f.Fix = "give the input the subject-strategy of its producers or, if it has none yet: " + apply
	}
	return f
}

// judgeLevel asks a subject that is read for a promise in both directions, and over all its
// versions: the topic can hold records of any version, and the service has just one.
func (s subject) judgeLevel(registryURL string) audit.Finding {
	f := audit.Finding{Check: "compatibility", Topic: s.topic, Status: audit.Warning, Found: "the subject " + s.name + " has compatibility " + s.level}
	direction, transitive := strings.CutSuffix(s.level, "_TRANSITIVE")
	// A Protobuf reader passes over what it does not know, and a registry calls even a new
	// message forward incompatible.
	wanted, needsForward := "FULL_TRANSITIVE", s.read && s.language != specs.CodecProtobuf
	if !needsForward {
		wanted = "BACKWARD_TRANSITIVE"
	}
	switch {
	case s.levelErr != nil:
		f.Status, f.Found = audit.Unknown, "the compatibility of "+s.name+" could not be read: the registry "+describe(s.levelErr)
		f.Fix = "let the account read the subject's configuration"
		return f
	case direction == "NONE" && !s.read:
		f.Risk = "The registry would take a change of this service's schema that the topic's consumers cannot read."
	case direction == "NONE":
		f.Risk = "A producer can register any schema, and the records that this service cannot read then fail."
	case direction == "BACKWARD" && needsForward:
		f.Risk = "A producer can register a newer schema that this service cannot read, such as one without a required field. Its records then fail until the service has that schema too."
	case direction == "FORWARD" && s.read:
		f.Risk = "Once this service has a newer schema, it may be unable to read the older records in the topic, which then fail."
	case !transitive && s.read:
		f.Risk = "A new schema is compared only with the latest. Records that are two versions away from this service's may fail."
	default:
		f.Status = audit.OK
		return f
	}
	if direction == "FORWARD" || direction == "FULL" {
		wanted = "FULL_TRANSITIVE" // other consumers may count on what it promises already
	}
	location := strings.TrimSuffix(registryURL, "/") + "/config/" + url.PathEscape(s.name)
	f.Fix = fmt.Sprintf(`curl -X PUT -H 'Content-Type: application/json' -d '{"compatibility":%q}' '%s'`, wanted, strings.ReplaceAll(location, "'", "%27"))
	return f
}
