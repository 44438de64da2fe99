package state_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// A node is a process, with the attempts that it believes it has.
type node struct {
	state.Node
	held   []*attempt
	frozen bool // Its peers take it for dead, until a step picks it again.
}

type attempt struct {
	state.Attempt
	awaitsRenewal bool          // A lone suspect starts only once a renewal has been answered.
	result        *state.Result // nil while it has not ended
}

// A reply is what becomes of a COMMIT.
type reply string

const (
	answered         reply = "answered"
	lostAfterCommit  reply = "committed, but not answered"
	lostBeforeCommit reply = "neither committed nor answered"
)

func (s *simulation) drawLostReply() reply {
	return pick(s, "reply", lostAfterCommit, lostBeforeCommit)
}

func (s *simulation) drawWorkers() int { return pick(s, "free workers", maxShards, 1, 2) }

func (s *simulation) drawNode() *node {
	n := s.nodes[pick(s, "node", 0, 1, 2)]
	n.frozen = false
	return n
}

func (s *simulation) newNode(handlers []string) *node {
	s.started++
	id := fmt.Sprint("node", s.started)
	return &node{Node: state.Node{ID: id, Name: id, Location: state.LocationText(time.UTC), Handlers: slices.Sorted(slices.Values(handlers))}}
}

func (s *simulation) peers() (live []state.Node) {
	for _, n := range s.nodes {
		if !n.frozen {
			live = append(live, n.Node)
		}
	}
	return live
}

// claim is one poll of a node, and reports whether that found a row. Like the store it finds
// rows only by their positions, so a row in the wrong one is never served.
func (s *simulation) claim(n *node, workers int, r reply) (found bool) {
	if s.db.task == nil {
		return false
	}
	c := state.Claim{
		Node: &n.Node, Lease: lease, Peers: s.peers(), FreeBytes: 1 << 20,
		HasHandler: func(name, _ string) bool { return slices.Contains(n.Handlers, name) },
	}
	for _, a := range n.held {
		c.Suspects[a.Suspicion]++
	}
	isDue := func(p state.Position) bool {
		q, known := state.ParseQueue(p.Queue)
		return p.Wake != 0 && known && n.Takes(&q) && c.Suspects.Room(q.Suspicion, 1) > 0 && p.Wake.Add(n.Delay(&q)) <= s.now
	}
	runs := slices.DeleteFunc(s.db.runRows(), func(row state.RunRow) bool { return !isDue(row.Position) })
	if len(runs) == 0 && !isDue(s.db.task.Position) {
		return false
	}

	position := s.db.task.Position
	if len(runs) > 0 {
		position = runs[0].Position
	}
	q, _ := state.ParseQueue(position.Queue)
	c.Turn = state.Turn{Job: n.JobOf(&q), Room: workers}
	t := s.db.readWith(runs[:min(len(runs), workers)], s.now)
	if !t.NeedsPeers(&c) {
		c.Peers = nil
	}
	t.Claim(&c)
	require.LessOrEqual(s, len(c.Attempts), workers, "a node claims no more runs than it has free workers")
	if r != lostBeforeCommit {
		s.commit(t, transaction{claimer: &n.Node, leased: c.Attempts})
	}
	for _, leased := range c.Attempts {
		a := &attempt{Attempt: leased, awaitsRenewal: leased.Suspicion == state.SuspectAlone}
		if r != answered {
			a.end(state.NeverStarted) // The node gives back whatever it turns out to own.
		}
		n.held = append(n.held, a)
	}
	if r != answered {
		s.now = s.now.Add(roundTrip)
	}
	return true
}

// end gives the attempt its result, unless it has one.
func (a *attempt) end(outcome state.Outcome) {
	switch {
	case a.result != nil:
	case a.awaitsRenewal:
		a.result = &state.Result{Outcome: state.NeverStarted}
	case outcome == state.Retry, outcome == state.Failure, outcome == state.Lost:
		a.result = &state.Result{Outcome: outcome, Message: "it went wrong"}
	default:
		a.result = &state.Result{Outcome: outcome}
	}
}

