package service

import (
	"context"
	"slices"
	"strings"
)

// Input is one topic that a service reads. It has a consumer and a Kafka client of its
// own, in the service's group, so that one input cannot hold up another. A field that
// is left at zero takes the Definition's value.
type Input struct {
	// Topic is the declared name. A Config can give the topic another name in Kafka.
	Topic     string
	ID        ID
	Order     Order
	OnFailure OnFailure
	Mismatch  string // as in Dedupe
	// Types, if set, gives each type of event a route of its own. See [OpenRoutes].
	Types Types
	// OwnIDs keeps the input's ids, versions and outputs' ids apart from those of other
	// inputs, under its declared name. At most one input goes without: it uses the ids
	// that the service stored while that was its only input. Changing OwnIDs makes the
	// store forget the input's events.
	OwnIDs bool
}

func (d Definition) inputsWithDefaults() []Input {
	inputs := slices.Clone(d.Inputs)
	if len(inputs) == 0 {
		inputs = []Input{{Topic: d.Topics.Main}}
	}
	for i := range inputs {
		in := &inputs[i]
		if in.ID.find == nil {
			in.ID = d.ID
		}
		fallBack(&in.Order, d.Order)
		fallBack(&in.OnFailure, d.Consumer.OnFailure)
		fallBack(&in.Mismatch, d.Dedupe.Mismatch)
	}
	return inputs
}

func (d Definition) checkInputs(refuse func(wrong bool, format string, args ...any)) {
	sharingIDs := 0
	for _, in := range d.Inputs {
		if !in.OwnIDs {
			sharingIDs++
		}
		refuse(in.Order != d.Order && !hasKey(orders, in.Order), "there is no Order %q", in.Order)
		refuse(!slices.Contains([]OnFailure{"", OnFailureDeadLetter, OnFailureBlock, OnFailureSkip}, in.OnFailure), "there is no OnFailure %q", in.OnFailure)
		refuse(d.consumes() && in.OnFailure != "" && (in.OnFailure == OnFailureSkip) != (d.Guarantee == AtMostOnce),
			"OnFailureSkip and AtMostOnce go together: leave OnFailure empty")
		refuse(!slices.Contains([]string{"", "fail", "skip"}, in.Mismatch), `Mismatch must be "fail" or "skip"`)
		refuse((in.Types.From.find != nil) != (len(in.Types.Handled) > 0), "the Types of %s need both From and Handled", in.Topic)
	}
	refuse(d.consumes() && sharingIDs > 1, "set OwnIDs on all inputs but one, or their events could be taken for each other's repeats")
}

// SeveralInputs reports whether the service has more than one input.
func (d Definition) SeveralInputs() bool { return len(d.Inputs) > 1 }

// inputs returns a host for each input. Its Definition and Config are those of a service
// that reads only that topic, with its share of the window.
func (h *Host) inputs() []*Host {
	all := h.Definition.Inputs
	hosts := make([]*Host, len(all))
	for i, in := range all {
		d, cfg := h.Definition, h.Config
		d.ID, d.Order, d.Consumer.OnFailure, d.Dedupe.Mismatch = in.ID, in.Order, in.OnFailure, in.Mismatch
		d.Consumer.WindowRecords = max(1, d.Consumer.WindowRecords/len(all))
		d.Consumer.WindowBytes = max(1, d.Consumer.WindowBytes/len(all))
		if in.Order == OrderTotal {
			d.Topics.Partitions = 1
		}
		cfg.Topic = d.inputTopic(cfg, i)
		if d.SeveralInputs() && cfg.Log != nil {
			cfg.Log = cfg.Log.With("input", cfg.Topic)
		}
		if in.OwnIDs { // or the inputs of one instance would fence each other
			cfg.TransactionalID = d.transactionalID(cfg) + "/" + in.Topic + "/" // no topic has a slash, so a replay's suffix cannot make it another input's
			if cfg.InstanceID != "" {
				cfg.InstanceID += "." + in.Topic
			}
		}
		hosts[i] = &Host{Definition: d, Config: cfg, shared: h.shared, input: i, isInput: true}
	}
	return hosts
}

// chosenInputs returns the hosts of the input that Config.Only names, or of all.
func (h *Host) chosenInputs() ([]*Host, error) {
	if h.Config.Only == "" {
		return h.inputs(), nil
	}
	i, err := h.Definition.findInput(h.Config, h.Config.Only)
	if err != nil {
		return nil, err
	}
	return h.inputs()[i : i+1], nil
}

// eachChosen calls use for each chosen input, and stops at an error.
func (h *Host) eachChosen(ctx context.Context, use func(context.Context, *Host) error) error {
	inputs, err := h.chosenInputs()
	for _, in := range inputs {
		if err := use(ctx, in); err != nil {
			return err
		}
	}
	return err
}

// eachInput is eachChosen on a host that it then closes.
func (d Definition) eachInput(ctx context.Context, cfg Config, use func(context.Context, *Host) error) error {
	return d.WithHost(ctx, cfg, func(h *Host) error { return h.eachChosen(ctx, use) })
}

// declared returns the declared name of the host's input.
func (h *Host) declared() string { return h.Definition.Inputs[h.input].Topic }

// scope returns the name under which the host's input keeps its ids apart, if it does.
func (h *Host) scope() string {
	if in := h.Definition.Inputs[h.input]; in.OwnIDs {
		return in.Topic
	}
	return ""
}

// PerInput holds a store's state for each of the service's inputs.
type PerInput[S any] struct{ states []S }

// Set stores the state of the input that a Store is being opened for.
func (p *PerInput[S]) Set(h *Host, state S) {
	if p.states == nil {
		p.states = make([]S, len(h.Definition.Inputs))
	}
	p.states[h.input] = state
}

// Of returns the state of a delivery's input.
func (p *PerInput[S]) Of(d Delivery) S { return p.states[d.input] }

// Destination is a topic that a service may write events to.
type Destination struct {
	// Name is the declared name, and Topic the one in Kafka.
	Name, Topic string
	Order       Order
	// ID is where its readers look for an event's id. It is set if the topic is one of the Inputs.
	ID ID

	types Types
}

// Headers names those in which the destination's readers look for an event's id or its type.
func (to Destination) Headers() (names []string) {
	if name, isHeader := strings.CutPrefix(to.ID.from, "header:"); isHeader {
		names = append(names, name)
	}
	if to.types.From.header != "" {
		names = append(names, to.types.From.header)
	}
	return names
}

// Destinations returns the topics that the service may write events to. An event that
// names no topic goes to the first.
func (h *Host) Destinations() (all []Destination) {
	d := h.Definition
	if d.produces() {
		for i, in := range d.Inputs {
			all = append(all, Destination{in.Topic, d.inputTopic(h.Config, i), in.Order, in.ID, in.Types})
		}
	}
	for i, name := range d.Topics.Outputs {
		all = append(all, Destination{Name: name, Topic: d.outputTopic(h.Config, i), Order: d.outputOrder()})
	}
	return all
}

// outputOrder is the definition's. It is at least by key if any input has an order, as
// each input may write to any output.
func (d Definition) outputOrder() Order {
	if d.Order == OrderNone && slices.ContainsFunc(d.Inputs, func(in Input) bool { return in.Order != OrderNone }) {
		return OrderKey
	}
	return d.Order
}
