package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// The new arguments end the old firing, which was all that the task had left to do.
func TestScheduleKeepsThePauseOfATaskInItsLastFiring(t *testing.T) {
	db := newTables(taskKey)
	apply := func(transition func(*state.Task)) {
		task := db.read(epoch)
		transition(task)
		db.save(task)
	}
	d := definition{handler: "old", json: "1", trigger: &testTrigger{text: "@after 0s"}, options: state.DefaultOptions()}
	d.options.Retry.Attempts, d.options.Retry.Delay = 2, time.Minute
	claim := state.Claim{
		Node: &state.Node{ID: "node"}, Lease: lease, FreeWorkers: 1, FreeBytes: 1,
		HasHandler: func(_, _ string) bool { return true },
	}

	apply(func(task *state.Task) { task.Schedule(d.call()) })
	apply(func(task *state.Task) { task.Claim(&claim) })
	apply(func(task *state.Task) {
		task.Finish(claim.Attempts[0].Lease, state.Result{Outcome: state.Retry, Message: "it went wrong"})
	})
	apply((*state.Task).Pause)
	d.json = "2"
	apply(func(task *state.Task) { task.Schedule(d.call()) })

	require.Equal(t, state.Paused, db.task.Status)
	require.Zero(t, db.task.Wake)
}
