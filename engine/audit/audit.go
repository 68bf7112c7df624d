// Package audit checks a cluster and its topics against what a service needs of
// them. It changes nothing.
//
// A [Need] is one requirement, such as [Stored] or [Uncompacted], and each has a file
// of its own. Start with [Run]: it gathers [Facts] from the cluster, and each Need then
// judges them without I/O. The same rules serve kgen doctor, a service's topics check
// command, and the checks that a running service makes.
package audit

import (
	"errors"
	"fmt"
	"slices"
)

// Status is the result of a check.
type Status string

const (
	// OK means that the check passed.
	OK Status = "ok"
	// Warning means that the guarantee holds today, at a risk or a cost.
	Warning Status = "warning"
	// Unknown means that the cluster did not tell what the check needs.
	Unknown Status = "unknown"
	// Unsafe means that the service cannot keep its guarantee.
	Unsafe Status = "unsafe"
)

var worstFirst = []Status{Unsafe, Unknown, Warning, OK}

// Finding is one check of the cluster, or of one topic.
type Finding struct {
	Check  string `json:"check"`
	Topic  string `json:"topic,omitempty"`
	Status Status `json:"status"`
	Found  string `json:"found"`
	Risk   string `json:"risk,omitempty"` // what would be lost
	Fix    string `json:"fix,omitempty"`  // a command, where there is one
	// FollowsFrom names the check whose finding is the cause of this one.
	FollowsFrom string `json:"follows_from,omitempty"`
}

// Need is something that a service counts on.
type Need interface {
	// gather adds the facts that judge will look for.
	gather(*gathering)
	judge(Facts) []Finding
}

// Judge applies needs to facts.
func Judge(facts Facts, needs ...Need) Report {
	var findings []Finding
	for _, need := range needs {
		findings = append(findings, need.judge(facts)...)
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return f == Finding{} })
	blameSmallCluster(facts, findings)
	return Report{Verdict: OK, Findings: []Finding{}}.Add(findings...)
}

// A check makes the findings of one rule on one topic, or on none.
type check struct{ name, topic string }

func (c check) ok(format string, args ...any) Finding {
	return c.found(OK, format, args...)
}

func (c check) found(status Status, format string, args ...any) Finding {
	return Finding{Check: c.name, Topic: c.topic, Status: status, Found: fmt.Sprintf(format, args...)}
}

// unknown returns no finding for a missing topic, which has one of its own.
func (c check) unknown(what string, err error) Finding {
	if errors.Is(err, ErrMissing) {
		return Finding{}
	}
	return c.found(Unknown, "%s could not be read: %v", what, err)
}

func (f Finding) withRisk(risk, fix string) Finding {
	f.Risk, f.Fix = risk, fix
	return f
}
