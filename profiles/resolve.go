package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kgen/kgen/internal/spelling"
)

// maxRepairs bounds the search for the nearest choice that works. It allows a
// change to every answer and setting.
const maxRepairs = 64

// Resolve returns the spec that answers describe under the built-in profiles.
func Resolve(answers Answers) (Spec, error) { return Builtin().Resolve(answers) }

// Resolve returns the spec that answers describe. If they are well formed but
// incomplete or at odds, the error is a *Refusal.
func (c *Catalog) Resolve(answers Answers) (Spec, error) {
	given, err := answers.canonical()
	if err != nil {
		return Spec{}, err
	}
	spec, err := c.resolve(given)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Instead = c.nearest(given, refusal.Instead)
	}
	return spec, err
}

// nearest follows each refusal's own repair until the answers resolve, since
// mending one may uncover another. It returns all the changes that it took.
func (c *Catalog) nearest(given, repair Answers) Answers {
	changes := Answers{}
	for i := 0; i < maxRepairs && len(repair) > 0; i++ {
		maps.Copy(changes, repair)
		_, err := c.resolve(given.With(changes))
		refusal, refused := errors.AsType[*Refusal](err)
		if err == nil {
			maps.DeleteFunc(changes, func(key, value string) bool { return given[key] == value })
			return changes
		} else if !refused {
			break
		}
		repair = refusal.Instead
	}
	return nil
}

// resolve takes canonical answers. The repair that its refusal proposes mends
// that refusal only.
func (c *Catalog) resolve(given Answers) (Spec, error) {
	var named Profile
	if name := given[KeyProfile]; name != "" {
		var err error
		if named, err = c.Profile(name); err != nil {
			return Spec{}, fmt.Errorf("%s: %w", flagFor(KeyProfile), err)
		}
	}
	if refusal := checkRequired(given, named); refusal != nil {
		return Spec{}, refusal
	}
	if refusal := checkAgainst(given, named); refusal != nil {
		return Spec{}, refusal
	}
	s := newSpec(given, c.complete(given, named))
	if refusal := c.policy.checkAnswers(&s); refusal != nil {
		return Spec{}, refusal
	}
	if refusal := firstRefusal(&s, answerRules); refusal != nil {
		return Spec{}, refusal
	}
	profile, err := c.choose(&s, named)
	if err != nil {
		return Spec{}, err
	}
	s.Profile, s.Summary, s.Resolved[KeyProfile] = profile.Name, profile.Summary, profile.Name
	if err := c.defaults.apply(&s, profile, &c.policy); err != nil {
		return Spec{}, err
	}
	if refusal := firstRefusal(&s, settingRules); refusal != nil {
		return Spec{}, refusal
	}
	c.shared.apply(&s, profile)
	s.Files = filesFor(&s, slices.Concat(c.policy.Files, profile.Files))
	return s, nil
}

// checkRequired refuses answers that lack one with no default, and names all
// that are missing at once.
func checkRequired(given Answers, named Profile) *Refusal {
	required := append([]string{KeyModule}, named.Requires...)
	if named.Name == "" {
		required = append(required, KeySemantics)
		if Semantics(given[KeySemantics]) == ExactlyOnce && Role(given[KeyRole]) != RoleProducer {
			required = append(required, KeyDedupe)
		}
	}
	missing := slices.DeleteFunc(required, func(key string) bool {
		return given[key] != "" && (key != KeyDelay || given[key] != noDelay)
	})
	if len(missing) == 0 {
		return nil
	}
	refusal := refuseMissing(missing, func(q Question) []string {
		if values := named.Answers[q.Key]; len(values) > 0 {
			return values
		}
		return q.Values()
	})
	switch key := missing[0]; {
	case key == KeyModule || key == KeySemantics:
	case named.Name != "":
		refusal.Reason += ", which profile " + named.Name + " needs"
		refusal.Instead = Answers{key: named.exampleOf(key)}
		if outbox := Store(given[KeyOutbox]); key == KeyDedupe && outbox.isSQL() {
			refusal.Instead[key] = string(outbox)
		}
	default:
		refusal.Reason += ": exactly-once must know where the handler's effects go, and none means to Kafka only"
		refusal.Instead = Answers{KeyDedupe: string(storeFor(given))}
	}
	return refusal
}

// checkAgainst refuses an answer that the named profile does not allow.
func checkAgainst(given Answers, named Profile) *Refusal {
	for _, q := range questions {
		allowed, value := named.Answers[q.Key], given[q.Key]
		if value != "" && len(allowed) > 0 && !slices.Contains(allowed, value) {
			return refuse(Answers{q.Key: allowed[0]}, "profile %s needs %s, not %s",
				named.Name, flagWith(q.Key, spelling.List(allowed, "or")), value)
		}
	}
	return nil
}

