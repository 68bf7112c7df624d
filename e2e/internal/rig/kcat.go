package rig

import (
	"context"
	"fmt"
	"strings"
)

// Kcat runs kcat against the rig's brokers. It must succeed, and its standard output is returned.
func (r *Rig) Kcat(stdin string, args ...string) []byte {
	r.t.Helper()
	brokers := []string{"-b", strings.Join(r.lab.Servers.Kafka.Brokers, ",")}
	// Without variables, kcat finds none of the user's configuration files.
	return r.output([]string{}, stdin, "kcat", append(brokers, args...)...)
}

// KcatRecord is a record as kcat reads it.
type KcatRecord struct {
	Partition int32    `json:"partition"`
	Key       string   `json:"key"`
	Value     string   `json:"payload"`
	Headers   []string `json:"headers"` // names and values in turn
}

// KcatRead waits until kcat reads at least n committed records of a topic, and returns all that it read.
func (r *Rig) KcatRead(topic string, n int) (records []KcatRecord) {
	r.t.Helper()
	r.Await("kcat to read "+topic, func(context.Context) error {
		records = JSONLines[KcatRecord](r.t, r.Kcat("", "-C", "-t", topic, "-e", "-J", "-X", "check.crcs=true"))
		if len(records) < n {
			return fmt.Errorf("it read %d of %d records", len(records), n)
		}
		return nil
	})
	return records
}
