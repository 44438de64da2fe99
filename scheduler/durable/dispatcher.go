package durable

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

// The dispatcher claims due runs and gives them to the scheduler. It is one goroutine, which
// owns its fields.
type dispatcher struct {
	*Node
	batch      int        // rows per claim; it shrinks after a claim that was too large
	lastServed store.Head // Queues take turns, and the next claim begins after this one.
	blocked    backoff
}

// A dueQueue is a queue in which the node has something to claim.
type dueQueue struct {
	store.Head
	rules state.Queue
}

func (d *dispatcher) step() (wait time.Duration) {
	// Nothing tells the node when its scheduler is resumed or has a free worker again.
	recheck := min(d.poll, maxPoll)

	self := d.describe()
	hasWork := len(self.Handlers) > 0 || len(self.Declared) > 0
	if self.Idle || !hasWork || d.reportFailed.Load() { // A claim might repeat what the node has yet to record.
		return recheck
	}
	free, suspects := d.room()
	if free <= 0 {
		return d.blocked.next(recheck)
	}

	var heads []store.Head
	var now state.Instant
	if !d.background("poll", d.db.Read, func(s *store.Session) (err error) {
		heads, now, err = s.Heads()
		return err
	}) {
		return recheck
	}
	polled := time.Now()
	due, next := d.dueQueues(heads, &self, &suspects, now)
	nextPoll := polled.Add(time.Duration(next-now) * time.Microsecond)
	if len(due) == 0 {
		d.blocked = 0
		return time.Until(nextPoll)
	}

	c := &claim{node: d.Node, self: &self, queues: due, maxRows: min(free, d.batch), free: free, suspects: suspects}
	began := time.Now()
	ok := d.background("claim", d.transact, c.run)
	d.start(c, began, ok)
	switch {
	case !ok:
		d.batch = (d.batch + 1) / 2
		return recheck
	case len(c.tasks) == 0: // Others have locked what is due.
		return min(d.blocked.next(recheck), time.Until(nextPoll))
	case c.FreeBytes <= 0:
		d.batch = len(c.tasks)
	default:
		d.batch = min(2*d.batch, d.maxBatch)
	}
	d.lastServed, d.blocked = c.lastServed, 0
	return 0
}

// room returns how many runs the node can start at once, and the suspects that it has.
func (d *dispatcher) room() (free int, suspects state.Suspects) {
	held, suspects := d.held.count()
	stats := d.sched.Stats()
	// A task that is due at once may still be on its way to the scheduler's queue.
	queued := max(stats.Queued, int(d.held.queued.Load()))
	free = stats.Workers - max(stats.Running+queued, held)
	if limit := d.host.MaxTasks(); limit > 0 {
		free = min(free, limit-stats.Tasks)
	}
	return free, suspects
}

// dueQueues returns the queues that have a row for this node, in the order of their turns.
// It also returns when to poll again for the others.
func (d *dispatcher) dueQueues(heads []store.Head, self *state.Node, suspects *state.Suspects, now state.Instant) ([]dueQueue, state.Instant) {
	var due []dueQueue
	next := now.Add(d.poll)
	for _, head := range heads {
		if head.Wake > next {
			continue
		}
		rules, known := state.ParseQueue(head.Queue)
		if !known || !self.Takes(&rules) || suspects.Room(rules.Suspicion, 1) <= 0 {
			continue
		}
		if wake := head.Wake.Add(self.Delay(&rules)); wake <= now {
			due = append(due, dueQueue{head, rules})
		} else {
			next = min(next, wake)
		}
	}
	slices.SortFunc(due, func(a, b dueQueue) int { return compareQueues(a.Head, b.Head) })
	first := max(slices.IndexFunc(due, func(q dueQueue) bool { return compareQueues(q.Head, d.lastServed) > 0 }), 0)
	return slices.Concat(due[first:], due[:first]), next
}

func compareQueues(a, b store.Head) int {
	return cmp.Or(strings.Compare(a.Queue, b.Queue), cmp.Compare(a.Table, b.Table))
}

// start holds a claim's attempts and starts them. If the claim failed at its COMMIT, it may
// have been committed all the same, so the reporter gives back whatever the node turns out to own.
func (d *dispatcher) start(c *claim, began time.Time, committed bool) {
	for _, a := range c.attempts {
		a.inDoubt = !committed
		a.awaitsRenewal = committed && a.Suspicion == state.SuspectAlone
	}
	d.held.add(c.attempts, began, d.config.Lease)
	if !committed {
		for _, a := range c.attempts {
			a.end(state.Result{Outcome: state.NeverStarted})
		}
		return
	}

	d.log.checkLatency(time.Since(began), d.config.Lease)
	for _, declined := range c.Declined {
		d.log.warnAboutTask("", "durable: this node cannot run a task, and leaves it to others", "key", declined.Key, "error", declined.Reason)
	}
	d.held.interrupt(c.tasks...)
	for _, a := range c.attempts {
		if a.Suspicion == state.SuspectAlone {
			d.mayReport.raise()
		} else {
			a.start()
		}
	}
}
