package state_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// This file checks "each due time once, and none early". Every due time must begin one
// firing, or else be dropped by a policy that allows it, with a record in the history.

// These are the stored names of what begins a firing.
const (
	byTrigger  = ""
	byRunNow   = "run_now"
	byRetry    = "retry_failed"
	byBackfill = "backfill"
)

const maxReplacedTriggers = 16

type firing struct {
	due         state.Instant
	cause       string
	series      *series // that it comes from, if it is the trigger's
	shards      int
	runs        map[int]*run // the unfinished ones, by shard
	failed      []int
	definitions []definition // that its attempts may have

	interrupted bool
	abandoned   bool // by Cancel, or by Schedule with other work
	sparesNext  bool // A due time that comes during it is neither skipped nor missed for that.
}

func (f *firing) isRepair() bool  { return f.cause == byRetry || f.cause == byBackfill }
func (f *firing) isStopped() bool { return f.interrupted || f.abandoned }

// maySpareNext also holds for a replaced trigger's firing, which need not cost the new trigger its first.
func (f *firing) maySpareNext() bool { return f.sparesNext || f.series != nil && f.series.until != 0 }

func (m *model) judgeFirings(tx *transaction) {
	if tx.task == nil {
		return
	}
	gaps := slices.DeleteFunc(slices.Clone(tx.history), func(h state.HistoryRow) bool { return !isGap(h) })
	if tx.isCall() {
		m.judgeCall(tx, gaps)
	}

	m.dropReplacedGap(tx, gaps)

	var began *series
	switch stored := tx.task.Firing; {
	case m.firing != nil:
		require.True(m, stored != nil && stored.Due == m.firing.due, "a firing is over only when all its runs are")
	case stored != nil:
		if stored.Cause == byTrigger {
			m.dropUntil(stored.Due, tx, gaps, nil)
		}
		m.beginFiring(stored.Due, string(stored.Cause), tx)
		began = m.firing.series
	}
	for began != nil && m.runStandsForGap() && began.next() != 0 && began.next() <= tx.now {
		m.drop(tx, gaps, began)
	}
	m.dropUntil(tx.task.NextDue(), tx, gaps, began)
	m.requireOverlapApplied(tx)
}

// requireOverlapApplied checks that a node acts on a due time that comes during a firing.
func (m *model) requireOverlapApplied(tx *transaction) {
	f, o, next := m.firing, m.definition.options, m.schedule.next()
	if f == nil && tx.ended != nil && !tx.isCall() && m.mustSkip(tx.ended) {
		require.True(m, next == 0 || next >= tx.now, "OverlapSkip leaves nothing that fell due during a firing")
	}
	mayWait := o.Overlap == policy.OverlapWait || o.Misfire == policy.MisfireRunAll // It may be a replay.
	if f == nil || next == 0 || m.paused || mayWait || f.maySpareNext() || f.isStopped() {
		return
	}
	m.requireWakesBy(tx, tx.db.task.Position, next+1, "an overlap")
	if slices.ContainsFunc(tx.reports, func(rep report) bool { return rep.accepted && rep.result == nil }) {
		require.GreaterOrEqual(m, next, tx.now, "the overlap policy acts even if no node has a free worker")
	}
}

func isGap(h state.HistoryRow) bool { return h.Outcome == state.Skipped || h.Outcome == state.Missed }

// judgeCall accepts the outcomes of a call that the manual leaves open.
func (m *model) judgeCall(tx *transaction, gaps []state.HistoryRow) {
	s := &m.schedule
	s.forgetServed()

	// Under MisfireRunOnce, the firing that is kept of one trigger may stand for those of the next.
	if last := len(s.replaced) - 1; last > 0 && s.replaced[last].until == tx.now && m.oldOptions.Misfire == policy.MisfireRunOnce {
		if len(gaps) > 0 && gaps[0].Outcome == state.Missed && gaps[0].Due == s.replaced[last].next() {
			s.replaced = s.replaced[:last]
		}
	}
	// A task keeps the due times of only so many replaced triggers, and records the oldest as missed.
	if len(s.replaced) > maxReplacedTriggers && len(gaps) > 0 && gaps[0].Outcome == state.Missed && gaps[0].Due == s.next() {
		s.replaced = s.replaced[1:]
	}
	// After Restore, a time that went by under the operator's trigger may count as passed.
	if due := s.current.next(); s.restoredAt == tx.now && due != 0 && due < tx.now && tx.task.Next == 0 {
		s.current.state.After = due.In(time.UTC)
	}
}

// dropReplacedGap follows a record of skipped due times of a replaced trigger. The task's next
// due time cannot show those, since the trigger that follows may begin with the same one.
func (m *model) dropReplacedGap(tx *transaction, gaps []state.HistoryRow) {
	next := m.schedule.next()
	if !slices.ContainsFunc(gaps, func(h state.HistoryRow) bool { return h.Outcome == state.Skipped && h.Due == next }) {
		return
	}
	for old := m.schedule.first(); old.until != 0 && old.next() != 0 && old.next() < tx.now; {
		m.drop(tx, gaps, nil)
	}
}

// dropUntil accounts for the due times that the task has passed over on its way to the given one.
func (m *model) dropUntil(next state.Instant, tx *transaction, gaps []state.HistoryRow, began *series) {
	for due := m.schedule.next(); due != next; due = m.schedule.next() {
		require.True(m, due != 0 && due <= tx.now, "the next due time is %d, but the task goes on with %d", due, next)
		m.drop(tx, gaps, began)
	}
}

