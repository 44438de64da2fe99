package scheduler

import (
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
)

// Package policy decides what becomes of a firing. This file describes the task to it, and
// carries out what it decides.

// firing describes the task's next firing. It is valid if the trigger has named one.
func (s *taskState) firing(now time.Time) policy.Firing {
	return policy.Firing{
		Due:         s.trigger.next,
		Now:         now,
		Busy:        s.busy(),
		BusyUntil:   s.trigger.busyUntil,
		ReplayUntil: later(s.trigger.replayUntil, s.task.partition().resumedAt),
	}
}

func (s *taskState) decide(now time.Time) (action policy.Action, after time.Time) {
	firing := s.firing(now)
	return s.task.spec().Decide(&firing)
}

// fire starts or drops the firing that is due.
func (w *step) fire() {
	action, after := w.decide(w.now)
	switch action {
	case policy.Start:
		w.startFiring(after)
	case policy.Skip:
		w.dropFiring(after, Event{Kind: EventSkipped})
	case policy.Miss:
		w.dropFiring(after, Event{Kind: EventMissed, Err: ErrMissed})
	case policy.Wait, policy.Replace:
		// The firing stays due until a run ends. For Replace, requeue calls replaceOldestRun.
	}
}

// startFiring starts a run. It asks the trigger for the next firing before it calls the
// job, so that the next firing can fall due while the job is executing.
func (w *step) startFiring(after time.Time) {
	tr, due, started := w.trigger, w.trigger.next, w.now
	before, lastRun := *tr, w.lastRun
	first := w.startRun(due, started)
	tr.countRun(first, started)
	tr.advance(after)
	if tr.inline {
		if w.getAnswer(tr); !tr.dueBy(started) { // As is usual, no user code comes before the job.
			tr.inGap = false
			w.execute(first, due)
			return
		}
	}
	inOrder(
		func() {
			if !tr.inline {
				w.getAnswer(tr)
			}
			w.catchUp(tr, first, started)
		},
		func() { w.endIfTriggerFailed(tr) }, // The run that was due still has its first attempt.
		func() {
			if w.mayStillStart() {
				w.execute(first, due)
				return
			}
			w.undoStartRun(first, lastRun, w.now)
			tr.rewind(&before, w.now)
		},
	)
}

// mayStillStart reports whether no Cancel, Shutdown or pause has come since startFiring
// began. One can come while it calls the trigger, or the subscribers of a gap.
func (s *taskState) mayStillStart() bool {
	if s.task.ended() {
		return s.task.ending == endedNormally // The trigger has failed, or Cancel has told its caller that it came too late.
	}
	return !s.pausedEitherWay() || s.task.partition().closed // Shutdown is waiting for this one-shot.
}

// startRunNow starts the run that RunNow asked for.
func (w *step) startRunNow() {
	requested := w.runNowAt
	w.runNowAt = time.Time{}
	// Under MisfireSkip this run may make further firings miss their Grace, which calls for
	// another EventMissed. Under MisfireRunAll it only delays replays that have been reported.
	if w.task.spec().Misfire == policy.MisfireSkip {
		w.trigger.inGap = false
	}
	w.execute(w.startRun(requested, w.now), requested)
}

// catchUp applies the misfire policy to any further due times that had already passed
// when a run started.
func (w *step) catchUp(tr *triggerState, first *attempt, started time.Time) {
	alreadyReported := tr.inGap
	tr.inGap, tr.gapReported = false, false
	if !tr.dueBy(started) {
		return
	}
	after, gap := w.task.spec().CatchUp(tr.state.After, started)
	if after.After(tr.state.After) {
		tr.advance(after)
		w.getAnswer(tr)
	}
	tr.inGap = gap && tr.dueBy(started)
	tr.gapReported = gap
	if gap && !alreadyReported {
		tr.asking = true // No later firing may start before this one is sure to.
		defer func() { tr.asking = tr.failure != nil }()
		w.report(Event{Kind: EventMissed, Due: first.due, Err: ErrMissed})
	}
}

// dropFiring reports the firing, and passes over every due time up to after. It asks the
// trigger only after the report, so that no later firing overtakes the report.
func (w *step) dropFiring(after time.Time, e Event) {
	tr, missed := w.trigger, e.Kind == EventMissed
	e.Due = onWall(tr.next, w.now)
	tr.advance(after)
	defer func() {
		w.askTrigger(tr)
		tr.inGap = missed && tr.dueBy(w.now)
	}()
	if alreadyReported := missed && tr.inGap; !alreadyReported {
		w.report(e)
	}
}

// replaceOldestRun carries out policy.Replace, and reports whether that changed anything. It
// is no step, because the run that it interrupts may be holding the last worker.
func (s *taskState) replaceOldestRun(now time.Time) bool {
	if !s.busy() || !s.trigger.dueBy(now) || s.pausedEitherWay() || s.runs.oldest.interrupted {
		return false
	}
	if action, _ := s.decide(now); action != policy.Replace {
		return false
	}
	oldest := s.runs.oldest
	oldest.markInterrupted()
	if oldest.waiting {
		s.runs.bringForward(oldest, now) // A worker must report the run's failure; see takeRetry.
	}
	return true
}

// firingWaitsForRun reports whether the next firing is due, and nothing is left to do for
// it until a run ends.
func (s *taskState) firingWaitsForRun(now time.Time) bool {
	if !s.busy() || !s.trigger.dueBy(now) {
		return false
	}
	action, _ := s.decide(now)
	return action == policy.Wait || action == policy.Replace && s.runs.oldest.interrupted
}

// runNowGoesFirst reports whether the run of RunNow may start before the next firing.
func (s *taskState) runNowGoesFirst(now time.Time) bool {
	firing := s.firing(now)
	return !s.trigger.dueBy(now) || s.task.spec().RunNowGoesFirst(s.runNowAt, &firing)
}

// firingReplacesRetry reports whether the next firing would interrupt the run of a before
// that run's retry could start.
func (s *taskState) firingReplacesRetry(a *attempt, retryAt, now time.Time) bool {
	firing := s.firing(now)
	return s.trigger.hasNext && a == s.runs.oldest && s.task.spec().ReplacesRetry(retryAt, s.pausedEitherWay(), &firing)
}
