package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// These are the faults that the simulation has found, each in its shortest form.

// The new arguments end the old firing, which was all that the task had left to do.
func TestScheduleKeepsThePauseOfATaskInItsLastFiring(t *testing.T) {
	s, d := newScript("@after 0s")
	d.options.Retry = policy.Retry{Attempts: 2, Delay: time.Minute}
	s.apply(func(task *state.Task) { task.Schedule(d.call()) })
	s.finish(s.claim(), state.Result{Outcome: state.Retry, Message: "it went wrong"})
	s.apply((*state.Task).Pause)

	d.json = "2"
	s.apply(func(task *state.Task) { task.Schedule(d.call()) })

	require.Equal(t, state.Paused, s.db.task.Status)
	require.Zero(t, s.db.task.Wake)
}

func TestOverlapSkipDropsTheDueTimesOfAReplacedTriggerAndOfTheNewOne(t *testing.T) {
	for name, report := range map[string]func(*state.Task, state.Lease){
		"at a renewal": func(task *state.Task, l state.Lease) { task.Renew(l, lease) },
		"at the end":   func(task *state.Task, l state.Lease) { task.Finish(l, state.Result{Outcome: state.Success}) },
	} {
		t.Run(name, func(t *testing.T) {
			s, d := newScript("@rate 1s")
			d.options.Overlap = policy.OverlapSkip
			s.apply(func(task *state.Task) { task.Declare(d.call()) })
			attempt := s.claim()

			s.now, d.trigger = epoch.Add(2*time.Second), &testTrigger{text: "@rate 1m"}
			s.apply(func(task *state.Task) { task.Declare(d.call()) })
			s.now = epoch.Add(3 * time.Second)
			s.apply(func(task *state.Task) { report(task, attempt) })

			require.Equal(t, 62*time.Second, sinceEpoch(s.db.read(s.now).NextDue()))
		})
	}
}

// A script applies transitions to a task, each in a transaction of its own.
type script struct {
	db  *tables
	now state.Instant
}

func newScript(triggerText string) (*script, definition) {
	return &script{db: newTables(taskKey), now: epoch},
		definition{handler: "old", json: "1", trigger: &testTrigger{text: triggerText}, options: state.DefaultOptions()}
}

func (s *script) apply(transition func(*state.Task)) {
	task := s.db.read(s.now)
	transition(task)
	s.db.save(task)
}

// claim leases the one run that is due.
func (s *script) claim() state.Lease {
	c := state.Claim{
		Node: &state.Node{ID: "node"}, Lease: lease, Turn: state.Turn{Job: state.Job{Handler: "old"}, Room: 1}, FreeBytes: 1,
		HasHandler: func(_, _ string) bool { return true },
	}
	s.apply(func(task *state.Task) { task.Claim(&c) })
	return c.Attempts[0].Lease
}

func (s *script) finish(l state.Lease, result state.Result) {
	s.apply(func(task *state.Task) { task.Finish(l, result) })
}
