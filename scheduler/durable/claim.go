package durable

import (
	"slices"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

const (
	// maxClaimBytes bounds the arguments that one claim reads, to within one task's.
	maxClaimBytes = 8 << 20

	// minQueueShare is the fewest rows that a claim asks of a queue, which bounds its statements.
	minQueueShare = 32
)

// A claim is one transaction in which a node locks due rows and leases their runs.
type claim struct {
	node     *Node
	self     *state.Node
	queues   []dueQueue
	maxRows  int
	free     int // workers
	suspects state.Suspects

	claimResult
}

// claimResult is what a claim has done, once run has succeeded.
type claimResult struct {
	state.Claim
	tasks      []*state.Task
	attempts   []*attempt
	lastServed store.Head
}

func (c *claim) run(s *store.Session) error {
	c.claimResult = claimResult{Claim: state.Claim{
		Node: c.self, Lease: c.node.config.Lease,
		HasHandler:  func(name, key string) bool { return c.node.jobs.find(name, key) != nil },
		FreeWorkers: c.free, FreeBytes: maxClaimBytes, Suspects: c.suspects,
	}}
	now, err := s.Now()
	if err != nil {
		return err
	}
	rows, runs, err := c.lockDueRows(s, now)
	if err != nil {
		return err
	}
	if err := c.claimTasks(s, rows, runs, now); err != nil {
		return err
	}
	attempts, err := c.newAttempts(s)
	if err != nil {
		return err
	}
	if err := save(s, c.tasks...); err != nil {
		return err
	}
	c.attempts = attempts
	return nil
}

// lockDueRows gives each queue in turn an even share of the claim. It returns the tasks that
// are due or have a run that is, and those runs by key.
func (c *claim) lockDueRows(s *store.Session, now state.Instant) ([]state.TaskRow, map[string][]state.RunRow, error) {
	var rows []state.TaskRow
	runs := map[string][]state.RunRow{}
	left := c.maxRows
	for i := 0; i < len(c.queues) && left > 0; i++ {
		q := &c.queues[i]
		share := min(max(left/(len(c.queues)-i), minQueueShare), left, c.suspects.Room(q.rules.Suspicion, left))
		by := now.Add(-c.self.Delay(&q.rules))
		c.lastServed = q.Head

		if q.Table == store.Tasks {
			due, err := s.LockDueTasks(q.Queue, by, share)
			if err != nil {
				return nil, nil, err
			}
			rows, left = append(rows, due...), left-len(due)
			continue
		}
		due, err := s.LockDueRuns(q.Queue, by, share)
		if err != nil {
			return nil, nil, err
		}
		var keys []string
		for _, run := range due {
			keys, runs[run.Key] = append(keys, run.Key), append(runs[run.Key], run)
		}
		if len(keys) == 0 {
			continue
		}
		tasks, err := s.LockFreeTasks(slices.Compact(keys), true)
		if err != nil {
			return nil, nil, err
		}
		rows, left = append(rows, tasks...), left-len(due)
	}
	return rows, runs, nil
}

// claimTasks applies the claim to each task once, until it is full.
func (c *claim) claimTasks(s *store.Session, rows []state.TaskRow, runs map[string][]state.RunRow, now state.Instant) (err error) {
	reader, seen := c.node.newReader(), make(map[string]bool, len(rows))
	for i := 0; i < len(rows) && !c.Full(); i++ {
		if seen[rows[i].Key] {
			continue
		}
		seen[rows[i].Key] = true
		t := reader.Task(&rows[i], now)
		if t.NeedsAllRuns() {
			if runs[t.Key], err = s.LockRuns(t.Key); err != nil {
				return err
			}
		}
		t.AddRuns(runs[t.Key])
		if c.Peers == nil && t.NeedsPeers() {
			if c.Peers, err = s.LiveNodes(now); err != nil {
				return err
			}
		}
		t.Claim(&c.Claim)
		c.tasks = append(c.tasks, t)
	}
	return nil
}

// newAttempts gives each run that the claim has leased its job and its arguments.
func (c *claim) newAttempts(s *store.Session) (attempts []*attempt, err error) {
	for i, leased := range c.Attempts {
		a := &attempt{Attempt: leased, node: c.node, job: c.node.jobs.find(leased.Handler, leased.Key)}
		if i > 0 && attempts[i-1].Key == a.Key {
			a.json = attempts[i-1].json
		} else if a.json, err = s.Args(a.Key, a.Args); err != nil {
			return nil, err
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}
