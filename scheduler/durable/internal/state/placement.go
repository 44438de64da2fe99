package state

import (
	"slices"

	"github.com/tickwheel/tickwheel/internal/policy"
)

// This file decides on which nodes runs start.

// keptAttempts is how many attempts of one job a node executes before it offers tasks to
// its peers. An offer costs a write and some lateness, which a trickle of tasks is not worth.
const keptAttempts = 4

// NodeGoneMessage is the message of a broadcast's run whose node has died or left.
const NodeGoneMessage = "durable: the node of this part of the broadcast is gone"

// takers returns the IDs of the nodes that take the task. The claim's own node is among them,
// even if its heartbeat is late.
func (t *Task) takers(c *Claim) []string {
	q := t.baseQueue()
	ids := q.takers(c.Peers)
	if !slices.Contains(ids, c.Node.ID) {
		ids = append(ids, c.Node.ID)
	}
	return ids
}

// mayOffer reports whether the task is one of a batch that the claim's node should share. A
// firing that the misfire policy could drop for the delay is not.
func (t *Task) mayOffer(c *Claim) bool {
	o := t.options
	return c.Turn.Spreads && c.Turn.Executing >= keptAttempts &&
		t.Firing == nil && t.isDue() && o.Shards == 1 && !o.Broadcast && o.Misfire != policy.MisfireSkip
}

// offer deals the task to the next of the nodes that take it, and reports whether that is a peer.
// The task's state stays as it is, and only its row moves to the peer's queue.
func (t *Task) offer(c *Claim) bool {
	takers := t.takers(c)
	c.Dealt++
	if id := takers[c.Dealt%len(takers)]; id != c.Node.ID {
		t.offeredTo = id
	}
	return t.offeredTo != ""
}

// offerRuns deals the new runs of a sharded firing to the nodes that take the task.
func (t *Task) offerRuns(c *Claim) {
	if !t.HasRunRows() || len(t.Firing.Nodes) > 0 {
		return
	}
	q := t.firingQueue()
	takers := q.takers(slices.DeleteFunc(slices.Clone(c.Peers), func(peer Node) bool { return peer.IsBystander(&q) }))
	for _, run := range t.Runs() {
		if len(takers) > 1 && t.isReady(run) && run.OfferedTo == "" && !run.isRetry() {
			// Successive firings start at successive nodes, so that none always has the larger share.
			run.OfferedTo, run.Wake = takers[(run.Shard+t.Firings)%len(takers)], t.now
		}
	}
}

// nodeOf returns the ID of the node that a shard of a broadcast belongs to, if it belongs to one.
func (f *Firing) nodeOf(shard int) string {
	if shard < len(f.Nodes) {
		return f.Nodes[shard]
	}
	return ""
}

// endDesertedRuns ends the waiting runs of a broadcast whose nodes are gone.
func (t *Task) endDesertedRuns(c *Claim) {
	if t.Firing == nil || len(t.Firing.Nodes) == 0 {
		return
	}
	for _, run := range t.Runs() {
		q := t.runQueue(run)
		stored, _ := ParseQueue(t.storedQueue(run))
		q.UnreadBy = stored.UnreadBy
		if q.ReservedFor == "" || q.ReservedFor == c.Node.ID || !q.IsDeserted(c.Peers) {
			continue
		}
		result := Result{Outcome: Lost, Message: NodeGoneMessage}
		if run.Expired == 0 { // Otherwise the history has its lost lease.
			t.recordAttempt(run, result)
		}
		t.endRun(run, result)
	}
}

func (t *Task) storedQueue(run *Run) string {
	if t.HasRunRows() {
		return run.stored.Queue
	}
	return t.stored.Queue
}

// liveOnly returns the nodes of an earlier broadcast, with no ID for each that is gone.
func liveOnly(nodes, takers []string) []string {
	nodes = slices.Clone(nodes)
	for i, id := range nodes {
		if !slices.Contains(takers, id) {
			nodes[i] = ""
		}
	}
	return nodes
}
