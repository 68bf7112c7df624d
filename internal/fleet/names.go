package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/specs"
)

// claims has, for each name, the projects that use it, by what they use it for.
type claims map[string]map[string][]string

func (c claims) add(name, use string, dirs ...string) {
	if c[name] == nil {
		c[name] = map[string][]string{}
	}
	c[name][use] = append(c[name][use], dirs...)
}

func usersOf(uses map[string][]string) []string {
	return distinct(slices.Concat(slices.Collect(maps.Values(uses))...))
}

// checkNames finds the names that two projects have, and that only one may.
func (f *findings) checkNames(projects []Project, topics []Topic) {
	var known []*Project
	for i := range projects {
		if projects[i].Lock != nil {
			known = append(known, &projects[i])
		}
	}
	f.checkGroups(known)
	f.checkOwnTopics(known, topics)
	f.checkSpellings(topics)
	f.checkTransactionalIDs(known)
	f.checkPackages(known)
}

func (f *findings) checkGroups(projects []*Project) {
	const own = "the group"
	groups := claims{}
	for _, p := range projects {
		if p.Spec.Consumes() {
			groups.add(p.Spec.Group, own, p.Dir)
		}
		if p.Spec.DeadLetters() {
			groups.add(deadletter.ReplayGroup(p.Spec.Group), "the group that replays dead letters", p.Dir)
		}
	}
	for name, uses := range groups {
		switch {
		case len(uses[own]) > 0 && len(uses) > 1:
			f.among("", mismatch(Group, "%s is %s.", name, whoHas(uses)).withCure("Give %s another --group.", prose.Few(uses[own])), usersOf(uses))
		case len(uses[own]) > 1:
			f.among("", mismatch(Group, "They all use the group %s. On a topic that several read, each gets only some partitions, and misses the other events. "+
				"On different topics, a restart of one rebalances the rest, and rewind refuses while any runs.", name).
				withCure("Give each a --group of its own. A new group has no position and no ids, so choose where it starts."), uses[own])
		}
	}
}

// checkOwnTopics looks at the topics that a service keeps for itself. Others may read them.
func (f *findings) checkOwnTopics(projects []*Project, topics []Topic) {
	own := claims{}
	for _, p := range projects {
		for _, in := range p.Spec.Inputs {
			// The groups of one topic may share its dead letters. A shared group is reported already.
			of := " of " + in.Topic + " under the group " + p.Spec.Group
			own.add(in.DeadLetterTopic, "the dead letters of "+in.Topic, p.Dir)
			own.add(in.ReceiptsTopic, "the receipts"+of, p.Dir)
			own.add(in.PositionsTopic, "the positions"+of, p.Dir)
			own.add(in.RetryTopic, "the retries"+of, p.Dir)
		}
	}
	delete(own, "")
	for _, t := range topics {
		if own[t.Name] != nil && len(t.Writers) > 0 {
			own.add(t.Name, "events", t.Writers...)
		}
	}
	for name, uses := range own {
		if len(uses) > 1 {
			f.among(name, mismatch(TopicName, "It would hold %s.", whoHas(uses)).withCure("Rename one of the topics or groups, or change --dead-letter-topic."), usersOf(uses))
		}
	}
}

func (f *findings) checkSpellings(topics []Topic) {
	spellings := claims{}
	for _, t := range topics {
		spellings.add(strings.ReplaceAll(t.Name, ".", "_"), t.Name, slices.Concat(t.Writers, t.Readers)...)
	}
	for _, uses := range spellings {
		if len(uses) > 1 {
			f.among(slices.Min(slices.Collect(maps.Keys(uses))),
				mismatch(TopicName, "Kafka refuses to create a topic that differs from another only in . and _, as these do: %s.", whoHas(uses)).
					withCure("Spell them alike if they are one topic, or else rename one."), usersOf(uses))
		}
	}
}

// checkTransactionalIDs is about the default id, which is the group, or a producer's name, and the host's name.
func (f *findings) checkTransactionalIDs(projects []*Project) {
	const producer = "producer"
	ids := claims{}
	for _, p := range projects {
		if p.Spec.Batches() {
			ids.add(p.Spec.Name, producer, p.Dir)
		} else if p.Spec.Transactional() {
			ids.add(p.Spec.Group, "processor", p.Dir)
		}
	}
	for name, uses := range ids {
		if dirs := usersOf(uses); len(uses[producer]) > 0 && len(dirs) > 1 {
			f.among("", warning(Deployment, "They all have the transactional id %s-HOST by default, so two on one host would fence each other.", name).
				withCure("Give each a --name of its own, or set KAFKA_TRANSACTIONAL_ID."), dirs)
		}
	}
}

// checkPackages is about the packages of one Go module, which may or may not share a process.
func (f *findings) checkPackages(projects []*Project) {
	type claim struct {
		module string
		verdict
	}
	users := map[claim][]string{}
	for _, p := range projects {
		s := &p.Spec
		if !s.IsPackage() {
			continue
		}
		add := func(v verdict) { users[claim{p.module, v}] = append(users[claim{p.module, v}], p.Dir) }
		add(warning(Deployment, "have the same env-prefix, %s. In one process, a variable such as %s would apply to them all.", cmp.Or(s.EnvPrefix, "none"), s.Var("KAFKA_TOPIC")).
			withCure("Give each an --env-prefix of its own."))
		add(warning(Deployment, "are all named %s. In one process, their metrics would have the same service label.", s.Name).
			withCure("Give each a --name of its own."))
		for _, e := range p.ends {
			if e.writer != nil && s.Outbox != specs.NoStore {
				add(warning(Deployment, "all have a %s outbox for %s. In one database, each would relay the others' rows.", s.Outbox, e.topic).
					withCure("Enqueue through one of them, or give them different topics or databases."))
			}
		}
	}
	for c, dirs := range users {
		if len(dirs) > 1 {
			c.cause = prose.Few(dirs) + " are packages of one module, and " + c.cause
			f.among("", c.verdict, dirs)
		}
	}
}
