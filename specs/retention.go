package specs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// The keys of --retention and --cleanup.
const (
	KeyTopicRetention = "retention"
	KeyCleanup        = "cleanup"
)

const (
	clusterDefault = "default"
	forever        = "forever"
	cleanupBoth    = "both"

	day = 24 * time.Hour
	// minRetention also catches 6m that was meant as six months.
	minRetention = time.Hour
	maxRetention = 3650 * day
)

var retentionQuestion = question{Question: questions.Question{
	Key:      KeyTopicRetention,
	Usage:    "`duration` for which each topic keeps a record, such as 7d, 36h or forever; default leaves it to the cluster",
	Default:  clusterDefault,
	Examples: []string{"7d", "30d", forever, clusterDefault},
	Parse:    parseRetention,
	Since:    questions.OperatingVersion,
}}

var cleanupQuestion = question{Question: questions.Question{
	Key:     KeyCleanup,
	Usage:   "each topic's cleanup.policy",
	Default: clusterDefault,
	Choices: []questions.Choice{
		{Value: clusterDefault, Summary: "delete if there is a retention, and otherwise the cluster's default"},
		{Value: string(topics.CleanupDelete), Summary: "keep every record until it is older than the retention"},
		{Value: string(topics.CleanupCompact), Summary: "keep each key's latest record, however old"},
		{Value: cleanupBoth, Summary: "keep each key's latest record until it is older than the retention"},
	},
	Parse: parseCleanup,
	Joins: true,
	Since: questions.OperatingVersion,
}}

// retentionQuestions are those that each input and each output can answer for itself.
var retentionQuestions = []questions.Question{retentionQuestion.Question, cleanupQuestion.Question}

var (
	longUnit  = regexp.MustCompile(`^([0-9]{1,5}) ?(d|days?|w|weeks?|y|years?)\b ?(.*)$|^([0-9]{1,5})(d)([0-9].*)$`)
	hoursWord = regexp.MustCompile(`hours?$`)
	unitDays  = map[byte]int{'d': 1, 'w': 7, 'y': 365}
)

func parseRetention(value string) (string, error) {
	if _, ok := spelling.Match(value, []string{clusterDefault}); ok {
		return clusterDefault, nil
	}
	d, err := retentionTime(value)
	return FormatRetention(d), err
}

func retentionTime(value string) (time.Duration, error) {
	text := hoursWord.ReplaceAllString(strings.ToLower(value), "h")
	if slices.Contains([]string{forever, "for ever", unlimited, "infinite", "-1"}, text) {
		return topics.Forever, nil
	}
	var days int
	if parts := longUnit.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.Atoi(parts[1] + parts[4]) // five digits at most
		days, text = count*unitDays[(parts[2] + parts[5])[0]], cmp.Or(parts[3]+parts[6], "0s")
	}
	rest, err := ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s is not a retention: use a whole number with its unit, as in 36h, 7d, 2w or 1y, or forever", spelling.Quote(value))
	}
	if days > int(maxRetention/day) || time.Duration(rest) > maxRetention-time.Duration(days)*day {
		return 0, fmt.Errorf("%s is over ten years: use forever", spelling.Quote(value))
	}
	d := time.Duration(days)*day + time.Duration(rest)
	if d < minRetention {
		return 0, fmt.Errorf("%s is under an hour, so a short outage would lose records: use 1h or more, or forever (m stands for minutes, so write months in days)", spelling.Quote(value))
	}
	return d, nil
}

// FormatRetention returns the answer to --retention that gives a topic's Time.
func FormatRetention(d time.Duration) string {
	switch {
	case d == 0:
		return clusterDefault
	case d == topics.Forever:
		return forever
	case d%day == 0:
		return formatCount(int64(d/day)) + "d"
	}
	return FormatDuration(int64(d))
}

// parseCleanup also takes Kafka's own spelling of both.
func parseCleanup(value string) (string, error) {
	policies := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(", +[]", r) })
	if slices.Sort(policies); questions.List(policies...) == string(topics.CleanupBoth) {
		return cleanupBoth, nil
	}
	return questions.Choose(value, []string{clusterDefault, string(topics.CleanupDelete), string(topics.CleanupCompact), cleanupBoth})
}

