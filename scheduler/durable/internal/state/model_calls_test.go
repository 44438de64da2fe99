package state_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// This file says what each call means, by docs/durable.md and docs/durable-operations.md.

// declare follows the table in "Tasks that the code owns", and reports whether anything differs.
func (m *model) declare(d definition, now state.Instant) (differs bool) {
	differs = !m.declared || !d.equal(m.definition)
	if !m.exists || m.isRemoved() || d.trigger != m.definition.trigger {
		m.schedule.keepDue(now)
		m.startAfresh(d.trigger, now)
	}
	m.definition, m.declared = d, true
	return differs
}

// scheduleAs follows the table in "Tasks that events make", and reports whether the call may change anything.
func (m *model) scheduleAs(d definition, restart bool, now state.Instant) (mayChange bool) {
	old, inForce := m.definition, m.definition
	inForce.trigger = m.schedule.current.testTrigger
	takesOver := m.declared || m.overridden
	m.definition, m.declared, m.overridden = d, false, false

	if m.exists && d.equal(inForce) && !restart && !m.canceled {
		if !m.isOver() || d.trigger.onTheClock {
			return takesOver
		}
		m.schedule.startAgain(d.trigger, now)
		return true
	}
	if m.exists && !inForce.trigger.oneShot {
		m.schedule.keepDue(now)
	}
	m.startAfresh(d.trigger, now)
	if f := m.firing; f != nil {
		f.abandoned = f.abandoned || !d.sameWork(old)
		goesOn := !f.abandoned || slices.ContainsFunc(slices.Collect(maps.Values(f.runs)), (*run).isLeased)
		f.sparesNext = f.sparesNext || restart && goesOn
		f.definitions = append(f.definitions, d) // The manual does not say whose options the firing goes on with.
	}
	return true
}

func (m *model) startAfresh(t *testTrigger, now state.Instant) {
	m.schedule.start(t, now)
	m.schedule.passed = 0
	m.exists, m.canceled, m.overridden = true, false, false
}

func (m *model) pause()  { m.paused = true }
func (m *model) resume() { m.paused = false }

// runNow asks for one extra firing, which is due at the time of the first call that waits.
func (m *model) runNow(now state.Instant) { m.runNowAt = cmp.Or(m.runNowAt, now) }

func (m *model) interrupt() {
	if m.firing != nil {
		m.firing.interrupted = true
	}
}

func (m *model) reschedule(t *testTrigger, now state.Instant) {
	m.schedule.start(t, now)
	m.canceled, m.overridden = false, true
}

func (m *model) restore(now state.Instant) {
	if m.overridden || m.canceled {
		m.schedule.startAgain(m.definition.trigger, now)
		m.canceled, m.overridden = false, false
	}
}

// retryFailed adds nothing while a firing with that due time waits or is under way.
func (m *model) retryFailed(due state.Instant) {
	if m.firing == nil || m.firing.due != due {
		m.retries[due] = m.failures[due]
	}
}

// backfill reports whether the call is accepted.
func (m *model) backfill(from, to state.Instant) bool {
	if m.schedule.current.fixedDelay {
		return false
	}
	for _, due := range m.schedule.current.between(from, to) {
		underWay := m.firing != nil && m.firing.cause == byBackfill && m.firing.due == due
		if !underWay && !slices.Contains(m.backfills, due) {
			m.backfills = append(m.backfills, due)
		}
	}
	slices.Sort(m.backfills)
	return true
}

// cancel reports whether the call keeps a firing from beginning.
func (m *model) cancel() (prevented bool) {
	if m.status() == state.Finished {
		return false
	}
	prevented = m.hasRequests() || m.schedule.next() != 0 || m.schedule.current.fixedDelay && !m.canceled
	m.canceled, m.paused, m.lastFailed = true, false, false
	m.runNowAt, m.backfills = 0, nil
	clear(m.retries)
	m.schedule.stop()
	if m.firing != nil {
		m.firing.abandoned = true
	}
	return prevented
}
