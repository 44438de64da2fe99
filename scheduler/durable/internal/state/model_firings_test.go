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

func (m *model) judgeFirings(tx *transaction) {
	if tx.task == nil {
		return
	}
	gaps := slices.DeleteFunc(slices.Clone(tx.history), func(h state.HistoryRow) bool { return !isGap(h) })
	m.judgeReplacedTriggers(tx, gaps)

	// A trigger and the one that it has replaced may share a due time. A record of it is of the older.
	if due := m.schedule.next(); len(m.schedule.replaced) > 0 && len(gaps) > 0 && gaps[0].Due == due && !tx.isCall() {
		m.drop(tx, gaps, nil)
	}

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
	m.dropUntil(tx.task.NextDue(), tx, gaps, began)

	if began != nil && m.runStandsForGap() {
		require.True(m, began.next() == 0 || began.next() > tx.now, "one run stands for all the due times that had passed")
	}
}

func isGap(h state.HistoryRow) bool { return h.Outcome == state.Skipped || h.Outcome == state.Missed }

// judgeReplacedTriggers accepts two outcomes of a call that the manual leaves open.
func (m *model) judgeReplacedTriggers(tx *transaction, gaps []state.HistoryRow) {
	s := &m.schedule
	s.first()
	// Under MisfireRunOnce, the firing that is kept of one trigger may stand for those of the next.
	if n := len(s.replaced); n > 1 && s.replaced[n-1].until == tx.now && tx.isCall() && m.oldOptions.Misfire == policy.MisfireRunOnce {
		if len(gaps) > 0 && gaps[0].Outcome == state.Missed && gaps[0].Due == s.replaced[n-1].next() {
			s.replaced = s.replaced[:n-1]
		}
	}
	// A time that went by under an operator's trigger may count as passed.
	if due := s.current.next(); s.current.resumed && due != 0 && due < tx.now && tx.now == state.InstantOf(s.current.state.Start) && tx.task.Next == 0 {
		s.current.state.After = due.In(time.UTC)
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
	shards := []int{0, 1, 2}[:f.shards]

	switch cause {
	case byTrigger:
		require.False(m, m.paused, "a pause holds the trigger's firings")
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
	m.firing, tx.ended = nil, f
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
	if m.lastFailed = len(f.failed) > 0; m.lastFailed {
		m.failures[f.due] = failure{f.failed, f.shards}
	}
}
