package durable

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
)

// A firing is one due time under way: a run for each shard.
type firing struct {
	Handler string
	Due     instant
	Began   instant // or when a pause last ended, if that is later; see policy.Firing.ReplayUntil
	Shards  []shard

	Counted     bool   // the task's present trigger began it
	Manual      bool   // RunNow began it, so a pause holds only its retries
	Abandoned   bool   // no more attempts start
	Interrupted bool   // nor do they, and those executing are told to stop
	Error       string // of the first shard that failed for good

	// Sharers are the IDs of the nodes that have had their share of the shards that
	// are ready, and leave the rest to others for a while.
	Sharers []string
}

// A shard is waiting, leased or done.
type shard struct {
	Wake    instant // when it may start, or its lease ends; none once done
	Attempt int
	Lost    int // attempts whose lease ran out

	// These are set while it is leased.
	Fence   int64
	Node    string
	Started instant
}

func (s shard) leased() bool  { return s.Fence != 0 }
func (s shard) done() bool    { return s.Wake == 0 }
func (s shard) waiting() bool { return !s.leased() && !s.done() }

const (
	// sharingTime is how long a node leaves shards to its peers: two polls.
	sharingTime = 2 * maxPoll
	// minLosses is how many leases a run may lose, whatever its retry policy.
	minLosses = 3
	// lossJitter spreads out the runs that have been lost more than once.
	lossJitter = 500 * time.Millisecond
)

// A claimant is a node that is looking for work.
type claimant struct {
	id, name string
	lease    time.Duration
}

// A result is how an attempt ended on its node.
type result struct {
	outcome Outcome // OutcomeRetry is a failure that may be retried; none is "never started"
	message string
}

func (t *task) begin(due instant) *firing {
	t.Firing = &firing{Handler: t.handler, Due: due, Began: t.now, Shards: make([]shard, t.policy.Shards)}
	for i := range t.Firing.Shards {
		t.Firing.Shards[i].Wake = t.now
	}
	t.LastRun = t.now
	t.Runs++
	return t.Firing
}

// held reports whether a pause keeps a waiting shard from starting. A run of RunNow ignores
// the pause until an attempt has failed, and losing a lease is not such a failure.
func (t *task) held(s shard) bool {
	isRetry := s.Attempt > s.Lost
	return t.Paused && (isRetry || !t.Firing.Manual)
}

// claim does whatever has fallen due, and leases at most limit shards to c. peers
// are the IDs of the live nodes that have the task's handler.
func (t *task) claim(c claimant, peers []string, limit int) []Run {
	t.expire()
	t.applyOverlap()
	t.fire()
	f := t.Firing
	if f == nil {
		return nil
	}
	var ready []int
	oldest := t.now
	for i, s := range f.Shards {
		if s.waiting() && s.Wake <= t.now && !t.held(s) {
			ready, oldest = append(ready, i), min(oldest, s.Wake)
		}
	}
	takers := 1
	for _, id := range peers {
		if id != c.id && !slices.Contains(f.Sharers, id) && t.now < oldest.add(sharingTime) {
			takers++
		}
	}
	share := (len(ready) + takers - 1) / takers

	var runs []Run
	for _, i := range ready[:min(share, limit)] {
		// Fences follow the clock so that they keep rising after a row is deleted.
		t.Fence = max(t.Fence+1, int64(t.now))
		s := &f.Shards[i]
		s.Wake, s.Fence, s.Node, s.Started = t.now.add(c.lease), t.Fence, c.name, t.now
		s.Attempt++
		runs = append(runs, t.run(i))
	}
	if len(runs) == len(ready) {
		f.Sharers = nil
	} else if len(runs) == share {
		f.Sharers = append(f.Sharers, c.id)
	}
	return runs
}

func (t *task) run(i int) Run {
	f := t.Firing
	s := f.Shards[i]
	return Run{Key: t.key, Due: f.Due.in(t.loc), Attempt: s.Attempt, Shard: i, Shards: len(f.Shards), Fence: s.Fence}
}

// owns reports whether r's attempt still has its shard. A lease that has run out
// is good until someone else claims the task.
func (t *task) owns(r Run) bool {
	return t.Firing != nil && r.Shard < len(t.Firing.Shards) && t.Firing.Shards[r.Shard].Fence == r.Fence
}

