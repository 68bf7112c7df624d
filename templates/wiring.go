package templates

import "github.com/kgen/kgen/specs"

// WiringDir is the folder of the package that has New and ConfigFromEnv.
func WiringDir(spec specs.Spec) string {
	if spec.IsPackage() {
		return "."
	}
	return KafkaDir
}

// wiring adds the package that tells the engine about the service. Each feature's
// functions are a file of their own.
func (s *selection) wiring(spec specs.Spec) {
	s.folder("project/kafka", WiringDir(spec), only{
		"consumer.go":    spec.Consumes(),
		"deadletters.go": spec.DeadLetters(),
		"producer.go":    spec.Produces(),
		"batches.go":     spec.Batches(),
		"spool.go":       spec.HasSpool(),
		"database.go":    spec.HasSQL(),
		"outbox.go":      spec.HasOutbox(),
		"redis.go":       spec.HasRedis(),
		"versions.go":    spec.Versioned(),
		"commands.go":    !spec.IsPackage(),
	})
}
