package durable

import (
	"cmp"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/trigger"
)

// A task is a row of tickwheel_tasks, loaded at one instant. Its methods are the
// state machine: they read no clock and touch no database.
type task struct {
	key     string
	address string // see dialect
	definition
	state

	now     instant
	loc     *time.Location
	trigger trigger.Trigger // nil when the row does not decode
	policy  taskPolicy
	history []record // to be written with the row
}

// state is what changes as a task runs. codec.go stores it.
type state struct {
	// These five are the trigger's State.
	Start    instant
	After    instant
	Fired    int
	Started  instant
	Finished instant

	Next      instant // the trigger's answer
	Requested instant // when RunNow asked for a run that has yet to begin
	Paused    bool
	Canceled  bool // the row goes once no attempt is executing
	Ended     instant

	Firing *firing // the one under way
	Fence  int64   // the highest given out

	LastRun   instant
	LastError string
	Runs      int
	Failures  int
}

// ask returns the trigger's next due time in state s.
func (t *task) ask(s state) instant {
	if t.trigger == nil || s.Canceled {
		return 0
	}
	due, ok := t.trigger.Next(trigger.State{
		Start:    s.Start.in(t.loc),
		After:    s.After.in(t.loc),
		Location: t.loc,
		Runs:     s.Fired,
		Started:  s.Started.in(t.loc),
		Finished: s.Finished.in(t.loc),
	})
	if !ok {
		return 0
	}
	return instantOf(due)
}

// plan sets the next due time, and ends a task that has nothing left to do.
func (t *task) plan() {
	t.Next, t.Ended = t.ask(t.state), 0
	if t.Next == 0 && t.Firing == nil && t.Requested == 0 {
		t.Ended, t.Paused = t.now, false
	}
}

// restart gives the trigger a fresh State, whose firings all come later than after.
func (t *task) restart(after instant) {
	t.Start, t.After, t.Fired, t.Started, t.Finished = max(t.now, after+1), after, 0, 0, 0
	if t.Firing != nil {
		t.Firing.Counted = false
	}
	t.plan()
}

// declare applies a Schedule call, given as the task it would create, and reports
// whether that changed anything.
func (t *task) declare(fresh *task) bool {
	t.trigger, t.policy = fresh.trigger, fresh.policy
	if t.same(fresh.definition) && !t.Canceled {
		// A new Start would give At a new jitter, and so perhaps a later firing.
		if t.Ended == 0 || t.isAt() && t.After != 0 {
			return false
		}
		// Starting again after the last firing repeats a relative trigger such as
		// After, and leaves one whose dates have passed with nothing to do.
		t.restart(t.After)
		return t.Ended == 0
	}
	if t.handler != fresh.handler || t.args != fresh.args {
		t.abandon()
	}
	t.definition, t.Canceled = fresh.definition, false
	t.restart(0)
	return true
}

// cancel reports whether it kept a firing from beginning.
func (t *task) cancel() bool {
	if t.Ended != 0 && t.LastError == "" {
		return false // still remembered, so that declaring it does not repeat it
	}
	idle := t.state
	if f := t.Firing; f != nil && f.Counted {
		idle.Finished = t.now
	}
	prevented := t.Requested != 0 || t.ask(idle) != 0
	t.Canceled, t.Paused, t.Requested = true, false, 0
	t.abandon()
	t.plan()
	return prevented
}

func (t *task) pause()   { t.Paused = t.Ended == 0 }
func (t *task) request() { t.Requested, t.Ended = cmp.Or(t.Requested, t.now), 0 }

func (t *task) resume() {
	if t.Paused && t.Firing != nil {
		t.Firing.Began = t.now
	}
	t.Paused = false
}

// fail ends a task whose row does not decode.
func (t *task) fail(err error) {
	message := storable("the stored task does not decode: " + err.Error())
	if t.Ended == 0 {
		t.history = append(t.history, record{due: t.Next, outcome: OutcomeFailure, message: message})
		t.Failures++
		t.Ended = t.now
	}
	t.trigger, t.Firing, t.Next, t.Requested, t.Paused, t.LastError = nil, nil, 0, 0, false, message
}

// fire begins a firing if one is due and none is under way. It is where the
// misfire policy acts, and is called only when a worker is free to start a run.
func (t *task) fire() {
	for t.Firing == nil {
		next := t.nextFiring()
		if t.Requested != 0 && (!t.dueBy(t.now) || t.policy.RunNowGoesFirst(t.Requested.in(t.loc), &next)) {
			t.begin(t.Requested).Manual = true
			t.Requested = 0
			return
		}
		if !t.dueBy(t.now) {
			return
		}
		if action, after := t.policy.Decide(&next); action == policy.Miss {
			t.passOver(after, OutcomeMissed)
		} else {
			t.beginNext()
		}
	}
}

// beginNext begins the firing that is due, and drops the later due times that it stands for.
func (t *task) beginNext() {
	due := t.Next
	t.After, t.Started, t.Finished = due, t.now, 0
	t.Fired++
	t.begin(due).Counted = true
	t.plan()
	if !t.dueBy(t.now) {
		return
	}
	// The history lists only dropped firings, so a gap that is replayed has no record.
	if after, _ := t.policy.CatchUp(due.in(t.loc), t.now.in(t.loc)); !after.Before(t.Next.in(t.loc)) {
		t.passOver(after, OutcomeMissed)
	}
}

// nextFiring describes the next due time to the policies.
func (t *task) nextFiring() policy.Firing {
	next := policy.Firing{Due: t.Next.in(t.loc), Now: t.now.in(t.loc)}
	if t.Firing != nil {
		next.Busy = true
		next.ReplayUntil = t.Firing.Began.in(t.loc)
	}
	return next
}

func (t *task) dueBy(i instant) bool { return !t.Paused && t.Next != 0 && t.Next <= i }

// passOver drops every firing up to last, and records the gap once.
func (t *task) passOver(last time.Time, why Outcome) {
	if n := len(t.history); n == 0 || t.history[n-1].outcome != why {
		t.history = append(t.history, record{due: t.Next, outcome: why})
	}
	t.After = instant(last.UnixMicro()) // Rounding up could drop a later firing.
	t.plan()
}

// overlapAt returns when the overlap policy is to skip the next firing, or to interrupt
// the one under way for it.
func (t *task) overlapAt() instant {
	if t.Firing == nil || t.Paused || t.Next == 0 {
		return 0
	}
	next := t.nextFiring()
	switch action, _ := t.policy.Decide(&next); {
	case action == policy.Skip:
		return t.Next + 1 // A firing that ends exactly at the due time is no overlap.
	case action == policy.Replace && !t.Firing.Interrupted:
		return t.Next
	}
	return 0
}

// wake returns when a node must next look at the task.
func (t *task) wake() instant {
	if t.Firing == nil {
		if t.Paused {
			return t.Requested
		}
		return earlier(t.Requested, t.Next)
	}
	wake := t.overlapAt()
	for _, s := range t.Firing.Shards {
		if s.leased() || !t.held(s) {
			wake = earlier(wake, s.Wake)
		}
	}
	return wake
}

func (t *task) status() Status {
	switch {
	case t.Canceled:
		return canceled
	case t.Ended != 0 && t.LastError != "":
		return Failed
	case t.Ended != 0:
		return Finished
	case t.Paused:
		return Paused
	case t.Firing != nil:
		return Running
	}
	return Waiting
}
