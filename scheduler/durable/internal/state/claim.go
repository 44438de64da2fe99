package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Claim is one node's search for work, in one transaction.
type Claim struct {
	Node  *Node
	Lease time.Duration
	Peers []Node // the live nodes, in the same order on every node; needed only if a task NeedsPeers

	// HasHandler reports whether the node has the named handler or, if the name is empty, a
	// job declared under the key.
	HasHandler func(name, key string) bool

	// These count down and up as the claim goes on.
	FreeWorkers int
	FreeBytes   int // of arguments
	Suspects    Suspects

	Attempts []Attempt
	Declined []Declined
}

// Attempt is a run that a claim has leased.
type Attempt struct {
	Lease
	Key       string
	Due       time.Time
	Number    int
	Shards    int
	Handler   string
	Args      Args
	Timeout   time.Duration
	Suspicion Suspicion
}

// Declined is a task that a claim has left for other nodes.
type Declined struct {
	Key    string
	Reason error
}

// maxUnreadBy keeps the text of a queue short enough for an index.
const maxUnreadBy = 100

// Full reports whether the claim can take no more.
func (c *Claim) Full() bool { return c.FreeWorkers <= 0 || c.FreeBytes <= 0 }

// NeedsPeers reports whether Claim may need Claim.Peers.
func (t *Task) NeedsPeers() bool {
	return t.Unreadable != nil || t.Declared || t.locationChanged() || t.options.Shards > 1 || t.HasRunRows() || len(t.Retries) > 0
}

// Claim does whatever has fallen due for the task and for those of its runs that have been
// read, and leases the runs that the node may start.
func (t *Task) Claim(c *Claim) {
	if reason := t.cannotRun(c); reason != nil {
		t.decline(c, reason)
		return
	}
	t.followLocation(c)
	if t.StaleSince != 0 {
		t.plan()
	}
	for _, run := range t.Runs() {
		if run.leased() && run.Wake <= t.now {
			t.expire(run)
		}
	}
	t.applyOverlap()
	if c.HasHandler(t.Definition.Handler, t.Key) {
		t.fire()
	}
	if t.Firing == nil {
		return
	}
	if !c.HasHandler(t.firingDefinition().Handler, t.Key) {
		// A deploy has replaced the handler that the firing began with, and the firing must not wait for it for ever.
		t.releaseFiringDefinition()
	}
	t.leaseRuns(c)
}

// cannotRun says why the claim's node must leave the task to others, if it must.
func (t *Task) cannotRun(c *Claim) error {
	err := t.Unreadable
	for _, run := range t.runs {
		err = cmp.Or(err, run.unreadable)
	}
	if err != nil || c.HasHandler(t.Definition.Handler, t.Key) {
		return err
	}
	if t.Firing != nil && t.Firing.Definition != nil && c.HasHandler(t.Firing.Definition.Handler, t.Key) {
		return nil
	}
	return fmt.Errorf("another node has declared it with handler %q, which this node lacks", t.Definition.Handler)
}

// decline changes nothing but the queue of the rows that are due, so that the claim's node
// does not meet them again. A node that is started later has a new ID, and tries anew.
func (t *Task) decline(c *Claim, reason error) {
	c.Declined = append(c.Declined, Declined{t.Key, reason})
	t.declined = true
	if t.stored.Wake != 0 && t.stored.Wake <= t.now {
		t.stored.Place = t.declinedPlace(t.stored.Place, c)
		t.moved = true
	}
	for _, run := range t.runs {
		if run.stored.Wake != 0 && run.stored.Wake <= t.now {
			run.stored.Place = t.declinedPlace(run.stored.Place, c)
			t.movedRuns = append(t.movedRuns, run.stored)
		}
	}
}

func (t *Task) declinedPlace(p Place, c *Claim) Place {
	q, known := ParseQueue(p.Queue)
	if !known {
		return p
	}
	isGone := func(id string) bool { return !slices.ContainsFunc(c.Peers, func(n Node) bool { return n.ID == id }) }
	q.UnreadBy = append(slices.DeleteFunc(q.UnreadBy, isGone), c.Node.ID)
	slices.Sort(q.UnreadBy)
	if q.UnreadBy = slices.Compact(q.UnreadBy); len(q.UnreadBy) > maxUnreadBy {
		q.UnreadBy, p.Wake = nil, t.now.Add(time.Minute)
	}
	p.Queue = q.String()
	return p
}

// followLocation moves the trigger to this node's Config.Location, once no live node has the old one.
func (t *Task) followLocation(c *Claim) {
	if t.locationChanged() && !slices.ContainsFunc(c.Peers, func(n Node) bool { return n.Location == t.Location }) {
		t.Location = t.reader.locationText
	}
}

func (t *Task) leaseRuns(c *Claim) {
	takers := t.takers(c)
	for _, run := range t.Runs() {
		if !run.waiting() || run.Wake > t.now || t.heldByPause(run) {
			continue
		}
		if len(takers) > 1 && run.OfferedTo == "" && !run.isRetry() {
			// Successive firings start at successive nodes, so that none always has the larger share.
			run.OfferedTo, run.Wake = takers[(run.Shard+t.Firings)%len(takers)], t.now
		}
		q := t.runQueue(run)
		if !c.Full() && c.Suspects.Room(q.Suspicion, c.FreeWorkers) > 0 && run.Wake.Add(c.Node.Delay(&q)) <= t.now {
			t.lease(run, c)
		}
	}
}

// takers returns the IDs of the nodes that share the runs of the firing under way.
func (t *Task) takers(c *Claim) (ids []string) {
	if !t.HasRunRows() {
		return nil
	}
	q := t.baseQueue()
	for i := range c.Peers {
		if c.Peers[i].Takes(&q) {
			ids = append(ids, c.Peers[i].ID)
		}
	}
	return ids
}

func (t *Task) lease(run *Run, c *Claim) {
	// Fences follow the clock, so that they keep rising after a row is deleted.
	t.Fence = max(t.Fence+1, int64(t.now))
	run.Wake, run.Started, run.OfferedTo = t.now.Add(c.Lease), t.now, ""
	run.Fence, run.Owner, run.Node = t.Fence, c.Node.ID, c.Node.Name
	run.Attempt++

	definition := t.firingDefinition()
	isFirstOfTask := len(c.Attempts) == 0 || c.Attempts[len(c.Attempts)-1].Key != t.Key
	if isFirstOfTask {
		c.FreeBytes -= definition.Args.size()
	}
	c.FreeWorkers--
	c.Suspects[run.suspicion()]++
	c.Attempts = append(c.Attempts, Attempt{
		Lease: Lease{run.Shard, run.Fence, run.Owner},
		Key:   t.Key, Due: t.Firing.Due.In(t.DueZone()), Number: run.Attempt, Shards: t.Firing.ShardCount(),
		Handler: definition.Handler, Args: definition.Args, Timeout: t.firingPolicy().Timeout, Suspicion: run.suspicion(),
	})
}
