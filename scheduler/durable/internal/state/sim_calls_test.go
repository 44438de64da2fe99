package state_test

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// This file has the steps of programs and operators. Each applies a transition, tells the
// model of the call, and commits. A call whose reply is lost needs no step: it has either
// happened or not, and any step may be repeated.

// deploy replaces one node with a release that may declare the task differently, or not at all.
func (s *simulation) deploy() {
	n, d := s.drawNode(), s.drawChange()
	*n = *s.newNode(pick(s, "handlers", handlers, []string{d.handler}))
	if pick(s, "declares", true, true, true, false) {
		s.declare(n, d)
	}
}

func (s *simulation) declare(n *node, d definition) {
	t := s.begin()
	t.Declare(d.call())
	if !s.model.declare(d, s.now) {
		s.requireNoChange(t, "a declaration in which nothing differs has no effect")
	}
	s.commit(t, transaction{})
	n.Declared = []string{state.KeyDigest(taskKey)}
}

func (s *simulation) schedule() { s.scheduleAs(s.drawChange(), pick(s, "restart", false, true)) }

func (s *simulation) scheduleAs(d definition, restart bool) {
	t, call := s.begin(), d.call()
	call.Restart = restart
	t.Schedule(call)
	if !s.model.scheduleAs(d, restart, s.now) {
		s.requireNoChange(t, "scheduling the same again changes nothing")
	}
	s.commit(t, transaction{})
}

func (s *simulation) begin() *state.Task {
	s.now = s.now.Add(roundTrip)
	return s.db.read(s.now)
}

// operate is an operator's call, unless that would return ErrNotFound.
func (s *simulation) operate(transition func(*state.Task), expect func()) {
	if s.db.task != nil && s.db.task.Status != state.Canceled {
		s.change(transition, expect)
	}
}

// change is operate for the calls that also reach the last attempts of a removed task.
func (s *simulation) change(transition func(*state.Task), expect func()) {
	if s.db.task != nil {
		t := s.begin()
		transition(t)
		expect()
		s.commit(t, transaction{})
	}
}

func (s *simulation) pauseOrResume() {
	if pick(s, "pause", false, true) {
		s.operate((*state.Task).Pause, s.model.pause)
	} else {
		s.operate((*state.Task).Resume, s.model.resume)
	}
}

func (s *simulation) runNow() { s.operate((*state.Task).RunNow, func() { s.model.runNow(s.now) }) }

func (s *simulation) interrupt() { s.change((*state.Task).Interrupt, s.model.interrupt) }

func (s *simulation) reschedule() {
	trig := pick(s, "trigger", triggers...)
	s.operate(func(t *state.Task) { t.Reschedule(trig.text) }, func() { s.model.reschedule(trig, s.now) })
}

func (s *simulation) restore() { s.operate((*state.Task).Restore, func() { s.model.restore(s.now) }) }

func (s *simulation) retryFailed() {
	if len(s.db.failures) == 0 {
		return
	}
	due := pick(s, "due", slices.Sorted(maps.Keys(s.db.failures))...)
	s.operate(
		func(t *state.Task) { require.NoError(s, t.RetryFailed(s.db.failures[due])) },
		func() { s.model.retryFailed(due) },
	)
}

func (s *simulation) backfill() {
	to := s.now.Add(-pick(s, "ago", 0, 10*time.Second, time.Minute))
	from := to.Add(-pick(s, "range", 10*time.Second, 0, 30*time.Second))
	var err error
	s.operate(
		func(t *state.Task) { err = t.Backfill(from.In(time.UTC), to.In(time.UTC)) },
		func() {
			require.Equal(s, s.model.backfill(from, to), err == nil, "Backfill refuses only a fixed delay: %v", err)
		},
	)
}

func (s *simulation) cancel() {
	var prevented bool
	s.change(
		func(t *state.Task) { prevented = t.Cancel() },
		func() {
			require.Equal(s, s.model.cancel(), prevented, "Cancel reports whether it kept a firing from beginning")
		},
	)
}
