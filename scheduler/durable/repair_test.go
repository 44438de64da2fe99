package durable_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

var errBank = errors.New("the bank is down")

func failShard(shard int) func(durable.Run) error {
	return func(run durable.Run) error {
		if run.Shard == shard {
			return errBank
		}
		return nil
	}
}

func TestRetryFailedRepeatsOnlyWhatFailed(t *testing.T) {
	overDays(t, func(c *calendar) {
		m, ctx := c.declaring("k", daily, durable.Shards(2)), c.Context()
		require.ErrorIs(c, m.RetryFailed(ctx, "k", time.Time{}), durable.ErrNotFound)
		c.failWith(failShard(1))
		c.until("1 02:00")
		c.failWith(failShard(0))
		c.want("2 09:00", "k 1 01:00#0", "k 1 01:00#1", "k 2 01:00#0", "k 2 01:00#1")

		c.failWith(nil)
		require.NoError(c, m.RetryFailed(ctx, "k", time.Time{}))
		c.want("2 10:00", "k 2 01:00#0 @2 09:00")
		require.ErrorIs(c, m.RetryFailed(ctx, "k", at("2 01:00")), durable.ErrNotFound, "it has succeeded now")
		require.NoError(c, m.RetryFailed(ctx, "k", at("1 01:00")))
		c.want("3 02:00", "k 1 01:00#1 @2 10:00", "k 3 01:00#0", "k 3 01:00#1")
		require.ErrorIs(c, m.RetryFailed(ctx, "k", time.Time{}), durable.ErrNotFound)
		require.ErrorIs(c, m.RetryFailed(ctx, "unknown", time.Time{}), durable.ErrNotFound)
	})
}

func TestRetryFailedHasFreshAttemptsAndLastsForTheRetention(t *testing.T) {
	overDays(t, func(c *calendar) {
		m := c.declaring("k", trigger.At(at("1 01:00")), durable.Retry(scheduler.RetryPolicy{Attempts: 2}))
		c.failWith(failShard(0))
		c.want("7 00:00", "k 1 01:00", "k 1 01:00")
		require.NoError(c, m.RetryFailed(c.Context(), "k", time.Time{}))
		c.want("7 01:00", "k 1 01:00 @7 00:00", "k 1 01:00 @7 00:00")
		assert.Equal(c, durable.Failed, m.task("k").Status)

		c.until("14 00:01")
		require.ErrorIs(c, m.RetryFailed(c.Context(), "k", time.Time{}), durable.ErrNotFound)
	})
}

func TestRepairsAreStoredBeforeTheCallReturns(t *testing.T) {
	overDays(t, func(c *calendar) {
		m, ctx := c.declaring("k", daily), c.Context()
		c.failWith(failShard(0))
		c.want("1 09:00", "k 1 01:00")
		c.failWith(nil)
		m.stop()

		console := c.start() // It does not declare the task, and so cannot run it.
		for range 2 {
			require.NoError(c, console.RetryFailed(ctx, "k", time.Time{}))
			require.NoError(c, console.Backfill(ctx, "k", at("1 00:00").AddDate(0, 0, -1), at("1 00:00")))
		}
		console.stop()
		c.declaring("k", daily)
		c.want("1 10:00", "k 1 01:00 @1 09:00", "k 31 01:00 @1 09:00")
	})
}

func TestBackfillRunsEachDueTimeInOrderUnderEveryPolicy(t *testing.T) {
	for name, policy := range map[string]durable.Option{
		"default":        {},
		"OverlapSkip":    durable.OnOverlap(scheduler.OverlapSkip),
		"OverlapReplace": durable.OnOverlap(scheduler.OverlapReplace),
		"MisfireSkip":    durable.OnMisfire(scheduler.MisfireSkip),
	} {
		t.Run(name, func(t *testing.T) {
			overDays(t, func(c *calendar) {
				c.until("9 00:30")
				m := c.declaring("k", daily, policy)
				c.failWith(func(durable.Run) error {
					time.Sleep(20 * time.Minute)
					return nil
				})
				require.NoError(c, m.Backfill(c.Context(), "k", at("2 01:00"), at("5 01:00")))
				c.want("10 02:00", "k 2 01:00 @9 00:30", "k 3 01:00 @9 00:50", "k 9 01:00 @9 01:10",
					"k 4 01:00 @9 01:30", "k 5 01:00 @9 01:50", "k 10 01:00")
				assert.Equal(c, "success success success success success success", m.outcomes("k"))
			})
		})
	}
}

func TestBackfillRefusesWhatMakesNoSense(t *testing.T) {
	overDays(t, func(c *calendar) {
		c.until("9 00:00")
		m, ctx := c.declaring("minutely", trigger.Cron("0 * * * * ?")), c.Context()
		require.NoError(c, m.Declare(ctx, "delay", trigger.FixedDelay(time.Hour), c.job))
		require.NoError(c, m.Pause(ctx, "minutely"))
		for cause, err := range map[string]error{
			"more than 1000":   m.Backfill(ctx, "minutely", at("1 00:00"), at("1 16:40")),
			"in the future":    m.Backfill(ctx, "minutely", at("8 23:00"), at("9 01:00")),
			"before its start": m.Backfill(ctx, "minutely", at("2 00:00"), at("1 00:00")),
			"not set":          m.Backfill(ctx, "minutely", time.Time{}, at("1 00:00")),
			"follow its runs":  m.Backfill(ctx, "delay", at("1 00:00"), at("2 00:00")),
			"no such task":     m.Backfill(ctx, "unknown", at("1 00:00"), at("2 00:00")),
		} {
			assert.ErrorContains(c, err, cause)
		}
		require.NoError(c, m.Backfill(ctx, "minutely", at("1 00:00"), at("1 16:39")))
		c.until("9 00:30")
		assert.Zero(c, m.task("minutely").Runs, "a pause holds them")
	})
}

func TestRestoreRepeatsNoDueTime(t *testing.T) {
	overDays(t, func(c *calendar) {
		m, ctx := c.declaring("k", daily), c.Context()
		require.NoError(c, m.Declare(ctx, "once", trigger.At(at("1 00:10")), c.job))
		c.want("1 02:00", "once 1 00:10", "k 1 01:00")
		for _, key := range []string{"k", "once"} {
			require.NoError(c, m.Reschedule(ctx, key, trigger.Cron("0 0 5 * * ?")))
			require.NoError(c, m.Restore(ctx, key))
		}
		assert.Equal(c, "0 0 1 * * ?", m.task("k").Trigger)
		c.want("2 06:00", "k 2 01:00")
	})
}

func TestDueIsInTheTriggersZone(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, ctx, dues := d.join(t), t.Context(), make(chan string, 10)
		err := m.Declare(ctx, "settle", trigger.Cron("TZ=Asia/Shanghai 0 0 1 * * ?"), func(ctx context.Context) error {
			run, _ := durable.RunFrom(ctx)
			dues <- run.Due.Format(time.RFC3339)
			return errBank
		})
		require.NoError(t, err)
		const night = "2024-03-01T01:00:00+08:00"
		due := time.Date(2024, 2, 29, 17, 0, 0, 0, time.UTC)
		require.NoError(t, m.Backfill(ctx, "settle", due, due))
		assert.Equal(t, night, receive(t, dues))

		eventually(t, "it can be retried", func() bool { return m.RetryFailed(ctx, "settle", due) == nil })
		assert.Equal(t, night, receive(t, dues))
		assert.Equal(t, night, m.history("settle")[0].Due.Format(time.RFC3339))
	})
}
