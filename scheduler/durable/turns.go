package durable

import (
	"cmp"
	"slices"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

// This file decides in which order a node serves the queues that are due. Higher priorities go
// first. Within a priority the jobs take turns, and the one that has waited longest goes first.

// A share is what the dispatcher knows of one job's use of the node.
type share struct {
	state.Job
	served       state.Instant // when it last had a turn
	backlogSince state.Instant // since when its turns have left due rows behind, if they do
	heldUntil    state.Instant // Its rate allows no start before this.

	// These are set afresh for each claim.
	throttle  state.Throttle
	executing int // attempts on this node
	room      int // for more of them
}

// A turn is the due queues that one job has at one priority.
type turn struct {
	*share
	priority int
	queues   []dueQueue
	first    state.Instant // when the earliest of their rows fell due
}

// A dueQueue is a queue in which the node has something to claim.
type dueQueue struct {
	store.Head
	rules state.Queue
}

// A survey is what a poll has found.
type survey struct {
	now   state.Instant
	heads []store.Head
	peers []state.Node // read only if a run that is meant for other nodes is overdue
}

// A plan is what a node makes of a survey.
type plan struct {
	turns    []*turn
	nextPoll state.Instant
}

func (d *dispatcher) plan(found *survey, self *state.Node, suspects *state.Suspects) plan {
	type turnKey struct {
		state.Job
		priority int
	}
	p, turns := plan{nextPoll: found.now.Add(d.poll)}, map[turnKey]*turn{}
	for _, head := range found.heads {
		if head.Wake > p.nextPoll {
			continue
		}
		rules, known := state.ParseQueue(head.Queue)
		if !known || !self.Takes(&rules) || suspects.Room(rules.Suspicion, 1) <= 0 {
			continue
		}
		share := d.shareOf(self.JobOf(&rules))
		if wake := max(head.Wake.Add(self.Delay(&rules)), share.heldUntil); wake > found.now {
			p.nextPoll = min(p.nextPoll, wake)
			continue
		}
		if self.IsBystander(&rules) && !rules.IsDeserted(found.peers) {
			continue
		}
		key := turnKey{share.Job, rules.Priority}
		if turns[key] == nil {
			turns[key] = &turn{share: share, priority: rules.Priority, first: head.Wake}
		}
		t := turns[key]
		t.queues, t.first = append(t.queues, dueQueue{head, rules}), min(t.first, head.Wake)
	}

	// Every room is set before any is used, since the turns of one job have one share.
	bound := d.boundOfOneJob()
	for _, t := range turns {
		t.throttle, t.executing = d.jobs.throttleOf(t.Job), d.held.executingOf(t.Job)
		t.room = min(bound, cmp.Or(t.throttle.Limit, bound)) - t.executing
		slices.SortFunc(t.queues, compareQueues)
	}
	for _, t := range turns {
		if t.room > 0 {
			p.turns = append(p.turns, t)
		}
	}
	if len(turns) > 0 {
		// A node with work waiting is not idle, so it can afford to look more often.
		p.nextPoll = min(p.nextPoll, found.now.Add(d.poll/2))
	}
	slices.SortFunc(p.turns, compareTurns)
	return p
}

func (d *dispatcher) shareOf(job state.Job) *share {
	if d.shares[job] == nil {
		d.shares[job] = &share{Job: job}
	}
	return d.shares[job]
}

// boundOfOneJob returns how many workers one job may have. It leaves a tenth to the others, if
// there are others, so that slow runs cannot fill the pool.
func (d *dispatcher) boundOfOneJob() int {
	workers := d.sched.Stats().Workers
	if d.jobs.areSeveral() {
		return workers - workers/10
	}
	return workers
}

func compareTurns(a, b *turn) int {
	return cmp.Or(
		cmp.Compare(b.priority, a.priority),
		cmp.Compare(max(a.first, a.served), max(b.first, b.served)),
		cmp.Compare(a.first, b.first),
	)
}

// compareQueues puts the earlier first. An offer resets the wake time of a row that was the
// earliest already, so offered rows go before all others.
func compareQueues(a, b dueQueue) int {
	rank := func(q dueQueue) state.Instant {
		if q.rules.OfferedTo != "" {
			return 0
		}
		return q.Wake
	}
	return cmp.Compare(rank(a), rank(b))
}

// spreads reports whether the job's tasks are offered to peers. Every node soon finds a lasting
// backlog for itself, and a throttled job gains nothing from more nodes.
func (s *share) spreads(now state.Instant) bool {
	return s.throttle == state.Throttle{} && (s.backlogSince == 0 || now < s.backlogSince.Add(state.OfferTime))
}
