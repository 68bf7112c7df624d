package probe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ScratchPrefix begins the name of every topic, group and transactional id of a run.
const ScratchPrefix = "kgen-verify-"

// setUp creates the service's topics, schemas and tables. kgen renames the topics that kgen.yaml
// lists, and the project's code may have others. Each topic is looked up before it is
// created, so the first look-up of a real one ends the run, before it is sent.
func setUp(ctx context.Context, w Wiring, replicas int) error {
	dial, err := learnDialer(w)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := newTap(dial, newNotes(io.Discard), newCues(), nil)
	t.screen = func(req *kmsg.MetadataRequest) error {
		for _, topic := range req.Topics {
			if topic.Topic != nil && !strings.HasPrefix(*topic.Topic, ScratchPrefix) {
				stop(fmt.Errorf("the project's code uses the topic %s, which kgen.yaml does not list: run kgen regen", *topic.Topic))
			}
		}
		return context.Cause(ctx)
	}
	if err := w.ApplyTopics(ctx, replicas, t.options); err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	for _, step := range []func(context.Context) error{w.ApplySchemas, w.Migrate} {
		if step != nil && err == nil {
			err = step(ctx)
		}
	}
	return err
}
