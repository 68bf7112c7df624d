package asyncapi

import (
	"cmp"
	"slices"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// A topic is one that the service uses, with what its channels say.
type topic struct {
	name     string
	channels []*channel
	isOutput bool
	reads    bool
	given    questions.Answers // by flags, for it or for the service
	answers  questions.Answers // by the document, under their plain keys

	kinds   []*kind // that the service handles or sends
	ignored []*kind // that others send to a topic that it reads
	key     *schemaFile
}

// A kind is a message as one topic has it.
type kind struct {
	*message
	event string // its type in a record, if the topic has events
	value payload
	file  *schemaFile
}

// answer returns what holds for the topic so far.
func (t *topic) answer(key string) string { return cmp.Or(t.given[key], t.answers[key]) }

// sharedKeys are the answers that are given once for the service if its topics agree.
var sharedKeys = []string{specs.KeyCodec, specs.KeySchema, specs.KeyKeySchema, specs.KeySubjectStrategy, specs.KeyEnvelope}

// answers returns those of the document, and the files that they name.
func (r *reader) answers() (questions.Answers, map[string]text) {
	answers := r.readExtension(r.root, "")
	l := r.layOut(specs.Role(cmp.Or(r.Given[specs.KeyRole], answers[specs.KeyRole])))
	if r.err != nil {
		return nil, nil
	}
	answers[specs.KeyRole] = string(l.role)
	r.listTopics(answers, specs.KeyTopic, l.topics)
	r.listTopics(answers, specs.KeyOutputTopic, l.outputs)
	if l.role != specs.RoleProducer && r.Given[specs.KeyGroup] == "" {
		if group := r.group(l.topics); group != nil {
			answers[specs.KeyGroup] = r.canonical(group.place, "", specs.KeyGroup, group.text)
		}
	}

	var topics []*topic
	var files []*schemaFile
	for _, name := range topicsOf(slices.Concat(l.topics, l.outputs)) {
		t := r.readTopic(name, l)
		for _, k := range t.kinds {
			files = append(files, k.file)
		}
		topics, files = append(topics, t), append(files, t.key)
	}
	if r.err != nil {
		return nil, nil
	}
	placed := r.placeFiles(slices.DeleteFunc(files, func(f *schemaFile) bool { return f == nil }))
	for _, t := range topics {
		t.nameFiles()
	}
	all := answers.With(r.Given)
	everyTopic := len(topics) == len(questions.Items(all[specs.KeyTopic]))+len(questions.Items(all[specs.KeyOutputTopic]))
	addTopics(answers, topics, everyTopic && len(l.topics) > 0 && (l.role != specs.RoleProcessor || len(l.outputs) > 0))
	return answers, placed
}

func (r *reader) listTopics(answers questions.Answers, key string, channels []*channel) {
	topics := topicsOf(channels)
	if q, _ := specs.Form().Question(key); len(topics) > q.MaxItems {
		r.fail(withTopic(channels, topics[q.MaxItems])[0].place, "the document gives %d topics for %s, and the limit is %d: list this service's with that flag", len(topics), questions.Flag(key), q.MaxItems)
	} else if len(topics) > 0 {
		answers[key] = questions.List(topics...)
	}
}

// addTopics adds each topic's answers to the service's. They can be shared only if the
// service has no other topic, which would take them too.
func addTopics(answers questions.Answers, topics []*topic, mayShare bool) {
	for _, t := range topics {
		for key, value := range t.answers {
			differs := func(other *topic) bool { return other.answers[key] != value || other.given[key] != "" }
			switch {
			case value == "" || t.given[key] != "":
			case mayShare && slices.Contains(sharedKeys, key) && !slices.ContainsFunc(topics, differs):
				answers[key] = value
			default:
				answers[questions.InputKey(t.name, key)] = value
			}
		}
	}
}

func (r *reader) readTopic(name string, l layout) *topic {
	t := &topic{name: name, channels: withTopic(union(l.topics, l.outputs), name), given: r.Given.With(r.Given.Own(name)), answers: questions.Answers{}}
	t.isOutput = withTopic(l.topics, name) == nil
	t.reads = !t.isOutput && l.role != specs.RoleProducer
	var used, all []*message
	for _, c := range t.channels {
		r.readMessages(c)
		own := c.sent
		if l.role == specs.RoleBoth {
			own = union(c.received, c.sent) // it reads what it sends
		} else if t.reads {
			own = c.received
		}
		if len(own) == 0 {
			own = c.messages
		}
		used, all = union(used, own), union(all, c.messages)
		for key, value := range r.readExtension(c.node, name) {
			if t.reads || slices.Contains(sharedKeys, key) || !t.isOutput && slices.Contains(serviceKeys, key) {
				t.answers[key] = value
			}
		}
	}
	for _, m := range all {
		switch {
		case r.isTombstone(m):
		case slices.Contains(used, m):
			t.kinds = append(t.kinds, &kind{message: m})
		case t.reads:
			t.ignored = append(t.ignored, &kind{message: m})
		}
	}
	r.readFormat(t)
	r.readEvents(t)
	for _, k := range t.kinds {
		if k.value.language != "" && r.err == nil {
			k.file = r.extract(k.value, cmp.Or(k.name, specs.GoName(cmp.Or(k.event, t.name))))
		}
	}
	return t
}

// nameFiles sets the answers that name a topic's files, once those have their paths.
func (t *topic) nameFiles() {
	var listed []string
	for _, k := range t.kinds {
		if k.file != nil {
			listed = union(listed, []string{k.file.answer(k.event)})
		}
	}
	if t.answers[specs.KeySchema] = questions.List(listed...); t.key != nil {
		t.answers[specs.KeyKeySchema] = t.key.answer("")
	}
}