// retentionOf returns the retention of a topic that may have answers of its own. One that
// is only compacted does not inherit the service's time.
func retentionOf(service, own questions.Answers) (r topics.Retention) {
	switch answer := cmp.Or(own[KeyCleanup], service[KeyCleanup]); answer {
	case clusterDefault:
	case cleanupBoth:
		r.Cleanup = topics.CleanupBoth
	default:
		r.Cleanup = topics.Cleanup(answer)
	}
	if r.Cleanup != topics.CleanupCompact {
		r.Time, _ = retentionTime(cmp.Or(own[KeyTopicRetention], service[KeyTopicRetention])) // 0 for the default
	}
	return r
}

// retentionAnswer returns the answer to --retention or --cleanup that holds for r, or "" if it does not apply.
func retentionAnswer(r topics.Retention, key string) string {
	switch {
	case key == KeyTopicRetention && r.Cleanup == topics.CleanupCompact:
		return ""
	case key == KeyTopicRetention:
		return FormatRetention(r.Time)
	case r.Cleanup == topics.CleanupBoth:
		return cleanupBoth
	}
	return cmp.Or(string(r.Cleanup), clusterDefault)
}

// retentionAnswers leaves out those that have their default.
func retentionAnswers(r topics.Retention) questions.Answers {
	answers := questions.Answers{}
	for _, q := range retentionQuestions {
		if value := retentionAnswer(r, q.Key); value != "" && value != clusterDefault {
			answers[q.Key] = value
		}
	}
	return answers
}

// RetentionOf returns the retention of an input or an output.
func (s Spec) RetentionOf(topic string) topics.Retention {
	if in, ok := s.Input(topic); ok {
		return in.Retention
	}
	return s.outputRetentions[topic]
}

// StatedRetentions returns that of each input and output which does not leave it to the cluster.
func (s Spec) StatedRetentions() map[string]topics.Retention {
	stated := map[string]topics.Retention{}
	for _, topic := range s.Topics() {
		if r := s.RetentionOf(topic); r.Stated() {
			stated[topic] = r
		}
	}
	return stated
}

// outlivesIDs reports whether the input is known to keep records whose ids the store has forgotten.
func (s *Spec) outlivesIDs() bool {
	return s.KeepsIDs() && s.input().Retention.MaxAge() > s.Settings.Dedupe.Retention
}

// change returns the repair that gives one topic an answer, and leaves the others as they are.
func (s *Spec) change(topic, key, value string) questions.Answers {
	if own := questions.InputKey(topic, key); len(s.Topics()) > 1 || s.Given[own] != "" {
		key = own
	}
	return questions.Answers{key: value}
}

// checkRetentionApplies refuses a retention that no topic would have.
func checkRetentionApplies(s *Spec) *Refusal {
	limited := func(key string) bool { return !slices.Contains([]string{"", clusterDefault, forever}, s.Given[key]) }
	deletes := func(topic string) bool { return s.RetentionOf(topic).Cleanup != topics.CleanupCompact }
	unused := limited(KeyTopicRetention) && !slices.ContainsFunc(s.Topics(), deletes)
	for _, topic := range s.Topics() {
		if !deletes(topic) && (unused || limited(questions.InputKey(topic, KeyTopicRetention))) {
			return Refuse(s.change(topic, KeyCleanup, cleanupBoth),
				"with the cleanup compact, %s deletes no record for its age, so its retention would have no effect: leave that out, or both compact and delete", topic)
		}
	}
	return nil
}

