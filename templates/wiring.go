package templates

import (
	"path"

	"github.com/kgen/kgen/specs"
)

// wiringDir is the folder of the package that has New and ConfigFromEnv.
func wiringDir(spec specs.Spec) string {
	if spec.IsPackage() {
		return "."
	}
	return KafkaDir
}

// wiring adds the package that tells the engine about the service. Each feature's
// functions are a file of their own.
func (s *selection) wiring(spec specs.Spec) {
	file := func(name string, wanted bool, more ...part) {
		if wanted {
			to := Source{Path: path.Join(wiringDir(spec), name+".go"), Owner: Kgen}
			s.assemble("project/kafka", to, append([]part{always(name)}, more...)...)
		}
	}
	data := Data{Spec: spec}
	listsInputs := spec.Routed() || data.SeveralInputs()

	file("kafka", true)
	file("settings", true, either(listsInputs, "settings/inputs", "settings/topic"),
		part{"settings/registry", spec.UsesRegistry()},
		part{"settings/envelopes", spec.HasEnvelopes()},
		part{"settings/retries", spec.RetriesDurably()},
		part{"settings/tracing-" + string(spec.Tracing), spec.Traces()},
	)
	file("tracing", spec.Traces())
	file("schemas", spec.UsesRegistry())
	file("topics", spec.SeveralTopics())
	file("consumer", spec.Consumes(),
		either(spec.Routed(), "consumer/routed", "consumer/single"),
		part{"consumer/id", data.HasIDFunc()},
		part{"consumer/version", spec.Versioned()},
		part{"consumer/batch", spec.HandlesBatches()},
		part{"consumer/deadletters", spec.DeadLetters()},
		either(spec.Processes() && spec.Atomic(), "consumer/direct", "consumer/adapted"),
	)
	file("retries", spec.RetriesDurably())
	file("producer", spec.CanSend())
	file("batches", spec.Batches())
	file("spool", spec.HasSpool())
	file("database", spec.HasSQL(), part{"database/queue", handlesInSQL(spec) && !spec.UsesPgx()}, part{"database/outbox", spec.HasOutbox()})
	file("redis", spec.HasRedis())
	file("versions", spec.Versioned())
	file("commands", !spec.IsPackage(), part{"commands/retries", spec.RetriesDurably()})
}
