// Package workers runs queued work on a bounded number of goroutines, and
// contains the failures of that work.
package workers

import (
	"context"
	"sync"
	"sync/atomic"
)

// DefaultLimit is the bound of a Group that was given none.
const DefaultLimit = 1024

// Group keeps as many workers on its owner's queue as the work needs.
//
// The owner queues any number of items and calls Wake once. A worker starts,
// takes the first item, and calls Wake if others remain, so while anything
// waits, one more worker is on its way. If the items are short, the running
// workers get through the whole batch with no hand-off per item. If one blocks,
// the worker on its way takes the next and wakes another. A worker that finds
// the queue empty exits.
type Group struct {
	limit int
	drain func()

	// wanted promises that a worker will look at the queue as soon as the limit
	// allows. It is written under mu, and read without so that Wake is cheap.
	wanted atomic.Bool

	mu       sync.Mutex
	starting bool          // a new worker has yet to look at the queue
	active   int           // workers that count against the limit
	waiting  int           // workers inside WaitOthers
	changed  chan struct{} // closed when active reaches zero; nil unless awaited
}

// NewGroup returns a group of at most limit workers, each of which calls drain.
// Drain runs items until the queue is empty. Between taking its first item and
// running it, it must call Wake if others remain. It may end by runtime.Goexit.
func NewGroup(limit int, drain func()) *Group {
	if limit <= 0 {
		limit = DefaultLimit
	}
	return &Group{limit: limit, drain: drain}
}

// Limit returns the most workers that run at once.
func (g *Group) Limit() int { return g.limit }

// Wake announces that the queue has work. It does not block.
func (g *Group) Wake() {
	if g.wanted.Load() {
		return
	}
	g.mu.Lock()
	g.wanted.Store(true)
	g.adjust()
	g.mu.Unlock()
}

// adjust starts a worker if one is wanted and allowed, or else tells waiters that none is active.
func (g *Group) adjust() {
	if g.wanted.Load() && !g.starting && g.active < g.limit {
		g.starting = true
		g.active++
		go g.work()
	}
	if g.active <= 0 && g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

func (g *Group) work() {
	g.mu.Lock()
	g.starting = false
	g.wanted.Store(false)
	g.mu.Unlock()

	drained := false
	defer func() {
		g.mu.Lock()
		g.active--
		if !drained { // The worker ended by runtime.Goexit, so another takes over.
			g.wanted.Store(true)
		}
		g.adjust()
		g.mu.Unlock()
	}()
	g.drain()
	drained = true
}

// Wait returns nil once no worker is left, or else the error of ctx.
func (g *Group) Wait(ctx context.Context) error {
	return g.await(ctx, func() bool { return g.active+g.waiting == 0 })
}

// WaitOthers is Wait for use by a worker. It ignores the workers that are in
// WaitOthers, and does not count them against the limit, so that the queue can drain.
func (g *Group) WaitOthers(ctx context.Context) error {
	g.addWaiting(1)
	defer g.addWaiting(-1)
	return g.await(ctx, func() bool { return g.active <= 0 })
}

func (g *Group) addWaiting(n int) {
	g.mu.Lock()
	g.active -= n
	g.waiting += n
	g.adjust()
	g.mu.Unlock()
}

func (g *Group) await(ctx context.Context, done func() bool) error {
	for {
		g.mu.Lock()
		if done() {
			g.mu.Unlock()
			return nil
		}
		if g.changed == nil {
			g.changed = make(chan struct{})
		}
		changed := g.changed
		g.mu.Unlock()

		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
