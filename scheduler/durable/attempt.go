package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// An attempt is a leased run on this node. This file takes it from the claim to its result.
type attempt struct {
	state.Attempt
	node *Node
	job  *job
	json string // of the arguments, until the job is called

	// Once the attempt is held, these belong to the reporter.
	renewed       time.Time   // before the transaction that last set the lease began
	expiry        *time.Timer // cancels the attempt a lease after that, so before any other node may claim it
	replacedAt    time.Time   // A renewal then applies OverlapReplace, for which no node may have room to claim the task.
	awaitsRenewal bool        // It starts only when a renewal has succeeded; see state.Run.Renewed.
	claimed       *state.Task // as the claim has written it, until the result is reported
	inDoubt       bool        // A transaction that claimed or reported it may or may not have been committed.

	counted bool // among its job's executing attempts; heldAttempts.mu guards it

	queued  atomic.Pointer[scheduler.Task] // while it waits for a worker
	skipped atomic.Bool                    // It was canceled before the job was called.
	again   atomic.Pointer[againError]     // what its latest call returned, if that was Again
	result  atomic.Pointer[state.Result]   // nil until it has ended

	mu         sync.Mutex // guards the rest
	cause      error      // why the node wants the job to stop
	endContext context.CancelCauseFunc
}

type attemptKey struct{}

// cancel ends the job's context, or keeps the job from being called. The first cause stands.
func (a *attempt) cancel(cause error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cause = cmp.Or(a.cause, cause)
	if a.endContext != nil {
		a.endContext(a.cause)
	}
}

func (a *attempt) canceled() (cause error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cause
}

// start gives the attempt to the scheduler, or else back to the cluster.
func (a *attempt) start() {
	n := a.node
	if closed(n.stopping) || a.canceled() != nil {
		a.end(state.Result{Outcome: state.NeverStarted})
		return
	}
	began := make(chan struct{})
	call := func(ctx context.Context) error {
		<-began
		a.leaveQueue()
		return a.call(ctx)
	}
	task, err := n.sched.After(0, call, scheduler.Group(a.job.group), scheduler.Timeout(a.Timeout))
	if err != nil {
		a.end(state.Result{Outcome: state.NeverStarted})
		return
	}
	n.held.queued.Add(1)
	a.queued.Store(task)
	close(began)
	go func() {
		info := scheduler.Info{Runs: 1}
		if task.Wait(context.Background()) != nil {
			info = task.Info() // It tells more, but is too costly for every success.
		}
		a.leaveQueue()
		a.end(a.resultOf(info))
	}()
}

func (a *attempt) leaveQueue() {
	if a.queued.Swap(nil) != nil {
		a.node.held.queued.Add(-1)
	}
}

// withdraw takes back an attempt that still waits for a worker. One that has started goes on.
func (a *attempt) withdraw() {
	if task := a.queued.Load(); task != nil && task.Info().Runs == 0 {
		task.Cancel()
	}
}

// call is the attempt's scheduler.Job.
func (a *attempt) call(parent context.Context) error {
	ctx, release := a.newContext(parent)
	defer release()
	if cause := a.canceled(); cause != nil {
		a.skipped.Store(true)
		return fmt.Errorf("%w before it began: %w", ErrHandedOver, cause)
	}
	fn, err := a.bind()
	if err != nil {
		return scheduler.Permanent(err)
	}
	err = fn(ctx)
	again := asAgain(err)
	a.again.Store(again)
	if again != nil {
		return nil // To middleware, events and metrics, the call has succeeded.
	}
	if err != nil && errors.Is(context.Cause(ctx), ErrHandedOver) {
		return fmt.Errorf("%w: %w", ErrHandedOver, err)
	}
	return err
}

// bind decodes the arguments for each call, as middleware may make several. Large ones are
// decoded only once, so that their JSON does not stay in memory beside them.
func (a *attempt) bind() (func(context.Context) error, error) {
	a.mu.Lock()
	job, text := a.job, a.json
	a.mu.Unlock()
	fn, err := job.bind(text)
	if err == nil && a.Args.IsReference() {
		a.mu.Lock()
		a.job, a.json = declaredJob(job.group, fn), ""
		a.mu.Unlock()
	}
	return fn, err
}

// newContext returns the job's context. That has the values and the deadline of the
// scheduler's and ends with it, but with ErrHandedOver if the scheduler is shutting down.
func (a *attempt) newContext(parent context.Context) (_ context.Context, release func()) {
	ctx, stopTimer := context.WithValue(context.WithoutCancel(parent), attemptKey{}, a), func() {}
	deadline, hasDeadline := parent.Deadline()
	if hasDeadline {
		ctx, stopTimer = context.WithDeadline(ctx, deadline)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	a.mu.Lock()
	a.endContext = cancel
	a.mu.Unlock()

	stopFollowing := context.AfterFunc(parent, func() {
		switch {
		case hasDeadline && errors.Is(parent.Err(), context.DeadlineExceeded): // The job's own deadline has passed too.
		case a.node.schedulerClosing.Load():
			a.cancel(ErrHandedOver)
		default:
			cancel(context.Cause(parent))
		}
	})
	return ctx, func() {
		stopFollowing()
		cancel(nil)
		stopTimer()
	}
}

// resultOf turns what the scheduler saw, middleware and panics included, into a result.
func (a *attempt) resultOf(info scheduler.Info) state.Result {
	err, cause, again := info.LastErr, a.canceled(), a.again.Load()
	switch {
	case info.Runs == 0, a.skipped.Load():
		return state.Result{Outcome: state.NeverStarted}
	case err == nil && again != nil:
		return state.Result{Outcome: state.Again, Delay: again.delay}
	case err == nil:
		return state.Result{Outcome: state.Success}
	case errors.Is(cause, ErrLeaseLost):
		return state.Result{Outcome: state.Lost, Message: state.LeaseLostMessage}
	case errors.Is(cause, ErrHandedOver):
		return state.Result{Outcome: state.Released}
	}

	outcome, message := state.Retry, cmp.Or(fmt.Sprint(err), fmt.Sprintf("%T", err))
	if p, ok := err.(*scheduler.PanicError); ok { //nolint:errorlint // Unwrapping is user code, which may panic.
		message += "\n" + string(p.Stack)
	} else if errors.Is(err, scheduler.ErrPermanent) { // The scheduler has asked the same, and survived.
		outcome = state.Failure
	}
	message = storable(message)

	// The scheduler's own line cannot name the task.
	summary, _, _ := strings.Cut(message, "\n")
	a.node.log.warnAboutTask(info.Group, "durable: attempt failed",
		"key", a.Key, "due", a.Due, "shard", a.Shard, "attempt", a.Number, "error", summary)
	return state.Result{Outcome: outcome, Message: message}
}

// end passes the attempt's result to the reporter.
func (a *attempt) end(result state.Result) {
	a.result.Store(&result)
	a.node.held.stopCounting(a)
	if a.Limited && !closed(a.node.stopping) {
		// Its place is free for this node at once, and is filled sooner if the claim has the database to itself.
		a.node.reportAfterClaim.Store(true)
		a.node.mayClaim.raise()
	} else {
		a.node.mayReport.raise()
	}
}
