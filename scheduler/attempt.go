package scheduler

import (
	"context"
	"time"
)

// Run describes the attempt that a job's context belongs to.
type Run struct {
	Task    *Task
	Due     time.Time // the due time it serves, however late it is; for RunNow, the time of the call
	Attempt int       // counts from 1
}

// RunFrom returns the Run of a job's context, or of one derived from it.
func RunFrom(ctx context.Context) (Run, bool) {
	if c, ok := ctx.Value(runKey{}).(runContext); ok {
		run, _ := c.describe()
		return run, true
	}
	return Run{}, false
}

type runKey struct{}

// runContext is the context that a job is given.
type runContext interface {
	context.Context
	describe() (run Run, executing bool)
}

// attempt is one call of a job, and that call's context. It is never reused, since a job
// may keep its context. It is all that a firing leaves to the garbage collector.
type attempt struct {
	task   *Task
	due    time.Time
	number int // counts from 1 within its run

	// The partition's lock guards the rest.
	older, newer *attempt // in the task's runList
	retryIndex   int32    // in the runList's heap, while waiting
	waiting      bool     // It is a retry that has not started.
	interrupted  bool
	returned     bool

	// Many jobs never wait on their context, so one that can end is made only on demand.
	cancelable *cancelableContext
}

type cancelableContext struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func (a *attempt) endContext() {
	if a.cancelable != nil {
		a.cancelable.cancel()
	}
}

func (a *attempt) withTimeout() *attempt {
	if timeout := a.task.spec.Timeout; timeout > 0 {
		p := a.task.lock()
		defer p.mu.Unlock()
		a.setCancelable(context.WithTimeout(context.Background(), timeout))
	}
	return a
}

func (a *attempt) setCancelable(ctx context.Context, cancel context.CancelFunc) {
	a.cancelable = &cancelableContext{ctx, cancel}
	if a.interrupted || a.returned {
		cancel()
	}
}

// inner returns the context that answers for the attempt. Background will do until the
// attempt is canceled or the caller needs a Done channel.
func (a *attempt) inner(needDone bool) context.Context {
	p := a.task.lock()
	defer p.mu.Unlock()
	if a.cancelable == nil {
		if !needDone && !a.interrupted && !a.returned {
			return context.Background()
		}
		a.setCancelable(context.WithCancel(context.Background()))
	}
	return a.cancelable.ctx
}

func (a *attempt) Deadline() (time.Time, bool) { return a.inner(false).Deadline() }
func (a *attempt) Done() <-chan struct{}       { return a.inner(true).Done() }
func (a *attempt) Err() error                  { return a.inner(false).Err() }

func (a *attempt) Value(key any) any {
	if key == (runKey{}) {
		return a
	}
	return a.inner(false).Value(key)
}

func (a *attempt) describe() (Run, bool) {
	p := a.task.lock()
	defer p.mu.Unlock()
	return Run{Task: a.task, Due: a.due, Attempt: a.number}, !a.returned
}

// String keeps fmt from reading the fields without the lock.
func (a *attempt) String() string { return "scheduler.Run" }
