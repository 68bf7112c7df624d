package producer

import "context"

// AwaitIdle waits until every send that p has accepted has an outcome. It is for tests: new
// sends wait meanwhile.
func AwaitIdle(ctx context.Context, p *Producer) error {
	for _, o := range p.outlets {
		all := int64(o.cfg.BufferBytes)
		if err := o.room.Acquire(ctx, all); err != nil {
			return err
		}
		o.room.Release(all)
	}
	return nil
}
