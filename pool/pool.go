// Package pool runs functions on a bounded number of goroutines. Workers start
// on demand and are gone when there is no work, and a panic costs one function.
//
// Without [Config.OnPanic], a pool logs at most 50 panics in 10 seconds. It counts
// the rest in one line, when the 10 seconds end or [Pool.Shutdown] succeeds.
package pool

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/tickwheel/tickwheel/internal/loglimit"
	"github.com/tickwheel/tickwheel/internal/workers"
)

var (
	// ErrFull is returned by TrySubmit when every worker is busy and the queue is full.
	ErrFull = errors.New("pool: full")
	// ErrClosed is returned for a function submitted after Shutdown.
	ErrClosed = errors.New("pool: closed")

	errNilFunc = errors.New("pool: nil function")
)

// PanicError reports a function that panicked or called runtime.Goexit. Its
// fields are Value, which was passed to panic, and Stack.
type PanicError = workers.PanicError

// Config configures a Pool. Numbers that are not positive take their defaults.
type Config struct {
	Workers int               // most functions running at once; default 1024
	Queue   int               // most functions waiting for a worker; default 0, hand-off only
	OnPanic func(*PanicError) // called on the worker; default: log with slog, at most 50 in 10 s
}

// Pool starts functions in the order it accepted them. It is safe for concurrent use.
type Pool struct {
	workers  *workers.Group
	onPanic  func(*PanicError)
	logLimit *loglimit.Limiter
	queue    int

	mu         sync.Mutex // guards the fields below
	accepted   fifo       // not yet started
	unfinished int        // accepted and not yet finished
	waiters    list.List  // of *waiter, first come first served
	closed     bool
}

// waiter is a Submit that waits for room.
type waiter struct {
	fn     func()
	result chan error // receives what Submit returns
}

// New returns a pool that is ready for use and has no goroutine yet.
func New(cfg Config) *Pool {
	p := &Pool{onPanic: cfg.OnPanic, queue: max(cfg.Queue, 0)}
	p.logLimit = loglimit.New(slog.Default, "pool: more functions panicked")
	if p.onPanic == nil {
		p.onPanic = p.logPanic
	}
	p.workers = workers.NewGroup(cfg.Workers, p.drain)
	return p
}

// Submit waits for room and accepts fn. If it returns an error, which is
// ErrClosed or that of ctx, fn never runs.
func (p *Pool) Submit(ctx context.Context, fn func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.mu.Lock()
	if err := p.accept(fn); !errors.Is(err, ErrFull) {
		p.mu.Unlock()
		return err
	}
	w := &waiter{fn: fn, result: make(chan error, 1)}
	place := p.waiters.PushBack(w)
	p.mu.Unlock()

	select {
	case err := <-w.result:
		return err
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// The result may have arrived just as ctx ended. It takes precedence, because fn may
	// have been accepted.
	if len(w.result) > 0 {
		return <-w.result
	}
	p.waiters.Remove(place)
	return ctx.Err()
}

// TrySubmit is Submit, but returns ErrFull instead of waiting.
func (p *Pool) TrySubmit(fn func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accept(fn)
}

// Shutdown refuses new functions, those of waiting Submit calls included, and
// waits until the accepted ones have run. If ctx ends first it returns the
// error of ctx, and they still run. It may be called again, but not by
// one of the pool's functions, which would wait for itself.
func (p *Pool) Shutdown(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	for p.waiters.Len() > 0 {
		p.releaseFirstWaiter()
	}
	// With no function left, the workers are about to exit, so Shutdown succeeds even if
	// ctx has ended.
	if p.unfinished == 0 {
		ctx = context.WithoutCancel(ctx)
	}
	p.mu.Unlock()
	if err := p.workers.Wait(ctx); err != nil {
		return err
	}
	p.logLimit.Flush()
	return nil
}

// accept queues fn, or returns the reason why it cannot. The caller holds mu.
func (p *Pool) accept(fn func()) error {
	switch {
	case fn == nil:
		return errNilFunc
	case p.closed:
		return ErrClosed
	case p.unfinished-p.workers.Limit() >= p.queue:
		return ErrFull
	}
	p.unfinished++
	p.accepted.push(fn)
	p.workers.Wake()
	return nil
}

// releaseFirstWaiter ends the wait of the oldest Submit: its function is accepted, or
// refused if the pool is closed. The caller holds mu.
func (p *Pool) releaseFirstWaiter() {
	w := p.waiters.Remove(p.waiters.Front()).(*waiter)
	w.result <- p.accept(w.fn)
}

// drain is the body of a worker.
func (p *Pool) drain() {
	running := false
	defer func() {
		// A function is still running here only if it called runtime.Goexit.
		if running {
			p.mu.Lock()
			p.finished()
			p.mu.Unlock()
		}
	}()
	for {
		p.mu.Lock()
		if running {
			p.finished()
		}
		fn := p.accepted.pop()
		if p.accepted.len > 0 {
			p.workers.Wake()
		}
		p.mu.Unlock()
		if running = fn != nil; !running {
			return
		}
		workers.Guard(fn, p.report)
	}
}

// finished gives the room of a function that has ended to the first waiter.
func (p *Pool) finished() {
	p.unfinished--
	if p.waiters.Len() > 0 {
		p.releaseFirstWaiter()
	}
}

func (p *Pool) report(err *PanicError) {
	workers.Guard(func() { p.onPanic(err) }, p.logPanic)
}

func (p *Pool) logPanic(err *PanicError) {
	if p.logLimit.Allow("") {
		slog.Error("pool: function panicked", "error", err, "stack", string(err.Stack))
	}
}