// reportSome has a busy node renew some of its attempts, and end others.
func (s *simulation) reportSome(r reply) {
	busy := slices.DeleteFunc([]int{0, 1, 2}, func(i int) bool { return len(s.nodes[i].held) == 0 })
	if len(busy) == 0 {
		return
	}
	n := s.nodes[pick(s, "node", busy...)]
	n.frozen = false
	var batch []*attempt
	for _, a := range n.held {
		switch pick(s, "report", "result", "renewal", "nothing") {
		case "result":
			a.end(pick(s, "outcome", state.Success, state.Retry, state.Failure, state.Released, state.Lost, state.NeverStarted))
			batch = append(batch, a)
		case "renewal":
			batch = append(batch, a)
		}
	}
	s.report(n, batch, r)
}

func (s *simulation) finishAll(n *node, outcome state.Outcome) {
	for _, a := range n.held {
		a.end(outcome)
	}
	s.report(n, slices.Clone(n.held), answered)
}

func (s *simulation) renewSuspects(n *node) {
	s.report(n, slices.DeleteFunc(slices.Clone(n.held), func(a *attempt) bool { return !a.awaitsRenewal }), answered)
}

// report is one transaction that renews the attempts which go on, and then records those
// which have ended. Without an answer the node keeps them all, and so repeats itself later.
func (s *simulation) report(n *node, batch []*attempt, r reply) {
	if len(batch) == 0 {
		return
	}
	accepted := s.deliver(batch, r != lostBeforeCommit)
	if r != answered {
		s.now = s.now.Add(roundTrip)
		return
	}
	for _, a := range batch {
		a.awaitsRenewal = false
		if a.result != nil || !accepted[a] {
			n.held = slices.DeleteFunc(n.held, func(other *attempt) bool { return other == a })
		}
	}
}

func (s *simulation) deliver(batch []*attempt, commits bool) (accepted map[*attempt]bool) {
	if s.db.task == nil {
		return nil
	}
	t := s.db.readWith(slices.DeleteFunc(s.db.runRows(), func(row state.RunRow) bool {
		return !slices.ContainsFunc(batch, func(a *attempt) bool { return a.Shard == row.Shard })
	}), s.now)

	accepted = map[*attempt]bool{}
	for _, a := range batch {
		if a.result == nil {
			accepted[a] = t.Renew(a.Lease, lease)
		}
	}
	var reports []report
	for _, a := range batch {
		if a.result != nil {
			accepted[a] = t.Finish(a.Lease, *a.result)
		}
		reports = append(reports, report{a.Lease, a.result, accepted[a]})
	}
	if !slices.ContainsFunc(reports, func(r report) bool { return r.accepted }) {
		s.requireNoChange(t, "a stale report changes nothing")
	}
	if commits {
		s.commit(t, transaction{reports: reports})
	}
	return accepted
}

// crash starts the node's program again, with a new ID and no memory of its attempts.
func (s *simulation) crash(n *node) {
	declared := n.Declared
	*n = *s.newNode(n.Handlers)
	n.Declared = declared
}

// freeze stops a node until its leases have ended, and lets another take its runs.
func (s *simulation) freeze() {
	frozen, other := s.drawNode(), s.drawNode()
	frozen.frozen = frozen != other
	s.now = s.now.Add(lease)
	s.claim(other, maxShards, answered)
}

// crashLoop has a node die again and again with whatever it has claimed.
func (s *simulation) crashLoop() {
	n := s.drawNode()
	for range pick(s, "crashes", 2, 4, 5) {
		s.claim(n, maxShards, pick(s, "reply", answered, lostAfterCommit))
		if pick(s, "suspects begin", true, false) {
			s.renewSuspects(n)
		}
		s.crash(n)
		s.now = s.now.Add(lease)
	}
}

// loseLeases has a live node fail again and again to renew in time.
func (s *simulation) loseLeases() {
	n := s.drawNode()
	for range pick(s, "losses", 2, 3) {
		s.claim(n, maxShards, answered)
		s.now = s.now.Add(lease)
		s.finishAll(n, state.Lost)
	}
}
