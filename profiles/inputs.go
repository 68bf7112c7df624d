package profiles

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// applyToInputs chooses the settings again for each input, as if it were the only
// one. That holds each input to the policy, and gives it the two settings that
// follow from its own answers: dedupe.mismatch and topic.partitions.
func (c *Catalog) applyToInputs(s *specs.Spec, p Profile) error {
	s.Common.SkipsMismatch = s.Settings.Dedupe.SkipsMismatch()
	if len(s.Inputs) == 1 {
		s.Inputs[0] = s.Common
		return nil
	}
	var onePartition, otherMismatch []string
	for i := range s.Inputs {
		in := &s.Inputs[i]
		alone := s.For(*in)
		alone.Applied = nil
		if in.Ordering == specs.OrderTotal && s.Settings.Topic.Partitions != 1 {
			alone.Given = s.Given.With(questions.Answers{specs.KeyPartitions: ""}) // that is for the other topics
			onePartition = append(onePartition, in.Topic)
		}
		if err := c.defaults.apply(&alone, p, &c.policy); err != nil {
			return fmt.Errorf("input %s: %w", in.Topic, err)
		}
		if in.SkipsMismatch = alone.Settings.Dedupe.SkipsMismatch(); in.SkipsMismatch != s.Common.SkipsMismatch {
			otherMismatch = append(otherMismatch, in.Topic)
		}
	}
	noteExceptions(s, specs.KeyPartitions, onePartition, "Total order needs one partition, so this does not hold for %s.")
	noteExceptions(s, specs.KeyMismatch, otherMismatch, "The other value holds for %s.")
	return nil
}

// noteExceptions adds to a setting's reason the topics that have another value.
func noteExceptions(s *specs.Spec, key string, topics []string, format string) {
	i := slices.IndexFunc(s.Applied, func(setting specs.Setting) bool { return setting.Key == key })
	if i >= 0 && len(topics) > 0 {
		s.Applied[i].Reason += " " + fmt.Sprintf(format, spelling.List(topics, "and"))
	}
}
