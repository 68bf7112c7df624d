package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// Types says which types of event an input has.
type Types struct {
	From TypeSource
	// Handled have a route each. A record of a type in Ignored is finished without being
	// decoded. Any other fails, unless IgnoreOthers is set. A record without a type always
	// fails, or a misspelt source would make the service ignore everything.
	Handled, Ignored []string
	IgnoreOthers     bool
}

// TypeSource says where a record's type is.
type TypeSource struct {
	from   string // as error messages say it
	header string
	field  event.Field
	schema bool
	find   func(*consumer.Attempt) []byte
}

// TypeFromHeader takes the type from a header.
func TypeFromHeader(name string) TypeSource {
	find := func(a *consumer.Attempt) []byte { return event.Headers(a.Content().Headers).Get(name) }
	return TypeSource{from: "header:" + name, header: name, find: find}
}

// TypeFromField takes the type from a field of the value, which is JSON or has a schema. Dots
// separate the names of nested fields.
func TypeFromField(path string) TypeSource {
	field := event.Field(path)
	find := func(a *consumer.Attempt) []byte { return []byte(field.ID(jsonOf(a))) }
	return TypeSource{from: "field:" + path, field: field, find: find}
}

// TypeFromSchema takes the type from the schema that wrote the value. One of the input's
// codec.Types goes by its Event, and Types.Ignored lists others by full or simple name.
func TypeFromSchema() TypeSource {
	return TypeSource{from: "schema", schema: true, find: func(*consumer.Attempt) []byte { return nil }}
}

// Route is a [Chain] of any type of value.
type Route[T any] interface {
	check(Definition, Input) error
	handlesBatches() bool
	bind(r *router[T], eventType string) boundRoute[T]
}

type boundRoute[T any] interface {
	try(context.Context, *consumer.Attempt) error
	newList(capacity int) messageList[T]
}

// golangci-lint 2.12 does not see calls through generic interfaces, and would report their
// implementations as unused.
var _ = []any{
	Chain[any, any].check, Chain[any, any].handlesBatches, Chain[any, any].bind,
	(*boundChain[any, any]).try, (*boundChain[any, any]).newList, (*messages[any, any]).add, (*messages[any, any]).handle,
}

// routeNames returns the keys of the input's routes.
func (in Input) routeNames() []string {
	if len(in.Types.Handled) > 0 {
		return in.Types.Handled
	}
	return []string{in.Topic}
}

func checkRoutes[T any](d Definition, routes map[string]Route[T]) (err error) {
	if _, guards := d.Dedupe.Store.(Guard[T]); d.Dedupe.Store != nil && !guards {
		return errors.New("the chain's T must be what the definition's store passes to a handler")
	}
	if _, emits := d.Outbox.(Emitter[T]); d.processes() && d.Outbox != nil && !emits {
		return errors.New("a processor with an outbox needs a chain whose T is a transaction")
	}
	used, batches := make(map[string]bool), make(map[bool]bool)
	for _, in := range d.Inputs {
		for _, name := range in.routeNames() {
			route := routes[name]
			if route == nil {
				err = errors.Join(err, fmt.Errorf("there is no route for %s: give it a decode function and a handler", name))
				continue
			}
			used[name], batches[route.handlesBatches()] = true, true
			if problem := route.check(d, in); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, problem))
			}
		}
	}
	if len(batches) > 1 {
		err = errors.Join(err, errors.New("either every route handles batches, or none does"))
	}
	for name := range routes {
		if err == nil && !used[name] {
			err = fmt.Errorf("the route %s would never be called: no input has that name or type", name)
		}
	}
	return err
}

// A router passes each record of one input to its route, and holds the steps that the
// routes share.
type router[T any] struct {
	in      *openInput
	types   Types
	opener  *opener                  // nil if the input has neither a schema nor an envelope
	routes  map[string]boundRoute[T] // by type; nil for a type that is ignored
	only    boundRoute[T]            // if the input has no types
	batches bool                     // the routes handle batches
	guard   Guard[T]                 // nil without a store
	outputs *outputs[T]
}

func newRouter[T any](s *Service, in *openInput, routes map[string]Route[T]) *router[T] {
	declared := in.Definition.Inputs[in.input]
	r := &router[T]{in: in, types: declared.Types, opener: in.newOpener(), routes: make(map[string]boundRoute[T]), outputs: newOutputs[T](s, in)}
	r.guard, _ = in.Definition.Dedupe.Store.(Guard[T])
	r.batches = routes[declared.routeNames()[0]].handlesBatches()
	if len(r.types.Handled) == 0 {
		r.only = routes[declared.Topic].bind(r, "")
	}
	for _, name := range r.types.Ignored {
		r.routes[name] = nil
	}
	for _, name := range r.types.Handled {
		r.routes[name] = routes[name].bind(r, name)
	}
	return r
}

// try makes one attempt at a record.
func (r *router[T]) try(ctx context.Context, a *consumer.Attempt) error {
	route, err := r.find(ctx, a)
	if route == nil {
		return r.opener.judge(a, err)
	}
	return route.try(ctx, a)
}

// find returns a record's route. If the record is ignored, it sets the attempt's Outcome
// and returns nil.
func (r *router[T]) find(ctx context.Context, a *consumer.Attempt) (boundRoute[T], error) {
	switch {
	case r.opener != nil:
		return r.open(ctx, a)
	case r.only != nil:
		return r.only, nil
	}
	return r.routeOf(a, r.types.From.find(a))
}

// open is find for an input with a schema or an envelope.
func (r *router[T]) open(ctx context.Context, a *consumer.Attempt) (boundRoute[T], error) {
	name, err := r.opener.typeOf(ctx, a)
	if err != nil {
		return nil, err
	}
	route := r.only
	if route == nil {
		if route, err = r.routeOf(a, name); route == nil {
			return nil, err // if its header is enough to ignore it, it needs no registry
		}
	}
	if err := r.opener.resolve(ctx, a); err != nil {
		return nil, err
	}
	return route, nil
}

// routeOf returns the route of a record with the named type.
func (r *router[T]) routeOf(a *consumer.Attempt, name []byte) (boundRoute[T], error) {
	switch route, known := r.routes[string(name)]; {
	case route != nil:
		return route, nil
	case len(name) == 0:
		return nil, consumer.Permanent(fmt.Errorf("the record has no type at %s: have its producer set one, or change type-from in kgen.yaml", r.types.From.from))
	case known || r.types.IgnoreOthers && r.resembled(string(name)) == "":
		a.Outcome = consumer.Ignored
		return nil, nil
	case r.resembled(string(name)) != "":
		return nil, consumer.Permanent(fmt.Errorf("the record's type is %.200q, which is not quite %q: have its producer spell it so, or list it under events or ignore in kgen.yaml",
			name, r.resembled(string(name))))
	}
	return nil, consumer.Permanent(fmt.Errorf("the record's type is %.200q, and the service handles %.500s: list it under events or ignore in kgen.yaml",
		name, strings.Join(r.types.Handled, ", ")))
}

// resembled returns the handled type that name differs from only by case, or by spaces or
// quotes around it. Such a record is never ignored as one of the others: some producers
// write their headers as JSON, and the service would then handle nothing.
func (r *router[T]) resembled(name string) string {
	name = strings.Trim(name, " \t\r\n\"")
	if i := slices.IndexFunc(r.types.Handled, func(handled string) bool { return strings.EqualFold(handled, name) }); i >= 0 {
		return r.types.Handled[i]
	}
	return ""
}
