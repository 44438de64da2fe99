package scheduler

import (
	"fmt"
	"time"

	"github.com/tickwheel/tickwheel/internal/traits"
	"github.com/tickwheel/tickwheel/internal/workers"
	"github.com/tickwheel/tickwheel/trigger"
)

// course is a task's dealings with one trigger. A trigger may be user code, so a
// worker takes a question under the shard's lock, asks it outside, and comes
// back with the answer.
type course struct {
	trigger trigger.Trigger // nil for a task that began bare
	state   trigger.State
	due     time.Time // of the next firing, if that is known
	latest  int       // the run that state.Finished waits for
	firing  firing
	oneShot bool
	prompt  traits.Inline
	behind  bool // a gap has been reported, and the task has yet to catch up
}

// firing is what is known of the next firing.
type firing uint8

const (
	firingNone     firing = iota // there is none
	firingKnown                  // it is at due
	firingUnasked                // the trigger must be asked
	firingAsked                  // a worker is asking
	firingAfterRun               // the trigger wants to be asked when a run has ended
)

func (s *Scheduler) newCourse(name string, trig trigger.Trigger) (course, error) {
	c := course{trigger: trig, state: trigger.State{Start: s.clock.now(), Location: s.location}}
	_, c.oneShot = shotOf(trig)
	if p, ok := trig.(traits.InlineTrigger); ok {
		c.prompt = p.Inline()
	}
	var a answer
	if a.ask(trig, &c.state); a.ok {
		c.due, c.firing = a.due, firingKnown
	} else if a.err == nil {
		s.Logger().Warn("scheduler: the trigger is never due", "task", name, "trigger", triggerText(trig))
	}
	return c, a.err
}

// askInPlace spares a firing that is on time the trip out of the lock and back.
func (c *course) askInPlace(now time.Time) {
	if due, ok := c.trigger.Next(c.state); ok && due.After(now) {
		c.firing, c.due, c.behind = firingKnown, due, false
	}
}

type question struct {
	pending  bool // the zero question asks nothing
	underWay bool // some run was
	trigger  trigger.Trigger
	state    trigger.State
	course   int
	serving  *attempt // the firing that has just started, if any
}

type answer struct {
	due time.Time
	err error
	ok  bool
	gap bool // further due times had passed when the firing started
}

func (a *answer) ask(trig trigger.Trigger, state *trigger.State) {
	a.ok = false
	if trig == nil {
		return
	}
	workers.Guard(
		func() { a.due, a.ok = trig.Next(*state) },
		func(err *PanicError) { a.err = fmt.Errorf("scheduler: trigger: %w", err) },
	)
	if a.ok && !state.After.IsZero() && !a.due.After(state.After) { // obeying would spin
		a.ok, a.err = false, fmt.Errorf("scheduler: trigger: answered %v, which is not later than State.After, %v", a.due, state.After)
	}
}

// consult asks q outside the lock, records the answer, and reports what it shows.
func (t *Task) consult(q *question) {
	if !q.pending {
		return
	}
	var a answer
	inOrder(
		func() {
			a.ask(q.trigger, &q.state)
			if q.serving != nil && a.ok && !a.due.After(q.state.Started) {
				t.crossGap(q, &a)
			}
		},
		func() {
			if a.err != nil {
				t.logFailure("scheduler: trigger failed; the task has ended", nil, a.err, false)
				t.emit(Event{Kind: EventFailure, Due: q.state.After, Err: a.err})
			}
		},
		func() {
			sh := t.lock()
			newGap := t.takeAnswer(q, &a, sh.scheduler.clock.now())
			sh.mu.Unlock()
			if newGap {
				t.emit(Event{Kind: EventMissed, Due: q.serving.due, Err: ErrMissed})
			}
		},
	)
}

// crossGap applies the misfire policy to the further due times that had passed when a run started.
func (t *Task) crossGap(q *question, a *answer) {
	switch policy := &t.spec.policy; {
	case policy.misfire == MisfireRunAll:
		a.gap = true
	case policy.misfire == MisfireSkip && policy.overlap == OverlapWait:
		// They are within Grace, and each has its turn. The other overlap policies let nothing line up.
	default:
		a.gap, q.state.After = true, q.state.Started
		a.ask(q.trigger, &q.state)
	}
}
