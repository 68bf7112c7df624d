package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgen/kgen/engine/acl"
)

// IsDenied reports whether the brokers refused something for lack of a permission.
func IsDenied(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.GroupAuthorizationFailed) ||
		errors.Is(err, kerr.TransactionalIDAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed)
}

// Needing returns the error of a request that takes one permission. If the request was denied,
// the error names that permission, which the brokers' own does not.
func Needing(o acl.Operation, r acl.Resource, err error) error {
	if !IsDenied(err) {
		return err
	}
	return fmt.Errorf("grant %s: %w", acl.Entry{Resource: r, Operation: o}, err)
}

// Permissions asks the brokers what the account may do. It changes nothing.
type Permissions struct {
	client *kgo.Client
	kill   context.CancelFunc
}

// Permissions connects to nothing yet. Close the result.
func (c Config) Permissions() (*Permissions, error) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.DescribeGroups.Int16(), 5) // later ones give no operations for a group that does not exist yet
	alive, kill := context.WithCancel(context.Background())
	cl, err := c.New(kgo.WithContext(alive), kgo.MaxVersions(versions), kgo.RequestRetries(2), Silent()) // more would only delay a start in an outage
	if err != nil {
		kill()
		return nil, err
	}
	return &Permissions{cl, kill}, nil
}

// Close releases the connections.
func (p *Permissions) Close() {
	p.kill()
	p.client.Close()
}

// permissionsTimeout is how long an outage can delay Missing.
const permissionsTimeout = 3 * time.Second

// Missing returns the entries that the account is known to lack, of those for literal topics,
// groups and transactional ids. Whatever the brokers do not say in time counts as granted.
func (p *Permissions) Missing(ctx context.Context, needed acl.List) acl.List {
	ctx, cancel := context.WithTimeout(ctx, permissionsTimeout)
	defer cancel()
	var topics []string
	answers, asked := make(chan map[acl.Resource]allowance, len(needed)+1), 1
	for _, g := range needed.Grants() {
		switch g.Resource {
		case acl.Topic(g.Name):
			topics = append(topics, g.Name)
		case acl.Group(g.Name):
			asked++
			go func() { answers <- map[acl.Resource]allowance{g.Resource: p.group(ctx, g.Name)} }()
		case acl.TransactionalID(g.Name):
			asked++
			go func() { answers <- map[acl.Resource]allowance{g.Resource: p.transactionalID(ctx, g.Name)} }()
		}
	}
	go func() { answers <- p.topics(ctx, topics) }()
	known := make(map[acl.Resource]allowance)
	for range asked {
		select {
		case answer := <-answers:
			maps.Copy(known, answer)
		case <-ctx.Done(): // a request to a silent broker can outlast its context
		}
	}
	return slices.DeleteFunc(slices.Clone(needed), func(e acl.Entry) bool { return !known[e.Resource].lacks(e.Operation) })
}

// An allowance is what the brokers said of one resource. The zero value says nothing.
type allowance struct {
	hidden     bool  // the account may not even describe it
	exists     bool  // for a topic
	operations int32 // a bit for each one that is allowed
}

func (a allowance) has(o acl.Operation) bool {
	code, _ := kmsg.ParseACLOperation(string(o)) // it knows all of them
	return a.operations&(1<<code) != 0
}

func (a allowance) lacks(o acl.Operation) bool {
	switch {
	case a.hidden: // any other operation would have brought Describe with it
		return o != acl.Create && o != acl.DescribeConfigs
	case !a.has(acl.Describe): // it was described all the same, so this cluster does not report operations
		return false
	case o == acl.Create && a.exists:
		return false
	}
	return !a.has(o)
}

func (p *Permissions) topics(ctx context.Context, names []string) map[acl.Resource]allowance {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.IncludeTopicAuthorizedOperations = []kmsg.MetadataRequestTopic{}, true // nil would ask for all
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	resp, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil
	}
	found := make(map[acl.Resource]allowance)
	for _, t := range resp.Topics {
		if t.Topic != nil {
			found[acl.Topic(*t.Topic)] = allowance{t.ErrorCode == kerr.TopicAuthorizationFailed.Code, t.ErrorCode == 0, t.AuthorizedOperations}
		}
	}
	return found
}

func (p *Permissions) group(ctx context.Context, name string) allowance {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups, request.IncludeAuthorizedOperations = []string{name}, true
	resp, err := request.RequestWith(ctx, p.client)
	if err != nil || len(resp.Groups) != 1 {
		return allowance{hidden: errors.Is(err, kerr.GroupAuthorizationFailed)}
	}
	return allowance{hidden: resp.Groups[0].ErrorCode == kerr.GroupAuthorizationFailed.Code, operations: resp.Groups[0].AuthorizedOperations}
}

// transactionalID can only find out about Describe: no request reports an id's operations, and
// one that takes Write would fence the id's owner.
func (p *Permissions) transactionalID(ctx context.Context, id string) allowance {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorType, request.CoordinatorKeys = 1, []string{id}
	resp, err := request.RequestWith(ctx, p.client)
	if err == nil && len(resp.Coordinators) == 1 {
		err = kerr.ErrorForCode(resp.Coordinators[0].ErrorCode)
	}
	return allowance{hidden: errors.Is(err, kerr.TransactionalIDAuthorizationFailed)}
}
