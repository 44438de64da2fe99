package state_test

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// This file checks "each run at least once". It follows each run of the firing under way
// through its attempts, and lets it end only for a reason that the manual gives.

type run struct {
	notBefore, dueBy state.Instant // the bounds of when its next attempt is due

	attempts int  // that are used up or under way
	isRetry  bool // An attempt has failed.
	deaths   int  // leases that ended without a word from their node
	losses   int  // leases that their node reported as lost

	lease       state.Lease // zero while it waits
	leasedUntil state.Instant
	renewed     bool
}

func (r *run) isLeased() bool { return r.lease != state.Lease{} }

// holder returns the run that an attempt still has, if any.
func (m *model) holder(l state.Lease) *run {
	if f := m.firing; f != nil && f.runs[l.Shard] != nil && f.runs[l.Shard].lease == l {
		return f.runs[l.Shard]
	}
	return nil
}

// isHeld reports whether a pause holds a run. It lets RunNow and RetryFailed through, but no retry.
func (m *model) isHeld(r *run) bool {
	return m.paused && (r.isRetry || m.firing.cause == byTrigger || m.firing.cause == byBackfill)
}

// judgeReports checks the answers, and applies the reports of which the history says nothing.
func (m *model) judgeReports(tx *transaction) {
	for _, rep := range tx.reports {
		r := m.holder(rep.Lease)
		require.Equal(m, r != nil, rep.accepted, "a report counts until a takeover, and is refused afterwards: %+v", rep.Lease)
		switch {
		case r == nil:
		case rep.result == nil:
			r.leasedUntil, r.renewed = tx.now.Add(lease), true
		case rep.result.Outcome == state.NeverStarted:
			r.lease = state.Lease{}
			r.attempts--
		default:
			isRecord := func(h state.HistoryRow) bool { return h.Fence == rep.Fence }
			require.True(m, slices.ContainsFunc(tx.history, isRecord), "the history has every result")
		}
	}
}

// judgeEndedAttempts goes through the transaction's records of attempts.
func (m *model) judgeEndedAttempts(tx *transaction) {
	m.judgeReplacement(tx)
	for _, h := range tx.history {
		if isGap(h) {
			continue
		}
		f := m.firing
		require.True(m, f != nil && f.due == h.Due && f.runs[h.Shard] != nil, "a record is of an unfinished run: %+v", h)
		r := f.runs[h.Shard]
		require.Equal(m, r.lease.Fence, h.Fence, "a record is of the run's last attempt")
		reported := slices.IndexFunc(tx.reports, func(rep report) bool { return rep.accepted && rep.result != nil && rep.Lease == r.lease })
		switch {
		case !r.isLeased():
			require.True(m, f.isStopped() && h.Outcome == state.Interrupted, "a run that waits is never given up: %+v", h)
		case reported >= 0:
			m.judgeResult(r, tx.reports[reported].result.Outcome, h)
		default:
			m.judgeTakeover(r, h)
		}

		r.lease = state.Lease{}
		if isFailure(h) {
			f.failed = append(f.failed, h.Shard)
		}
		if isFailure(h) || h.Outcome == state.Success {
			delete(f.runs, h.Shard)
		}
		if len(f.runs) == 0 {
			m.endFiring(tx)
		}
	}
	if f := m.firing; f != nil && f.isStopped() {
		for shard, r := range f.runs {
			require.True(m, r.isLeased(), "shard %d of a firing that has been stopped waits for another attempt", shard)
		}
	}
}

func isFailure(h state.HistoryRow) bool {
	return h.Outcome == state.Failure || h.Outcome == state.Interrupted
}

// judgeReplacement checks an interruption that no operator has asked for.
func (m *model) judgeReplacement(tx *transaction) {
	f := m.firing
	if f == nil || f.isStopped() {
		return
	}
	f.interrupted = tx.task.Firing != nil && tx.task.Firing.Interrupted ||
		slices.ContainsFunc(tx.history, func(h state.HistoryRow) bool { return h.Outcome == state.Interrupted })
	if f.interrupted {
		require.True(m, m.mayReplace(tx.now) && !m.paused, "only Interrupt and OverlapReplace interrupt a firing")
	}
}

// attemptsLeft reports whether the run may have attempts left, and whether it may have none.
// Both hold if the firing may have either of two retry policies.
func (m *model) attemptsLeft(r *run) (some, none bool) {
	for _, d := range m.firing.definitions {
		some = some || r.attempts < d.options.Retry.Attempts
		none = none || r.attempts >= d.options.Retry.Attempts
	}
	return some, none
}

