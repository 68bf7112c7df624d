package service

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/positions"
)

// A topic has a declared name, which the code uses, and a name in Kafka, which a
// deployment may change. This file maps one to the other.

const (
	topicVariable  = "KAFKA_TOPIC"
	outputVariable = "KAFKA_OUTPUT_TOPIC"
	maxTopicName   = 249
)

// TopicVariable returns the environment variable that renames a declared topic, in a
// service with several inputs or several outputs.
func TopicVariable(declared string) string {
	return topicVariable + "_" + strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToUpper(declared))
}

func (d Definition) severalTopics() bool { return len(d.Inputs) > 1 || len(d.Topics.Outputs) > 1 }

func (d Definition) declaredInputs() (names []string) {
	for _, in := range d.Inputs {
		names = append(names, in.Topic)
	}
	return names
}

// inputTopic returns the name in Kafka of the input with that index.
func (d Definition) inputTopic(cfg Config, i int) string {
	return nameInKafka(cfg, d.Inputs[i].Topic, len(d.Inputs), cfg.Topic)
}

// outputTopic returns the name in Kafka of the output with that index.
func (d Definition) outputTopic(cfg Config, i int) string {
	return nameInKafka(cfg, d.Topics.Outputs[i], len(d.Topics.Outputs), cfg.OutputTopic)
}

func nameInKafka(cfg Config, declared string, ofItsKind int, ifAlone string) string {
	if ofItsKind == 1 {
		return cmp.Or(cfg.Topics[declared], ifAlone)
	}
	return cmp.Or(cfg.Topics[declared], declared)
}

// InputTopics returns the names in Kafka of the service's inputs.
func (d Definition) InputTopics(cfg Config) (names []string) {
	d = d.withDefaults()
	for i := range d.Inputs {
		names = append(names, d.inputTopic(cfg, i))
	}
	return names
}

// OutputTopics returns the names in Kafka of the service's outputs.
func (d Definition) OutputTopics(cfg Config) (names []string) {
	for i := range d.Topics.Outputs {
		names = append(names, d.outputTopic(cfg, i))
	}
	return names
}

// readTopics reads the variables that rename topics.
func (d Definition) readTopics(r *env.Reader, cfg *Config) {
	read := func(declared []string, variable string, only *string) {
		switch {
		case len(declared) == 1:
			env.Var(r, only, variable, env.Name)
		case len(declared) > 1 && r.IsSet(variable):
			r.Reject(variable, fmt.Errorf("the service has several such topics: unset it, and rename each with its own variable, such as %s%s", r.Prefix, TopicVariable(declared[0])))
		}
		for _, name := range declared {
			var renamed string
			if d.severalTopics() {
				env.Var(r, &renamed, TopicVariable(name), env.Name)
			}
			if renamed == "" {
				continue
			}
			if len(declared) == 1 && r.IsSet(variable) && renamed != *only {
				r.Reject(variable, fmt.Errorf("%s%s gives the same topic another name: keep one", r.Prefix, TopicVariable(name)))
			}
			if cfg.Topics[name] = renamed; len(declared) == 1 {
				*only = renamed
			}
		}
	}
	read(d.declaredInputs(), topicVariable, &cfg.Topic)
	read(d.Topics.Outputs, outputVariable, &cfg.OutputTopic)
}

// checkNames refuses topics whose names in Kafka collide, or are too long.
func (d Definition) checkNames(r *env.Reader, cfg Config) {
	variable := func(declared, ifAlone string) string {
		if d.severalTopics() {
			return TopicVariable(declared)
		}
		return ifAlone
	}
	taken := make(map[string]string) // what is wrong with using each name again
	for i, in := range d.Inputs {
		topic := d.inputTopic(cfg, i)
		if taken[topic] != "" {
			r.Reject(variable(in.Topic, topicVariable), errors.New("another input has that name, or keeps it for its dead letters or positions: choose another"))
		}
		taken[topic] = "it must differ from the topic, or the service would read its own output for ever"
		if !d.consumes() {
			continue
		}
		longest := 0
		for _, own := range []string{d.Topics.DeadLetters.Topic(topic, cfg.Group), deadletter.ReceiptsTopic(topic, cfg.Group), positions.Topic(topic, cfg.Group), d.retryTopic(topic, cfg.Group)} {
			if longest = max(longest, len(own)); own != "" {
				taken[own] = "the service keeps that name for its dead letters, its retries or its positions: choose another"
			}
		}
		if over := longest - maxTopicName; over > 0 {
			r.Reject("KAFKA_GROUP", fmt.Errorf("it and the topic may have %d characters between them, as other topics are named after both", len(topic)+len(cfg.Group)-over))
		}
	}
	for i, name := range d.Topics.Outputs {
		topic := d.outputTopic(cfg, i)
		if problem := taken[topic]; problem != "" {
			r.Reject(variable(name, outputVariable), errors.New(problem))
		}
		taken[topic] = "another output has that name: choose another"
	}
	inputs := d.InputTopics(cfg)
	for at := range cfg.Skip {
		if !slices.Contains(inputs, at.Topic) && (at.Topic != "" || len(inputs) > 1) {
			r.Reject("KAFKA_SKIP", fmt.Errorf("want TOPIC:PARTITION:OFFSET, with one of the topics %s", strings.Join(inputs, ", ")))
			break
		}
	}
}

// checkRenames refuses a Config whose code renames a topic in a way that would have no
// effect.
func (d Definition) checkRenames(cfg Config) (err error) {
	if len(d.Inputs) > 1 && cfg.Topic != "" || len(d.Topics.Outputs) > 1 && cfg.OutputTopic != "" {
		err = errors.New("the service has several topics, so Config.Topic or Config.OutputTopic does not say which is meant: rename them in Config.Topics")
	}
	declared := append(d.declaredInputs(), d.Topics.Outputs...)
	for _, name := range slices.Sorted(maps.Keys(cfg.Topics)) {
		if !slices.Contains(declared, name) {
			err = errors.Join(err, fmt.Errorf("the service has no topic %q for Config.Topics to rename: it has %s", name, strings.Join(declared, ", ")))
		}
	}
	return err
}

// findInput returns the index of an input, given either of its names.
func (d Definition) findInput(cfg Config, name string) (int, error) {
	inKafka := d.InputTopics(cfg)
	for _, names := range [][]string{d.declaredInputs(), inKafka} {
		if i := slices.Index(names, name); i >= 0 {
			return i, nil
		}
	}
	return 0, fmt.Errorf("the service does not read %q: it reads %s", name, strings.Join(inKafka, ", "))
}