// checkCompaction refuses to compact a topic whose every record counts, or whose keys are not kept together.
func checkCompaction(s *Spec) *Refusal {
	for _, topic := range s.Topics() {
		if !s.RetentionOf(topic).Compacts() {
			continue
		}
		in, isInput := s.Input(topic)
		ordering := cmp.Or(in.Ordering, s.OutputOrdering())
		if (!isInput || s.Produces()) && IgnoresKeys(s.Partitioner) && ordering != OrderTotal {
			return Refuse(questions.Answers{KeyPartitioner: PartitionByKey},
				"%s spreads one key's events over all partitions of %s, and Kafka compacts each partition by itself, so old values and deleted keys would stay",
				questions.FlagWith(KeyPartitioner, s.Partitioner), topic)
		}
		if need := s.needsEveryRecord(in); isInput && need != "" {
			return Refuse(s.change(topic, KeyCleanup, string(topics.CleanupDelete)),
				"compaction removes a record of %s, read or not, once a later one has its key, and %s", topic, need)
		}
	}
	return nil
}

// needsEveryRecord says why an input cannot do with each key's latest record, if it cannot.
func (s *Spec) needsEveryRecord(in Input) string {
	switch {
	case s.Semantics == AtMostOnce:
		return ""
	case s.Versioned():
		return "a key's later versions would be parked for ever behind the missing one"
	case in.Ordering == OrderTotal:
		return "total order promises every record in its turn"
	case s.Consumes() && s.Semantics == ExactlyOnce:
		return "exactly-once promises that every event takes effect; at-least-once can read a topic of latest values"
	case s.Delay > 0:
		return "a delay keeps every record unread for a while, so it could be gone before it is due"
	}
	return ""
}

// checkRetentionWait refuses a retention that can end while a record waits by design.
func checkRetentionWait(s *Spec) *Refusal {
	wait, causes := s.longestWait()
	for i := range s.Inputs {
		in := &s.Inputs[i]
		if kept := in.Retention.Time; kept != 0 && kept <= wait {
			enough := FormatRetention(wait.Truncate(day) + 7*day)
			if wait > maxRetention-7*day {
				enough = forever
			}
			return Refuse(s.change(in.Topic, KeyTopicRetention, enough), "%s would keep a record for %s, and one can wait there for %s because of %s, so Kafka could delete it before it is handled",
				in.Topic, FormatRetention(kept), FormatRetention(wait), spelling.List(causes, "and"))
		}
	}
	return nil
}

// longestWait returns how long the answers let a record wait in its input, and which of them do.
// Retries without a limit do not count: no retention is long enough for those.
func (s *Spec) longestWait() (wait time.Duration, causes []string) {
	if wait = s.Delay; wait > 0 {
		causes = append(causes, "the delay")
	}
	switch c := s.Settings.Consumer; {
	case !s.DeadLetters():
	case s.RetriesDurably(): // past retry.max_keys, a partition waits until a key has ended
		wait, causes = wait+s.Settings.Retry.MaxAge, append(causes, keyRetryMaxAge)
	case c.MaxAttempts > 0:
		each := c.HandlerTimeout + c.RetryBackoffMax
		wait += min(time.Duration(c.MaxAttempts), maxRetention/each) * each
		causes = append(causes, "consumer.max_attempts, each with its timeout and backoff")
	}
	return wait, causes
}

// checkRetentionOfIDs refuses a retention that outlasts the default life of ids. A team that has
// chosen both, or keeps records for ever, gets a limit in its guarantee instead.
func checkRetentionOfIDs(s *Spec) *Refusal {
	byDefault := slices.ContainsFunc(s.Applied, func(setting Setting) bool { return setting.Key == KeyRetention && setting.Source == "default" })
	if !s.KeepsIDs() || !byDefault {
		return nil
	}
	ids, longest := s.Settings.Dedupe.Retention, Input{}
	for i := range s.Inputs {
		if kept := s.Inputs[i].Retention.Time; kept != topics.Forever && kept > longest.Retention.Time {
			longest = s.Inputs[i]
		}
	}
	kept := longest.Retention.Time
	if kept <= ids {
		return nil
	}
	return Refuse(questions.Answers{KeyRetention: FormatDuration(int64(min(kept+7*day, maxRetention)))},
		"%s would keep a record for %s, and the store remembers its id for %s, so an event that is read again in between would take effect twice; to accept that, set %s yourself",
		longest.Topic, FormatRetention(kept), FormatRetention(ids), KeyRetention)
}
