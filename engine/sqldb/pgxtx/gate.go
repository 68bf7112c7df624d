package pgxtx

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// A gate checks the statements that a handler runs on the pgx.Conn itself. It is the
// connection's tracer, which pgx calls before each statement, and it refuses one by
// giving it a context that has ended.
type gate struct {
	loan   atomic.Pointer[loan] // set once the connection has been exposed
	closed chan struct{}        // closed once the engine has closed the connection
}

type (
	admittedKey struct{}
	finishKey   struct{}
)

// admitted marks the context of a statement that the gate need not check.
func admitted(ctx context.Context) context.Context {
	return context.WithValue(ctx, admittedKey{}, true)
}

// start returns the context under which pgx is to run the queries.
func (g *gate) start(ctx context.Context, queries ...string) context.Context {
	l := g.loan.Load()
	if l == nil || ctx.Value(admittedKey{}) != nil {
		return ctx
	}
	l.mu.Lock()
	state := l.state
	if state == lent {
		l.running++
	}
	l.mu.Unlock()
	if state != lent {
		if state != severed {
			<-g.closed // even a refused statement touches the connection, which the engine is using
		}
		return refused(ctx)
	}

	ctx = context.WithValue(ctx, finishKey{}, sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running--
	}))
	for _, query := range queries {
		if l.admit(ctx, query) != nil {
			return refused(ctx) // the transaction fails with the reason
		}
	}
	return ctx
}

func refused(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

func (*gate) finish(ctx context.Context) {
	if finish, ok := ctx.Value(finishKey{}).(func()); ok {
		finish()
	}
}

func (g *gate) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	return g.start(ctx, data.SQL)
}

func (g *gate) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	g.finish(ctx)
}

func (g *gate) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	if g.loan.Load() == nil {
		return ctx
	}
	var queries []string
	for _, queued := range data.Batch.QueuedQueries {
		queries = append(queries, queued.SQL)
	}
	return g.start(ctx, queries...)
}

func (*gate) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (g *gate) TraceBatchEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchEndData) {
	g.finish(ctx)
}

func (g *gate) TraceCopyFromStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	return g.start(ctx, copyStatement)
}

func (g *gate) TraceCopyFromEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceCopyFromEndData) {
	g.finish(ctx)
}