// drop passes over the next due time, for which the transaction must have a record and a reason.
func (m *model) drop(tx *transaction, gaps []state.HistoryRow, began *series) {
	due := m.schedule.next()
	excused := slices.ContainsFunc(gaps, func(gap state.HistoryRow) bool {
		return gap.Outcome == state.Skipped && m.maySkip(tx) || gap.Outcome == state.Missed && m.mayMiss(due, tx, began)
	})
	require.True(m, excused && !m.paused, "due time %d has had no firing, and no policy has dropped it", due)
	m.schedule.pass()
}

func (m *model) maySkip(tx *transaction) bool {
	busy := tx.ended
	if busy == nil {
		busy = m.firing
	}
	skips := m.definition.options.Overlap == policy.OverlapSkip || m.oldOptions.Overlap == policy.OverlapSkip
	return skips && busy != nil && !busy.sparesNext
}

// mustSkip reports whether no due time may wait for the given firing.
func (m *model) mustSkip(f *firing) bool {
	o := m.definition.options
	return o.Overlap == policy.OverlapSkip && o.Misfire != policy.MisfireRunAll && !m.paused && !f.maySpareNext()
}

func (m *model) mayMiss(due state.Instant, tx *transaction, began *series) bool {
	o, first := m.definition.options, m.schedule.first()
	if first == began {
		return m.runStandsForGap()
	}
	return o.Misfire == policy.MisfireSkip && due.Add(o.Grace) < tx.now && due != m.schedule.spared
}

// runStandsForGap reports whether the due times that have passed become one run.
func (m *model) runStandsForGap() bool {
	o := m.definition.options
	return o.Misfire == policy.MisfireRunOnce || o.Misfire == policy.MisfireSkip && o.Overlap != policy.OverlapWait
}

// mayReplace reports whether OverlapReplace may have ended the firing under way by the given time.
func (m *model) mayReplace(by state.Instant) bool {
	next := m.schedule.next()
	return m.definition.options.Overlap == policy.OverlapReplace && !m.firing.isRepair() && next != 0 && next <= by
}

func (m *model) beginFiring(due state.Instant, cause string, tx *transaction) {
	require.NotNil(m, tx.claimer, "only a claim begins a firing")
	require.LessOrEqual(m, due, tx.now, "no firing is early")
	f := &firing{due: due, cause: cause, shards: m.definition.options.Shards, runs: map[int]*run{}, definitions: []definition{m.definition}}
	f.sparesNext = f.isRepair()
	var shards []int
	for shard := range f.shards {
		shards = append(shards, shard)
	}
	if f.isRepair() && m.last != nil && m.last.isRepair() && !m.paused {
		require.False(m, m.schedule.spared != 0 && m.schedule.spared == m.schedule.next(), "repairs and the schedule take turns")
	}

	switch cause {
	case byTrigger:
		require.False(m, m.paused, "a pause holds the trigger's firings")
		if o := m.definition.options; o.Misfire == policy.MisfireSkip && !m.schedule.mayBeLate {
			require.LessOrEqual(m, tx.now, due.Add(o.Grace), "MisfireSkip starts no firing after Grace")
		}
		m.schedule.mayBeLate = false
		if last := tx.ended; last != nil && m.mustSkip(last) {
			require.Equal(m, tx.now, due, "OverlapSkip runs nothing that fell due during a firing")
		}
		f.series = m.schedule.pass()
		f.series.state.Runs++
		f.series.state.Started, f.series.state.Finished = tx.now.In(time.UTC), time.Time{}
	case byRunNow:
		require.Equal(m, m.runNowAt, due, "RunNow gives one firing, due at the time of the call")
		m.runNowAt = 0
	case byRetry:
		require.Contains(m, m.retries, due, "RetryFailed gives one firing")
		shards, f.shards = m.retries[due].shards, m.retries[due].of
		delete(m.retries, due)
	case byBackfill:
		require.False(m, m.paused, "a pause holds a backfill")
		require.True(m, len(m.backfills) > 0 && m.backfills[0] == due, "a backfill of %v runs oldest first, but began with %d", m.backfills, due)
		m.backfills = m.backfills[1:]
	default:
		require.Fail(m, "the model does not know what began the firing", cause)
	}
	for _, shard := range shards {
		f.runs[shard] = &run{notBefore: tx.now, dueBy: tx.now}
	}
	m.firing = f
}

func (m *model) endFiring(tx *transaction) {
	f := m.firing
	m.firing, m.last, tx.ended = nil, f, f
	m.schedule.mayBeLate = m.schedule.mayBeLate || f.maySpareNext()
	if current := &m.schedule.current.state; current.Runs > 0 && current.Finished.IsZero() {
		current.Finished = tx.now.In(time.UTC)
	}
	if next := m.schedule.next(); f.sparesNext && !m.paused && next <= tx.now && !tx.isCall() {
		m.schedule.spared = next
	}
	if f.abandoned {
		return
	}
	delete(m.retries, f.due)
	// A repair puts an earlier failure right. The manual does not say that of another firing with the same due time.
	if _, stored := tx.db.failures[f.due]; f.isRepair() || !stored {
		delete(m.failures, f.due)
	}
	if len(f.failed) > 0 {
		m.failures[f.due] = failure{f.failed, f.shards}
	}
	if hidesLaterFailure := f.isRepair() && m.lastFailed && f.due < m.lastDue; !hidesLaterFailure {
		m.lastFailed, m.lastDue = len(f.failed) > 0, f.due
	}
}
