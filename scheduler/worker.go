package scheduler

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/internal/wheel"
	"github.com/tickwheel/tickwheel/internal/workers"
)

// drain is the body of a worker. It takes one task at a time straight from the
// shards' queues, so a slow job holds up nothing but itself.
func (s *Scheduler) drain() {
	index, first := rand.IntN(len(s.shards)), true
	for {
		if index = s.oldestShard(index); index < 0 {
			return
		}
		if s.shards[index].serve(first) {
			first = false
		}
	}
}

// oldestShard returns the shard whose queued task is the oldest, or -1. A tie
// goes to the current one, which keeps the workers of a burst apart.
func (s *Scheduler) oldestShard(current int) int {
	best, oldest := current, s.shards[current].oldest.Load()
	for i := 1; i < len(s.shards); i++ {
		other := (current + i) & (len(s.shards) - 1)
		if key := s.shards[other].oldest.Load(); key < oldest {
			best, oldest = other, key
		}
	}
	if oldest == wheel.Never {
		return -1
	}
	return best
}

func (s *Scheduler) wakeForBacklog() {
	if s.oldestShard(0) >= 0 {
		s.workers.Wake()
	}
}

// serve takes a step of the shard's first task, and reports whether there was
// one. A worker's first step also summons another worker for what remains.
func (sh *shard) serve(first bool) bool {
	s := sh.scheduler
	sh.mu.Lock()
	e := sh.front()
	if e == nil {
		sh.publish()
		sh.mu.Unlock()
		return false
	}
	t := taskOf(e)
	if t.record != nil || s.subscribers.present() || t.spec.timeout > 0 || t.spec.misfire == MisfireSkip {
		sh.serveRecord(t, first)
		return true
	}
	job := t.job
	sh.setAside(t)
	sh.running++
	sh.unlockToWork(first)

	var result outcome
	defer t.concludeBare(sh, &result)
	result.call(t, (*bareContext)(t), job)
	return true
}

func (sh *shard) unlockToWork(first bool) {
	sh.mu.Unlock()
	if first {
		sh.scheduler.wakeForBacklog()
	}
}

// concludeBare ends the run of a task that started bare, and most often still is.
func (t *Task) concludeBare(sh *shard, result *outcome) {
	sh.mu.Lock()
	if t.record == nil && result.err == nil && !sh.scheduler.subscribers.present() {
		sh.running--
		t.end(sh, endedByItself)
		t.retire(sh)
		sh.mu.Unlock()
		return
	}
	a := t.expand().bareAttempt
	sh.mu.Unlock()
	t.conclude(a, a.due, result)
}

// turn is the part of a step that runs user code.
type turn struct {
	dropped    EventKind // what to report of a firing that a policy dropped
	droppedDue time.Time
	question   question
	attempt    *attempt
	planned    time.Time // when the attempt should have started
	job        Job
}

// serveRecord is called with the lock held, and releases it.
func (sh *shard) serveRecord(t *Task, first bool) {
	var turn turn
	now := sh.scheduler.clock.now()
	t.begin(&turn, now)
	sh.unlockToWork(first)

	a := turn.attempt
	if a == nil {
		defer t.consult(&turn.question)
		switch turn.dropped {
		case EventSkipped:
			t.emit(Event{Kind: EventSkipped, Due: turn.droppedDue})
		case EventMissed:
			t.emit(Event{Kind: EventMissed, Due: turn.droppedDue, Err: ErrMissed})
		}
		return
	}
	var result outcome
	inOrder(
		func() { t.consult(&turn.question) },
		func() { a.emit(EventStart, turn.planned, now, nil) },
		func() { result.call(t, a.withTimeout(), turn.job) },
		func() { t.conclude(a, now, &result) },
	)
}

// conclude records and reports the outcome of an attempt. The attempt counts as
// under way until then, so Wait and Shutdown return after its log line and event.
func (t *Task) conclude(a *attempt, started time.Time, result *outcome) {
	sh := t.lock()
	finished := sh.scheduler.clock.now()
	again := t.account(a, result, finished)
	unlockReleased := func(now time.Time) {
		if t.release(a, again, finished); t.awaitsOnlyFiring() {
			sh.mu.Unlock()
			return
		}
		var q question
		t.takeQuestion(&q)
		t.settle(now)
		sh.mu.Unlock()
		t.consult(&q)
	}
	if result.err == nil && !sh.scheduler.subscribers.present() {
		unlockReleased(finished)
		return
	}
	sh.mu.Unlock()
	defer func() {
		sh.mu.Lock()
		unlockReleased(sh.scheduler.clock.now())
	}()
	a.report(result.err, again.attempt != nil, started, finished)
}

// outcome is how an attempt ended. It is filled in place, since a job that
// calls runtime.Goexit returns nothing.
type outcome struct {
	err       error
	permanent bool
}

func (o *outcome) call(t *Task, ctx runContext, job Job) {
	workers.Guard(func() {
		if len(t.scheduler().middleware) > 0 {
			job = t.wrappedJob()
		}
		if o.err = job(ctx); o.err != nil {
			o.permanent = errors.Is(o.err, ErrPermanent) // calls the error's own methods
		}
	}, func(err *PanicError) { o.err = err })
}

// wrappedJob applies the middleware on first use, so that a pending task pays nothing for it.
func (t *Task) wrappedJob() Job {
	sh := t.lock()
	job, wrapped := t.job, t.wrapped
	sh.mu.Unlock()
	if wrapped {
		return job
	}
	for _, wrap := range slices.Backward(sh.scheduler.middleware) {
		if job = wrap(job); job == nil {
			panic("scheduler: middleware returned a nil job")
		}
	}
	defer t.lock().mu.Unlock()
	t.job, t.wrapped = job, true
	return job
}

// inOrder calls each step, even if user code in an earlier one calls runtime.Goexit.
func inOrder(steps ...func()) {
	next := 0
	defer func() {
		if next < len(steps) {
			inOrder(steps[next:]...)
		}
	}()
	for next < len(steps) {
		next++
		steps[next-1]()
	}
}
