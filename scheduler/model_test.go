package scheduler_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/trigger"
)

// A model is one task as docs/scheduler.md describes it. It has no wheel, queue or worker,
// and it must share no code with the scheduler, or it would share its faults too.
type model struct {
	overlap     scheduler.Overlap
	misfire     scheduler.Misfire
	grace       time.Duration
	retry       scheduler.RetryPolicy
	concurrency int

	now         time.Time
	trigger     trigger.Trigger
	state       trigger.State
	runs        []*modelRun // under way or waiting to retry, oldest first
	latest      *modelRun   // the run that state.Started belongs to
	runNow      time.Time   // when the waiting RunNow was called, or zero
	replayUntil time.Time   // when a run last started or a pause last ended
	inGap       bool        // the task has yet to catch up with a gap that it has reported

	taskPaused, schedulerPaused, ended bool

	journal []string // what the real task must have done since the last comparison
}

type modelRun struct {
	due         time.Time
	attempt     int
	retryAt     time.Time // zero while an attempt is under way
	interrupted bool
}

const journalTime = "04:05.000"

// entry returns a line of a journal. It tells of an event, or that a job's context was interrupted.
func entry(at time.Time, what string, due time.Time, attempt int) string {
	return fmt.Sprintf("%s %s due=%s attempt=%d", at.Format(journalTime), what, due.Format(journalTime), attempt)
}

func (m *model) report(kind scheduler.EventKind, due time.Time, attempt int) {
	m.journal = append(m.journal, entry(m.now, kind.String(), due, attempt))
}

func (m *model) paused() bool { return m.taskPaused || m.schedulerPaused }
func (m *model) busy() bool   { return len(m.runs) == m.concurrency }

// firing returns the due time of the next firing, and whether that time has come.
func (m *model) firing() (due time.Time, isDue bool) {
	due, ok := m.trigger.Next(m.state)
	return due, ok && !due.After(m.now)
}

func (m *model) isReplay(due time.Time) bool {
	return m.misfire == scheduler.MisfireRunAll && !due.After(m.replayUntil)
}

// advance does all that happens by itself, up to and including the given time.
func (m *model) advance(to time.Time) {
	for {
		for m.step() {
			continue
		}
		if !m.now.Before(to) {
			return
		}
		due, _ := m.trigger.Next(m.state)
		times := []time.Time{to, due}
		for _, run := range m.runs {
			times = append(times, run.retryAt)
		}
		times = slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(m.now) })
		m.now = slices.MinFunc(times, time.Time.Compare)
	}
}

// step does the first thing that the task has to do now, and reports whether there was one.
func (m *model) step() bool {
	if m.ended {
		return false
	}
	due, isDue := m.firing()
	fires := isDue && !m.paused()
	overlaps := fires && m.busy() && !m.isReplay(due)
	retry := slices.IndexFunc(m.runs, func(r *modelRun) bool { return !r.retryAt.IsZero() && !r.retryAt.After(m.now) })

	switch {
	case overlaps && m.overlap == scheduler.OverlapReplace && !m.runs[0].interrupted:
		oldest := m.runs[0]
		if !oldest.retryAt.IsZero() {
			m.report(scheduler.EventFailure, oldest.due, oldest.attempt)
		}
		m.interrupt(oldest)
	case retry >= 0 && !m.paused():
		m.startAttempt(m.runs[retry])
	case overlaps && m.overlap == scheduler.OverlapSkip:
		m.report(scheduler.EventSkipped, due, 0)
		m.state.After = m.now // After a pause, several firings may share the report.
	case m.busy():
		return false
	case !m.runNow.IsZero() && (!fires || m.runNowGoesBefore(due)):
		m.startRun(m.runNow)
		m.runNow = time.Time{}
	case fires:
		m.fire(due)
	default:
		_, hasMore := m.trigger.Next(m.state)
		m.ended = !hasMore && len(m.runs) == 0
		return false
	}
	return true
}

