package state_test

import (
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/trigger"
)

// A schedule lists the due times that a task has yet to serve or drop, one by one.
type schedule struct {
	replaced   []*series // earlier triggers that had a firing due, oldest first
	current    series
	passed     state.Instant // the latest due time passed since the code's trigger was defined
	restoredAt state.Instant // when the trigger was last started again

	// A firing that has waited for a repair, or for the run that Restart found, does not lose its turn for that.
	spared    state.Instant // the due time that must not be missed
	mayBeLate bool          // The next firing may begin after Grace.
}

// A series is the due times of one trigger from one start. Package trigger, which has its
// own tests, does the arithmetic.
type series struct {
	*testTrigger
	parsed trigger.Trigger // nil once it has been stopped
	state  trigger.State
	until  state.Instant // when it was replaced
}

func (s *series) next() state.Instant {
	if s.parsed == nil {
		return 0
	}
	due, ok := s.parsed.Next(s.state)
	if !ok || s.until != 0 && state.InstantOf(due) > s.until {
		return 0
	}
	return state.InstantOf(due)
}

// between returns the due times in a range. Only a trigger on the clock has any before its start.
func (s *series) between(from, to state.Instant) (dues []state.Instant) {
	past := series{parsed: s.parse(), state: trigger.State{Start: s.state.Start, After: (from - 1).In(time.UTC)}, until: to}
	if s.onTheClock {
		past.state.Start = past.state.After
	}
	for due := past.next(); due != 0; due = past.next() {
		dues = append(dues, due)
		past.state.After = due.In(time.UTC)
	}
	return dues
}

// first returns the series that the next due time belongs to.
func (s *schedule) first() *series {
	s.forgetServed()
	if len(s.replaced) > 0 {
		return s.replaced[0]
	}
	return &s.current
}

// forgetServed removes the replaced triggers that have no due time left.
func (s *schedule) forgetServed() {
	s.replaced = slices.DeleteFunc(s.replaced, func(old *series) bool { return old.next() == 0 })
}

// next returns the next due time, or zero if there is none for now.
func (s *schedule) next() state.Instant { return s.first().next() }

// pass moves on from the next due time, and returns its series.
func (s *schedule) pass() *series {
	first := s.first()
	due := first.next()
	first.state.After = due.In(time.UTC)
	if first == &s.current {
		s.passed = max(s.passed, due)
	}
	return first
}

func (s *schedule) start(t *testTrigger, now state.Instant) {
	s.spared = 0
	s.current = series{testTrigger: t, parsed: t.parse(), state: trigger.State{Start: now.In(time.UTC)}}
}

// startAgain is start, but repeats no due time that the task has passed.
func (s *schedule) startAgain(t *testTrigger, now state.Instant) {
	s.start(t, now)
	s.current.state.After, s.restoredAt = s.passed.In(time.UTC), now
}

// keepDue keeps the due times that have come, although their trigger is about to be replaced.
func (s *schedule) keepDue(now state.Instant) {
	if old := s.current; old.next() != 0 && old.next() <= now {
		old.until = now
		s.replaced = append(s.replaced, &old)
	}
}

func (s *schedule) stop() { s.replaced, s.current.parsed = nil, nil }