// complete returns an answer to every question: the one given, or else the
// one that the named profile or another answer implies, or else the
// policy's default or kgen's.
func (c *Catalog) complete(given Answers, named Profile) Answers {
	all := make(Answers, len(questions))
	for _, q := range questions {
		value := cmp.Or(given[q.Key], implied(q.Key, all), c.policy.defaultFor(q, all), q.Default)
		if allowed := named.Answers[q.Key]; len(allowed) > 0 && !slices.Contains(allowed, value) {
			value = allowed[0]
		}
		all[q.Key] = value
	}
	return all
}

// implied returns what the earlier answers imply for key, if anything.
func implied(key string, earlier Answers) string {
	switch key {
	case KeyName:
		return nameFromModule(earlier[KeyModule])
	case KeyTopic, KeyGroup:
		return earlier[KeyName]
	case KeyOutputTopic:
		return earlier[KeyName] + ".out"
	case KeyOutbox:
		if Role(earlier[KeyRole]) == RoleProcessor && Semantics(earlier[KeySemantics]) == ExactlyOnce && Store(earlier[KeyDedupe]).isSQL() {
			return earlier[KeyDedupe]
		}
	case KeyOrdering:
		if ignoresKeys(earlier[KeyPartitioner]) {
			return string(OrderNone)
		}
	case KeyOnFailure:
		if Semantics(earlier[KeySemantics]) == AtMostOnce {
			return string(Skip)
		}
		if Ordering(earlier[KeyOrdering]) == OrderTotal {
			return string(Block)
		}
	}
	return ""
}

// newSpec returns a spec with its answers, but no profile yet.
func newSpec(given, all Answers) Spec {
	resolved := make(Answers, len(all))
	for _, q := range questions {
		if q.applies(all) {
			resolved[q.Key] = all[q.Key]
		}
	}
	delay, _ := time.ParseDuration(all[KeyDelay]) // canonical, so it parses
	s := Spec{
		Layout:      Layout(all[KeyLayout]),
		Module:      all[KeyModule],
		Name:        all[KeyName],
		Topic:       all[KeyTopic],
		OutputTopic: resolved[KeyOutputTopic],
		Group:       resolved[KeyGroup],
		Semantics:   Semantics(all[KeySemantics]),
		Ordering:    Ordering(all[KeyOrdering]),
		Dedupe:      Store(all[KeyDedupe]),
		DedupeBy:    DedupeBy(all[KeyDedupeBy]),
		Outbox:      Store(all[KeyOutbox]),
		Role:        Role(all[KeyRole]),
		Codec:       Codec(all[KeyCodec]),
		OnFailure:   OnFailure(all[KeyOnFailure]),
		Balancer:    Balancer(all[KeyBalancer]),
		Start:       all[KeyStart],
		Delay:       delay,
		Spool:       Spool(all[KeySpool]),
		Partitioner: all[KeyPartitioner],
		Compression: all[KeyCompression],
		KeyHash:     all[KeyKeyHash],
		IDFrom:      all[KeyIDFrom],
		Given:       given,
		Resolved:    resolved,
	}
	if prefix := resolved[KeyEnvPrefix]; prefix != noEnvPrefix {
		s.EnvPrefix = prefix
	}
	if s.DeadLetters() {
		s.DeadLetterTopic = s.Topic + "." + s.Group + ".dlt"
	}
	if s.Consumes() && !s.HasStore() {
		s.PositionsTopic = s.Topic + "." + s.Group + ".pos"
	}
	return s
}

// choose returns the named profile, or else the one that the answers select.
func (c *Catalog) choose(s *Spec, named Profile) (Profile, error) {
	if named.Name != "" {
		return named, nil
	}
	var selected []Profile
	for _, p := range c.profiles {
		if p.Extends == "" && p.Answers.holds(s) {
			selected = append(selected, p)
		}
	}
	if len(selected) != 1 {
		return Profile{}, fmt.Errorf("the answers select %d profiles, not one: name one with %s", len(selected), flagFor(KeyProfile))
	}
	return selected[0], nil
}

// Recorded returns what kgen.yaml holds: the explicit answers, and the names
// that must never drift. Defaults are left out, so that a raised one reaches
// every project.
func (s Spec) Recorded() Answers {
	recorded := s.Given.With(nil)
	for _, q := range questions {
		if value, ok := s.Resolved[q.Key]; ok && q.pinned {
			recorded[q.Key] = value
		}
	}
	return recorded
}
