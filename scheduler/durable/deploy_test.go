package durable_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

func TestFiringKeepsItsHandlerWhileANodeHasIt(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		old := b.node("old", scheduler.Config{Workers: 1})
		require.NoError(b, cs.named(old, "v1").Declare(b.Context(), "k", now, "1%", durable.Shards(3)))
		first := cs.next(b.T)
		require.NoError(b, cs.named(b.node("new", scheduler.Config{}), "v2").Declare(b.Context(), "k", now, "2%", durable.Shards(3)))
		b.sleepUntil(5 * time.Second)
		require.Empty(b, cs)
		first.end(nil)
		second := cs.next(b.T)
		assert.Equal(b, "1%", second.args)

		old.sched.Pause()
		second.end(nil)
		old.stop()
		assert.Equal(b, "2%", cs.next(b.T).args, "with the last old node gone, the firing goes on under the new handler")
	})
}

func TestTaskThatACanaryGaveANewHandlerIsStrandedBeforeItIsDue(t *testing.T) {
	inBubble(t, func(b *bubble) {
		stable, canary := b.node("stable", scheduler.Config{}), b.node("canary", scheduler.Config{})
		h := handle(stable, "v1", nothing)
		require.NoError(b, h.Declare(b.Context(), "k", daily, ""))
		require.NoError(b, handle(canary, "v2", nothing).Declare(b.Context(), "k", daily, ""))
		canary.stop()
		assert.Equal(b, []string{"k"}, stable.keys(durable.TaskQuery{Stranded: true}))
		require.NoError(b, h.Declare(b.Context(), "k", daily, ""))
		assert.Empty(b, stable.keys(durable.TaskQuery{Stranded: true}))
	})
}

func TestOperatorsToolDoesNotMoveTheZone(t *testing.T) {
	overDays(t, func(c *calendar) {
		shanghai, err := time.LoadLocation("Asia/Shanghai")
		require.NoError(c, err)
		replica, tool := c.startWith(durable.Config{Location: shanghai}), c.start()
		require.NoError(c, replica.Declare(c.Context(), "k", daily, c.job))
		require.NoError(c, tool.Reschedule(c.Context(), "k", trigger.Cron("TZ=UTC 0 0 3 * * ?")))
		require.NoError(c, replica.Declare(c.Context(), "k", daily, c.job))
		assert.Equal(c, at("1 03:00"), tool.task("k").Next)
		require.NoError(c, tool.Restore(c.Context(), "k"))
		assert.Equal(c, at("1 17:00"), tool.task("k").Next)
	})
}

func TestFiringThatAnOperatorsTriggerDisplacesIsLogged(t *testing.T) {
	overDays(t, func(c *calendar) {
		m := c.declaring("k", daily)
		m.sched.Pause()
		c.until("1 01:05")
		require.NoError(c, m.Reschedule(c.Context(), "k", trigger.Cron("0 0 3 * * ?")))
		c.until("1 03:05")
		require.NoError(c, m.Restore(c.Context(), "k"))
		assert.Regexp(c, `(?s)dropped a firing.*due=2000-01-01T01:00.*dropped a firing.*due=2000-01-01T03:00`, m.log.String())
	})
}

func TestRepairOfOneNightLeavesALaterFailureVisible(t *testing.T) {
	overDays(t, func(c *calendar) {
		c.failWith(func(durable.Run) error { return errDown })
		m := c.declaring("k", trigger.Limit(daily, 2))
		c.until("2 02:00")
		c.failWith(nil)
		require.NoError(c, m.RetryFailed(c.Context(), "k", at("1 01:00")))
		c.until("2 02:01")
		assert.Equal(c, durable.Failed, m.task("k").Status)
		require.NoError(c, m.RetryFailed(c.Context(), "k", time.Time{}))
		c.until("2 02:02")
		assert.Equal(c, durable.Finished, m.task("k").Status)
	})
}

func TestRetryFailedIsRefusedWhileTheFiringIsStopping(t *testing.T) {
	overDays(t, func(c *calendar) {
		m := c.start()
		require.NoError(c, m.Declare(c.Context(), "k", daily, func(context.Context) error {
			time.Sleep(10 * time.Minute)
			return errDown
		}))
		c.until("2 01:05")
		require.NoError(c, m.Interrupt(c.Context(), "k"))
		require.ErrorContains(c, m.RetryFailed(c.Context(), "k", time.Time{}), "has yet to end")
		require.NoError(c, m.RetryFailed(c.Context(), "k", at("1 01:00")))
		c.until("2 02:00")
	})
}
