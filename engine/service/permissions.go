package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
)

// The brokers' errors name neither the operation nor the resource, and some permissions are
// first used long after the start. So a command compares what it needs with what it may do.

const (
	permissionsInterval = 10 * time.Second
	permissionsReminder = 10 * time.Minute // how often the same lack is logged
)

// permissions watches those of one command.
type permissions struct {
	*client.Permissions
	host   *Host
	needed acl.List

	logged   string
	loggedAt time.Time
}

func (h *Host) permissions(command acl.Command) (*permissions, error) {
	inputs, err := h.chosenInputs()
	if command == acl.Run || command == acl.TopicsApply || command == acl.TopicsCheck {
		inputs, err = h.inputs(), nil
	}
	if err != nil {
		return nil, err
	}
	asker, err := h.Client().Permissions()
	return &permissions{Permissions: asker, host: h, needed: h.describe(inputs).ACLs(command)}, err
}

// advice names the permissions, and the cure.
func (p *permissions) advice(missing acl.List) string {
	var each []string
	for _, e := range missing {
		each = append(each, fmt.Sprintf("%s, to %s", e, e.Purpose))
	}
	d := p.host.Definition
	lister := "`" + d.Name + " acls`"
	if d.Embedded != "" {
		lister = d.Embedded + ".ACLs"
	}
	return fmt.Sprintf("grant %s (%s lists all that the service needs)", strings.Join(each, "; "), lister)
}

// check returns an error if an essential permission is missing. It logs any other that is.
func (p *permissions) check(ctx context.Context) error {
	missing := p.Missing(ctx, p.needed)
	if slices.ContainsFunc(missing, func(e acl.Entry) bool { return e.Essential }) {
		return fmt.Errorf("a permission is missing: %s", p.advice(missing))
	}
	p.log(missing)
	return nil
}

func (p *permissions) log(missing acl.List) {
	advice := p.advice(missing)
	// No record waits for a permission to read settings, or to add partitions some day.
	pressing := slices.ContainsFunc(missing, func(e acl.Entry) bool { return e.Operation != acl.DescribeConfigs && e.Operation != acl.Alter })
	if len(missing) > 0 && (advice != p.logged || pressing && time.Since(p.loggedAt) >= permissionsReminder) {
		p.loggedAt = time.Now()
		p.host.Config.Log.Error("a permission is missing", "fix", advice)
	}
	p.logged = advice
}

// during calls work, and meanwhile logs the permissions that are revoked. Records wait for
// those as in an outage. Where they cannot, set stop: the loss of an essential one then ends
// work's context, and is the error.
func (p *permissions) during(ctx context.Context, stop bool, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var revoked error
	finish := client.Beside(ctx, func(ctx context.Context) {
		for client.Sleep(ctx, permissionsInterval) {
			if !stop {
				p.log(p.Missing(ctx, p.needed))
			} else if revoked = p.check(ctx); revoked != nil {
				cancel()
			}
		}
	})
	err := work(ctx)
	if finish(); revoked != nil && err != nil {
		return fmt.Errorf("%w: %w", revoked, err)
	} else if revoked != nil {
		return revoked
	}
	return err
}

// explain adds the missing permissions to an error that may come of them.
func (p *permissions) explain(ctx context.Context, err error) error {
	if !client.IsDenied(err) {
		return err
	}
	if missing := p.Missing(ctx, p.needed); len(missing) > 0 {
		return fmt.Errorf("a permission is missing: %s: %w", p.advice(missing), err)
	}
	return err
}

// Permitted calls a command's work, unless the account lacks a permission that is essential to
// it. Any other that is missing is logged.
func (h *Host) Permitted(ctx context.Context, command acl.Command, work func(context.Context) error) error {
	p, err := h.permissions(command)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.check(ctx); err != nil {
		return err
	}
	return p.explain(ctx, p.during(ctx, true, work))
}

// Explain returns a command's error, with the permissions that it lacks if it was denied. It is
// for a command that often needs less than it might.
func (d Definition) Explain(ctx context.Context, cfg Config, command acl.Command, err error) error {
	if !client.IsDenied(err) {
		return err
	}
	h := &Host{Definition: d.withDefaults(), Config: cfg, shared: new(shared)}
	p, openErr := h.permissions(command)
	if openErr != nil {
		return err
	}
	defer p.Close()
	return p.explain(ctx, err)
}

// eachPermitted is eachInput for a command that is permitted.
func (d Definition) eachPermitted(ctx context.Context, cfg Config, command acl.Command, use func(context.Context, *Host) error) error {
	return d.WithHost(ctx, cfg, func(h *Host) error {
		return h.Permitted(ctx, command, func(ctx context.Context) error { return h.eachChosen(ctx, use) })
	})
}
