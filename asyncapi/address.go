package asyncapi

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/specs"
)

var (
	parameterPattern = regexp.MustCompile(`\{([^{}]*)\}`)
	notInTopic       = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)
)

// tooLongForTopic bounds a value, which an address may repeat many times.
const tooLongForTopic = 250

// resolveAddresses gives each channel its topic, or the reason why it has none.
func (r *reader) resolveAddresses() {
	var parameters, ids []string
	for _, c := range r.channels {
		c.address = cmp.Or(r.find(layers{c.node}, "bindings", "kafka", "topic"), c.address)
		for _, match := range parameterPattern.FindAllStringSubmatch(c.address.scalar(), maxParameters) {
			parameters = append(parameters, match[1])
		}
		ids = append(ids, c.id)
	}
	slices.Sort(parameters)
	parameters = slices.Compact(parameters)
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		if known := slices.Concat(parameters, ids); !slices.Contains(known, name) {
			r.failWith(fmt.Errorf("--param: %w", spelling.Unknown("parameter or channel", name, known[:min(len(known), 50)])))
		}
	}
	for _, c := range r.channels {
		if topic, ok := r.Params[c.id]; ok && !slices.Contains(parameters, c.id) {
			if c.topic = topic; checkTopic(topic) != nil {
				r.failWith(fmt.Errorf("--param: %w", checkTopic(topic)))
			}
			continue
		}
		c.topic, c.unresolved = r.topicOf(c)
	}
}

func checkTopic(name string) error {
	q, _ := specs.Form().Question(specs.KeyTopic)
	_, err := q.Parse(name)
	return err
}

// paramFlag returns a --param as a person would type it.
func paramFlag(name, value string) string {
	return "--param " + shellquote.Join(strings.Trim(quote(clip(name)), `"`)+"="+value)
}

func (r *reader) topicOf(c *channel) (topic string, faults []error) {
	switch {
	case c.address.scalar() == "" && c.replyAddress != nil:
		return "", []error{c.replyAddress.errorf("each request names the topic of its reply, at %s, and a kgen service uses only topics that it declares: choose one with %s",
			spelling.Quote(c.replyAddress.scalar()), paramFlag(c.id, "TOPIC"))}
	case c.address.scalar() == "":
		return "", []error{c.errorf("the channel %s has no address: add one, or name its topic with %s", spelling.Quote(c.id), paramFlag(c.id, "TOPIC"))}
	}
	seen := map[string]string{}
	topic = parameterPattern.ReplaceAllStringFunc(c.address.text, func(braced string) string {
		if _, ok := seen[braced]; !ok && len(seen) < maxParameters {
			value, err := r.parameter(c, braced[1:len(braced)-1])
			if seen[braced] = value[:min(len(value), tooLongForTopic)]; err != nil {
				faults = append(faults, err)
			}
		}
		return cmp.Or(seen[braced], braced)
	})
	if len(faults) > 0 {
		return "", faults
	}
	if err := checkTopic(topic); err != nil {
		example := strings.Trim(notInTopic.ReplaceAllString(topic, "."), "._")
		if checkTopic(example) != nil {
			example = "TOPIC"
		}
		return "", []error{c.address.errorf("the address %w. Name the channel's topic under bindings.kafka.topic, or with a flag such as %s", err, paramFlag(c.id, example))}
	}
	return topic, nil
}

// parameter returns the value of one of an address's parameters.
func (r *reader) parameter(c *channel, name string) (string, error) {
	rules := r.object(r.find(layers{c.node}, "parameters", name))
	if r.version == 2 {
		rules = r.follow(rules.get("schema"))
	}
	var allowed, quoted []string
	for _, item := range r.list(rules.get("enum")) {
		allowed, quoted = append(allowed, item.scalar()), append(quoted, spelling.Quote(item.scalar()))
	}
	choices := spelling.List(quoted[:min(len(quoted), 50)], "or")
	r.spend(c.place, len(allowed)*valueBytes, 0)
	value := cmp.Or(r.Params[name], rules.get("default").scalar(), rules.get("const").scalar())
	switch {
	case value == "" && len(allowed) > 0:
		return "", c.address.errorf("the address has the parameter %s, which has no default: give %s, where VALUE is %s", spelling.Quote(name), paramFlag(name, "VALUE"), choices)
	case value == "":
		return "", c.address.errorf("the address has the parameter %s, which has no default: give %s", spelling.Quote(name), paramFlag(name, "VALUE"))
	case len(allowed) > 0 && !slices.Contains(allowed, value):
		return "", rules.get("enum").errorf("the parameter %s cannot be %s: give %s, where VALUE is %s", spelling.Quote(name), spelling.Quote(value), paramFlag(name, "VALUE"), choices)
	}
	return value, nil
}

// group returns the consumer group that the inputs' operations name, if any.
func (r *reader) group(inputs []*channel) (first *node) {
	for _, c := range inputs {
		for _, written := range c.groups {
			name := r.follow(written)
			if name.is(jsondoc.Object) {
				name = cmp.Or(r.constant([]*node{name}), name.get("default"))
			}
			switch {
			case name.scalar() == "":
			case first == nil:
				first = name
			case first.text != name.text:
				r.fail(name.place, "the operations name the groups %s and %s, and a service has one: choose it with --group", spelling.Quote(first.text), spelling.Quote(name.text))
			}
		}
	}
	return first
}