// judgeResult checks the record of a result that the run's node has reported.
func (m *model) judgeResult(r *run, reported state.Outcome, h state.HistoryRow) {
	someLeft, noneLeft := m.attemptsLeft(r)
	mayFail, mayGoOn := false, true
	switch reported {
	case state.Failure:
		mayFail, mayGoOn = true, false
	case state.Released:
		r.attempts--
	case state.Lost:
		r.losses++
		mayFail, mayGoOn = noneLeft && r.losses >= 3, someLeft || r.losses < 3
	case state.Retry:
		earliest, latest := m.retryTimes(r, h.Ended)
		r.isRetry, r.notBefore, r.dueBy = true, earliest, latest
		mayFail, mayGoOn = noneLeft || m.firing.isStopped() || m.mayReplace(latest), someLeft
	}
	require.True(m, isFailure(h) && mayFail || h.Outcome == reported && mayGoOn, "%q is recorded as %q for %+v", reported, h.Outcome, *r)
}

// retryTimes returns the bounds of when a retry is due. The delay doubles with each attempt.
func (m *model) retryTimes(r *run, failed state.Instant) (earliest, latest state.Instant) {
	var times []state.Instant
	for _, d := range m.firing.definitions {
		times = append(times, failed.Add(min(d.options.Retry.Delay<<min(r.attempts-1, 10), maxRetryDelay)))
	}
	return slices.Min(times), slices.Max(times)
}

// judgeTakeover checks the record of an attempt whose node has said nothing.
//
// A lone suspect is called once its node has renewed the lease, so the renewal stands for
// the run having begun. No database can tell a crash just before the call from one just after.
func (m *model) judgeTakeover(r *run, h state.HistoryRow) {
	require.LessOrEqual(m, r.leasedUntil, h.Ended, "a run stays with its node while the lease holds")
	someLeft, noneLeft := m.attemptsLeft(r)
	r.deaths++
	if isFailure(h) {
		require.True(m, r.renewed, "a run that never began is never given up")
		require.True(m, r.deaths >= 4 && noneLeft, "a run fails only at its fourth crash, with its attempts used up: %+v", *r)
		return
	}
	require.Equal(m, state.Lost, h.Outcome)
	require.True(m, r.deaths < 4 || someLeft || !r.renewed, "a crash loop ends")
}

// judgeLeases checks the attempts that a claim has handed out.
func (m *model) judgeLeases(tx *transaction) {
	f := m.firing
	if f != nil && tx.claimer != nil {
		// A firing does not wait for a handler that a deploy has removed.
		if slices.ContainsFunc(f.definitions, func(d definition) bool { return !slices.Contains(tx.claimer.Handlers, d.handler) }) {
			f.definitions = append(f.definitions, m.definition)
		}
	}
	for _, a := range tx.leased {
		require.True(m, f != nil && f.due == state.InstantOf(a.Due), "firings do not overlap")
		r := f.runs[a.Shard]
		require.True(m, r != nil && a.Shards == f.shards, "a firing has one run for each shard, and shard %d of %d is not owed", a.Shard, a.Shards)
		require.False(m, r.isLeased(), "a run has one attempt at a time")
		require.False(m, f.isStopped() || m.isHeld(r), "no attempt starts after Cancel or Interrupt, or during a pause")
		require.LessOrEqual(m, r.notBefore, tx.now, "no retry is early")
		require.Greater(m, a.Fence, m.fence, "fences only rise")
		require.Equal(m, r.attempts+1, a.Number, "the number of the attempt")
		require.Equal(m, state.Suspicion(min(max(r.deaths-1, 0), 2)), a.Suspicion, "the suspicion after %d crashes", r.deaths)

		require.Contains(m, tx.claimer.Handlers, a.Handler, "a node takes only what it can run")
		require.True(m, !m.declared || len(tx.claimer.Declared) > 0, "a declared task fires only on nodes that declare it")
		require.True(m, slices.ContainsFunc(f.definitions, func(d definition) bool {
			return d.handler == a.Handler && d.json == tx.db.json(a.Args) && d.options.Timeout == a.Timeout
		}), "a new handler, new arguments and new options apply from the next firing")

		r.lease, r.leasedUntil, r.renewed = a.Lease, tx.now.Add(lease), false
		r.attempts++
		m.fence = a.Fence
	}
}