func (m *model) runNowGoesBefore(due time.Time) bool {
	// Under MisfireRunAll, the start of the extra run makes the firing a replay.
	firingWouldWait := m.overlap == scheduler.OverlapWait || m.misfire == scheduler.MisfireRunAll
	return firingWouldWait && m.runNow.Before(due)
}

// fire applies the misfire policy to a due firing for which there is room.
func (m *model) fire(due time.Time) {
	if m.misfire == scheduler.MisfireSkip && m.now.Sub(due) > m.grace {
		m.report(scheduler.EventMissed, due, 0)
		m.state.After = m.now.Add(-m.grace - 1)
		_, m.inGap = m.firing()
		return
	}

	m.latest = m.startRun(due)
	m.state.After = due
	m.state.Runs++
	m.state.Started, m.state.Finished = m.now, time.Time{}

	_, moreAreDue := m.firing()
	eachWaits := m.misfire == scheduler.MisfireSkip && m.overlap == scheduler.OverlapWait
	gap := moreAreDue && !eachWaits
	if gap && !m.inGap {
		m.report(scheduler.EventMissed, due, 0)
	}
	m.inGap = gap && m.misfire == scheduler.MisfireRunAll
	if gap && m.misfire != scheduler.MisfireRunAll {
		m.state.After = m.now // The one run stands for them all.
	}
}

func (m *model) startRun(due time.Time) *modelRun {
	run := &modelRun{due: due}
	m.runs = append(m.runs, run)
	m.replayUntil = m.now
	m.startAttempt(run)
	return run
}

func (m *model) startAttempt(run *modelRun) {
	run.attempt++
	run.retryAt = time.Time{}
	m.report(scheduler.EventStart, run.due, run.attempt)
}

// endAttempt is the return of the job.
func (m *model) endAttempt(run *modelRun, failed bool) {
	delay := m.retry.Delay << (run.attempt - 1)
	if m.retry.MaxDelay > 0 {
		delay = min(delay, m.retry.MaxDelay)
	}
	retryAt := m.now.Add(delay)

	switch {
	case !failed:
		m.report(scheduler.EventSuccess, run.due, run.attempt)
		m.endRun(run)
	case run.attempt == m.retry.Attempts || run.interrupted || m.ended || m.replacedBy(run, retryAt):
		m.report(scheduler.EventFailure, run.due, run.attempt)
		m.endRun(run)
	default:
		m.report(scheduler.EventRetry, run.due, run.attempt)
		run.retryAt = retryAt
	}
}

// replacedBy reports whether OverlapReplace would interrupt the run by the given time.
func (m *model) replacedBy(run *modelRun, t time.Time) bool {
	due, ok := m.trigger.Next(m.state)
	mayBeReplay := m.isReplay(due) || m.paused() && m.misfire == scheduler.MisfireRunAll
	overlaps := ok && !due.After(t) && m.busy() && !mayBeReplay
	return overlaps && m.overlap == scheduler.OverlapReplace && run == m.runs[0]
}

func (m *model) endRun(run *modelRun) {
	m.runs = slices.DeleteFunc(m.runs, func(r *modelRun) bool { return r == run })
	if run == m.latest {
		m.state.Finished = m.now
	}
}

func (m *model) interrupt(run *modelRun) {
	if !run.retryAt.IsZero() {
		m.endRun(run)
	} else if !run.interrupted {
		run.interrupted = true
		m.journal = append(m.journal, entry(m.now, "interrupted", run.due, run.attempt))
	}
}

// underWay returns the runs that have an attempt under way.
func (m *model) underWay() []*modelRun {
	return slices.DeleteFunc(slices.Clone(m.runs), func(r *modelRun) bool { return !r.retryAt.IsZero() })
}

// setPause sets taskPaused or schedulerPaused.
func (m *model) setPause(pause *bool, on bool) {
	if *pause && !on {
		m.replayUntil = m.now
	}
	*pause = on
}

func (m *model) setTrigger(t trigger.Trigger) {
	m.trigger = t
	m.state = trigger.State{Start: m.now}
	m.latest = nil
	m.inGap = false
}
