// Package acl works out the least Kafka permissions that a service's commands need. It
// does no I/O.
//
// Describe the service in a [Service], and call [Service.ACLs]. The [List] that it returns
// can be printed as a table, as a script for kafka-acls.sh, or as JSON.
package acl

import (
	"fmt"
	"slices"
	"strings"
)

// Operation is what a permission allows. It is spelt as in kafka-acls.sh and in Strimzi.
type Operation string

// The operations that a service may need.
const (
	Read            Operation = "Read"
	Write           Operation = "Write"
	Create          Operation = "Create"
	Delete          Operation = "Delete"
	Alter           Operation = "Alter"
	Describe        Operation = "Describe"
	DescribeConfigs Operation = "DescribeConfigs"
)

var operations = []Operation{Read, Write, Create, Delete, Alter, Describe, DescribeConfigs}

// impliesDescribe reports whether Kafka allows Describe to whoever has o.
func (o Operation) impliesDescribe() bool {
	return o == Read || o == Write || o == Delete || o == Alter
}

// ResourceType is a kind of resource. It is spelt as in Strimzi.
type ResourceType string

// The types of resource.
const (
	TopicType           ResourceType = "topic"
	GroupType           ResourceType = "group"
	TransactionalIDType ResourceType = "transactionalId"
	ClusterType         ResourceType = "cluster"
)

var resourceTypes = []ResourceType{TopicType, GroupType, TransactionalIDType, ClusterType}

// PatternType says how a resource's name is matched. It is spelt as in Strimzi.
type PatternType string

// The types of pattern.
const (
	Literal PatternType = "literal"
	Prefix  PatternType = "prefix"
)

// Resource is what a permission applies to.
type Resource struct {
	Type    ResourceType `json:"resource_type"`
	Name    string       `json:"name"`
	Pattern PatternType  `json:"pattern_type"`
}

// Topic returns the topic of that name.
func Topic(name string) Resource { return Resource{TopicType, name, Literal} }

// Group returns the consumer group of that name.
func Group(name string) Resource { return Resource{GroupType, name, Literal} }

// TransactionalID returns that transactional id.
func TransactionalID(id string) Resource { return Resource{TransactionalIDType, id, Literal} }

// Cluster returns the cluster, under the name that Kafka gives to every one.
func Cluster() Resource { return Resource{ClusterType, "kafka-cluster", Literal} }

func (r Resource) String() string {
	switch {
	case r.Type == ClusterType:
		return "the cluster"
	case r.Type != TransactionalIDType:
		return string(r.Type) + " " + r.Name
	case r.Pattern == Prefix:
		return "transactional ids that begin with " + r.Name
	}
	return "transactional id " + r.Name
}

// Entry is one ACL: an operation on a resource, and why it is needed.
type Entry struct {
	Resource
	Operation Operation `json:"operation"`
	// Commands are those that need it.
	Commands []Command `json:"commands"`
	// Purpose completes "It is needed to", for the first of Commands.
	Purpose string `json:"purpose"`
	// Essential is set if one of Commands refuses to start without it. Otherwise each logs an
	// error, and does what it can.
	Essential bool `json:"-"`
}

// String names the permission, as in "Read on topic orders".
func (e Entry) String() string { return fmt.Sprintf("%s on %s", e.Operation, e.Resource) }

// List is a set of ACLs, in which those of one resource are together.
type List []Entry

// Grant is the operations that are allowed on one resource.
type Grant struct {
	Resource
	Operations []Operation
}

// Grants returns the list with one element for each resource.
func (l List) Grants() (grants []Grant) {
	for _, e := range l {
		if len(grants) == 0 || grants[len(grants)-1].Resource != e.Resource {
			grants = append(grants, Grant{Resource: e.Resource})
		}
		last := &grants[len(grants)-1]
		last.Operations = append(last.Operations, e.Operation)
	}
	return grants
}

// Command is something that a service's binary does with Kafka.
type Command string

// The commands. All but Run are an operator's.
const (
	Run               Command = "run"
	Produce           Command = "produce"
	Sample            Command = "sample"
	TopicsApply       Command = "topics apply"
	TopicsCheck       Command = "topics check"
	Lag               Command = "lag"
	Rewind            Command = "rewind"
	RewindDeadLetters Command = "rewind --dead-letters"
	DLQList           Command = "dlq list"
	DLQReplay         Command = "dlq replay"
	DLQDiscard        Command = "dlq discard"
	RetriesList       Command = "retries list"
	RetriesNow        Command = "retries now"
)

// Choose returns the commands that a text names, with commas between them. A first word,
// such as dlq, stands for all that begin with it, and "operator" for all but run.
func Choose(from []Command, names string) (chosen []Command, _ error) {
	for name := range strings.SplitSeq(names, ",") {
		name = strings.Join(strings.Fields(name), " ")
		named := slices.DeleteFunc(slices.Clone(from), func(c Command) bool {
			return !strings.HasPrefix(string(c)+" ", name+" ") && (name != "operator" || c == Run)
		})
		if len(named) == 0 {
			return nil, fmt.Errorf("%q is not a command of this service that uses Kafka: choose from %s, or operator for all but run", name, join(from))
		}
		chosen = append(chosen, named...)
	}
	return chosen, nil
}

func join(commands []Command) string {
	var names []string
	for _, c := range commands {
		names = append(names, string(c))
	}
	return strings.Join(names, ", ")
}
