package specs

import (
	"slices"

	"github.com/kgen/kgen/questions"
)

// allQuestions is in the order of kgen.yaml. An answer can imply only those
// that come after it.
var allQuestions = []question{
	moduleQuestion, nameQuestion, layoutQuestion, envPrefixQuestion, engineQuestion, profileQuestion,
	roleQuestion, semanticsQuestion, dedupeQuestion, dedupeByQuestion, outboxQuestion,
	spoolQuestion, partitionerQuestion, orderingQuestion, topicQuestion, outputTopicQuestion,
	groupQuestion, schemaQuestion, codecQuestion, keySchemaQuestion, schemaPackageQuestion,
	subjectStrategyQuestion, envelopeQuestion, onFailureQuestion, deadLetterTopicQuestion, retryQuestion,
	startQuestion, delayQuestion, balancerQuestion, keyHashQuestion, compressionQuestion, idFromQuestion, handlerQuestion, sqlAPIQuestion,
	retentionQuestion, cleanupQuestion, tracingQuestion, deployQuestion,
}

// answerRules run before a profile is selected, and settingRules after.
var (
	answerRules = []rule{
		checkExactlyOnce, checkStore, checkRoleAnswers, checkDedupeBy, checkOutbox, eachInput(checkIDFrom),
		checkSpool, eachInput(checkPartitioner), checkCompression, eachInput(checkOnFailure), checkBalancer, checkName,
		checkInputAnswers, checkTopicLengths, checkTopics, checkTopicNames, checkFormats, eachInput(checkEnvelope),
		checkEvents, checkIDScopes, checkRoutes, checkCompaction, checkRetentionApplies,
		checkHandler, checkDeadLetterTopic, checkRetry, eachInput(checkRetryOrdering), checkSQLAPI, checkEnvPrefix, checkDeploy,
	}
	settingRules = []rule{
		checkAcks, checkIdempotence, checkSpoolSize, checkDurability, checkReplicas, checkTransaction, checkRetryAge,
		checkRetentionWait, checkRetentionOfIDs,
	}
)

// A rule refuses a spec that cannot keep its guarantee, whichever profile it
// came from, and proposes the smallest change that satisfies the rule.
type rule func(*Spec) *Refusal

// A question is one that a Spec holds the answer to.
type question struct {
	questions.Question
	// store puts the answer in its field.
	store func(s *Spec, value string)
	// reword fits the wizard's words to a service for which the usual ones
	// would be wrong.
	reword func(q *questions.Question, s *Spec)
}

var form = func() *questions.Form {
	var asked, settings []questions.Question
	for _, q := range allQuestions {
		asked = append(asked, q.Question)
	}
	for _, f := range fields {
		settings = append(settings, questions.Question{Key: f.Key, Parse: f.canonical, Since: settingsSince[f.Key]})
	}
	return questions.NewForm(asked, settings)
}()

// Form returns kgen's questions and settings.
func Form() *questions.Form { return form }

// New returns a spec that has its answers, but no profile or settings yet. All
// holds an answer to every question, and given those that the team chose.
func New(given, all questions.Answers) Spec {
	s := Spec{Given: given, Resolved: make(questions.Answers, len(all))}
	for _, q := range allQuestions {
		if q.Applies(all) && !isUnstated(q.Question, all[q.Key]) {
			s.Resolved[q.Key] = all[q.Key]
		}
		if q.store != nil {
			q.store(&s, all[q.Key])
		}
	}
	fillInputs(&s, all)
	fillOutputs(&s, all)
	return s
}

// isUnstated reports whether an answer is left out of the resolved ones: it is the
// default of a question that older projects do not have, whose locks need not change.
func isUnstated(q questions.Question, value string) bool { return q.Since > 0 && value == q.Default }

// Restore returns the spec that a project's resolved answers describe, without
// its profile and settings.
func Restore(resolved questions.Answers) Spec { return New(nil, form.Complete(resolved, nil, nil)) }

// CheckAnswers returns the first reason why the answers of s cannot work together, or nil.
func CheckAnswers(s *Spec) *Refusal { return firstRefusal(s, answerRules) }

// CheckSettings returns the first reason why the settings of s would break its guarantee, or nil.
func CheckSettings(s *Spec) *Refusal { return firstRefusal(s, settingRules) }

func firstRefusal(s *Spec, rules []rule) *Refusal {
	for _, check := range rules {
		if refusal := check(s); refusal != nil {
			refusal.outputs = s.Outputs
			return refusal
		}
	}
	return nil
}

// Reword returns q in the words that fit a service such as s.
func Reword(q questions.Question, s Spec) questions.Question {
	for _, own := range allQuestions {
		if own.Key == q.Key && own.reword != nil {
			q.Choices = slices.Clone(q.Choices)
			own.reword(&q, &s)
		}
	}
	return q
}

func summarize(q *questions.Question, value, summary string) {
	q.Choices[slices.Index(q.Values(), value)].Summary = summary
}