// renew extends the lease on shard i. It also applies the overlap policy, for which
// no node may have a free worker to claim the task.
func (t *task) renew(i int, lease time.Duration) {
	t.Firing.Shards[i].Wake = t.now.add(lease)
	t.applyOverlap()
}

// expire ends the attempts whose leases have run out.
func (t *task) expire() {
	for i := 0; t.Firing != nil && i < len(t.Firing.Shards); i++ {
		if s := t.Firing.Shards[i]; s.leased() && s.Wake <= t.now {
			t.finish(i, result{OutcomeLost, errLeaseLost.Error()})
		}
	}
}

// finish ends the attempt on shard i.
func (t *task) finish(i int, r result) {
	f := t.Firing
	s := f.Shards[i]
	next := shard{Attempt: s.Attempt, Lost: s.Lost}
	spent := t.policy.Retry.Exhausted(s.Attempt)
	switch r.outcome {
	case "", OutcomeReleased:
		next.Wake = t.now
		next.Attempt--
	case OutcomeLost:
		next.Lost++
		switch {
		case spent && next.Lost >= minLosses:
			r.outcome = OutcomeFailure
		case next.Lost == 1:
			next.Wake = t.now
		default:
			// Part this run from those it was lost with: one of them may be the cause.
			next.Wake = t.now.add(rand.N(lossJitter))
		}
	case OutcomeRetry:
		retryAt := t.now.add(t.policy.Retry.Backoff(s.Attempt))
		if spent || f.Abandoned || t.replacesRetry(retryAt) {
			r.outcome = OutcomeFailure
		} else {
			next.Wake = retryAt
		}
	}
	if f.Interrupted && (r.outcome == OutcomeRetry || r.outcome == OutcomeFailure) {
		r.outcome, next.Wake = OutcomeInterrupted, 0
	}
	t.move(i, next, r)
	t.conclude()
}

// move records what became of shard i, and gives it its next state.
func (t *task) move(i int, next shard, r result) {
	f := t.Firing
	if r.outcome != "" {
		t.history = append(t.history, record{
			handler: f.Handler, due: f.Due, index: i, shards: len(f.Shards), shard: f.Shards[i],
			outcome: r.outcome, message: r.message,
		})
	}
	if next.done() {
		f.Error = cmp.Or(f.Error, r.message)
	}
	f.Shards[i] = next
}

// replacesRetry reports whether the next firing would interrupt a retry before it starts.
func (t *task) replacesRetry(retryAt instant) bool {
	next := t.nextFiring()
	return t.Next != 0 && t.policy.ReplacesRetry(retryAt.in(t.loc), t.Paused, &next)
}

// applyOverlap applies the overlap policy to a due time that has come during the firing.
func (t *task) applyOverlap() {
	if at := t.overlapAt(); at == 0 || at > t.now {
		return
	}
	next := t.nextFiring()
	switch action, after := t.policy.Decide(&next); action {
	case policy.Skip:
		t.passOver(after, OutcomeSkipped)
	case policy.Replace:
		t.interrupt()
	}
}

func (t *task) interrupt() {
	if t.Firing != nil {
		t.Firing.Interrupted = true
		t.conclude()
	}
}

func (t *task) abandon() {
	if t.Firing != nil {
		t.Firing.Abandoned = true
		t.conclude()
	}
}

// conclude drops the shards that may no longer start, and ends the firing once
// all are done.
func (t *task) conclude() {
	f := t.Firing
	over := true
	for i, s := range f.Shards {
		if s.waiting() && (f.Abandoned || f.Interrupted) {
			t.move(i, shard{}, result{OutcomeInterrupted, errInterrupted.Error()})
		}
		over = over && f.Shards[i].done()
	}
	if !over {
		return
	}
	if f.Counted {
		t.Finished = t.now
	}
	if !f.Abandoned {
		t.LastError = f.Error
		if f.Error != "" {
			t.Failures++
		}
	}
	if t.dueBy(t.now) {
		// The row does not keep the time at which the firing ended, so an overlap that no
		// node has seen yet must be skipped here.
		next := t.nextFiring()
		next.Busy, next.BusyUntil = false, next.Now
		if action, after := t.policy.Decide(&next); action == policy.Skip {
			t.passOver(after, OutcomeSkipped)
		}
	}
	t.Firing = nil
	t.plan()
}
