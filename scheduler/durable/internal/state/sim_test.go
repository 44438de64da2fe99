package state_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// The simulation takes one task through random steps of three nodes, their deploys and their
// operators. One task is enough, because no transition reads another task.
//
// The sim_ files act: they call the transitions as package durable does, and keep the rows in
// tables. The model_ files judge: they are told of each committed transaction, and hold it to
// the manual. A model never calls a transition, and where the manual leaves a choice it
// accepts either. A new feature needs a step or an option here, and its promise there.

const (
	taskKey = "settle"
	lease   = 15 * time.Second

	// roundTrip is how long a caller's transaction takes, and one that fails. Other
	// transactions take no time, so that they meet due times and the ends of leases exactly.
	roundTrip = time.Millisecond
)

var epoch = state.InstantOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))

type simulation struct {
	*rapid.T
	now     state.Instant
	db      *tables
	nodes   [3]*node
	started int // counts the nodes, for their IDs
	model   *model
}

type step struct {
	name   string
	weight int
	run    func(*simulation)
}

// Every simulation has the ordinary steps, and a random choice of the disturbances. With all
// of them at once, few tasks would be left alone for long enough to get into a rare state.
var (
	ordinarySteps = []step{
		{"claim", 5, func(s *simulation) { s.claim(s.drawNode(), s.drawWorkers(), answered) }},
		{"report", 4, func(s *simulation) { s.reportSome(answered) }},
		{"wait", 4, (*simulation).wait},
	}
	disturbances = []step{
		{"claim without a reply", 1, func(s *simulation) { s.claim(s.drawNode(), s.drawWorkers(), s.drawLostReply()) }},
		{"report without a reply", 1, func(s *simulation) { s.reportSome(s.drawLostReply()) }},
		{"crash", 1, func(s *simulation) { s.crash(s.drawNode()) }},
		{"crash loop", 1, (*simulation).crashLoop},
		{"lose leases", 1, (*simulation).loseLeases},
		{"freeze", 1, (*simulation).freeze},
		{"deploy", 2, (*simulation).deploy},
		{"schedule", 2, (*simulation).schedule},
		{"pause or resume", 2, (*simulation).pauseOrResume},
		{"run now", 1, (*simulation).runNow},
		{"interrupt", 1, (*simulation).interrupt},
		{"reschedule", 1, (*simulation).reschedule},
		{"restore", 1, (*simulation).restore},
		{"retry failed", 2, (*simulation).retryFailed},
		{"backfill", 1, (*simulation).backfill},
		{"cancel", 1, (*simulation).cancel},
	}
)

func TestClusterKeepsTheManualsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		steps := s.drawSteps()
		t.Repeat(map[string]func(*rapid.T){"step": func(*rapid.T) {
			next := pick(s, "step", steps...)
			s.Logf("at %v: %s", sinceEpoch(s.now), next.name)
			next.run(s)
		}})
		s.drain()
	})
}

// GoString keeps a step short in the log of a failure.
func (st step) GoString() string { return st.name }

func newSimulation(t *rapid.T) *simulation {
	s := &simulation{T: t, now: epoch, db: newTables(taskKey), model: newModel(t)}
	first, declared := s.drawDefinition(), pick(s, "declared", true, false)
	for i := range s.nodes {
		s.nodes[i] = s.newNode(handlers)
		if declared {
			s.declare(s.nodes[i], first)
		}
	}
	if !declared {
		s.scheduleAs(first, false)
	}
	return s
}

func (s *simulation) drawSteps() (steps []step) {
	chosen := slices.Clone(ordinarySteps)
	for _, st := range disturbances {
		if pick(s, st.name, false, true) {
			chosen = append(chosen, st)
		}
	}
	for _, st := range chosen {
		steps = append(steps, slices.Repeat([]step{st}, st.weight)...)
	}
	return steps
}

// pick draws one of the choices. A failure shrinks towards the first.
func pick[T any](s *simulation, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(s.T, label)
}

func sinceEpoch(i state.Instant) time.Duration { return time.Duration(i-epoch) * time.Microsecond }

// wait moves the clock by some seconds, or else to the edge of the next thing that is to happen.
func (s *simulation) wait() {
	if pick(s, "to an edge", false, true) && s.db.task != nil {
		edge := pick(s, "edge", s.db.positionOf(0).Wake, s.model.schedule.next())
		s.now = max(s.now, edge.Add(pick(s, "offset", 0, -time.Microsecond, time.Microsecond, -roundTrip)))
		return
	}
	s.now = s.now.Add(pick(s, "wait", time.Second, state.OfferTime, 4*time.Second, 10*time.Second, lease, 45*time.Second))
}

// commit stores a task, and has the model judge the transaction.
func (s *simulation) commit(t *state.Task, tx transaction) {
	tx.now, tx.history, tx.db = s.now, s.db.save(t), s.db
	if s.db.task != nil {
		tx.task = s.db.read(s.now)
		s.Logf("  task %s, runs %v, history %v", s.db.task.State, s.db.runs, tx.history)
	}
	s.model.judge(&tx)
}

// requireNoChange checks that there is nothing to write for a task. It lets a run forget
// which nodes have declined it, since they only decline it again.
func (s *simulation) requireNoChange(t *state.Task, promise string) {
	var c state.Changes
	c.Add(t)
	if !slices.ContainsFunc(c.Runs, func(row state.RunRow) bool { return row.State != s.db.runs[row.Shard].State }) {
		c.Runs = nil
	}
	require.Zero(s, c, promise)
}

// drain replaces the nodes with one that is healthy, which must do all that is still owed.
func (s *simulation) drain() {
	s.Logf("at %v: drain", sinceEpoch(s.now))
	n := s.newNode(handlers)
	for i := range s.nodes {
		s.nodes[i].frozen = true
	}
	s.nodes[0] = n
	if s.model.declared {
		s.declare(n, s.model.definition)
	}
	s.operate((*state.Task).Resume, s.model.resume)
	s.now = s.now.Add(max(lease, maxRetryDelay) + state.OfferTime)

	for claims := 0; s.claim(n, maxShards, answered); claims++ {
		require.Less(s, claims, 10_000, "a row stays due however often it is claimed")
		s.renewSuspects(n)
		s.finishAll(n, state.Success)
	}
	s.model.requireNothingOwed(s.now)
}
