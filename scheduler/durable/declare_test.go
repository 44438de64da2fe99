package durable_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// The two ways in which a replica sets a task up when it starts.
var atStartUp = map[string]func(*calendar, string, trigger.Trigger, ...durable.Option) *member{
	"Declare":  (*calendar).declaring,
	"Schedule": (*calendar).scheduling,
}

func TestDeployAcrossTheDueTimeKeepsTheNight(t *testing.T) {
	for name, start := range atStartUp {
		t.Run(name+" with new options", func(t *testing.T) {
			overDays(t, func(c *calendar) {
				old := start(c, "settle", daily)
				c.until("1 00:50")
				old.stop()
				c.until("1 01:10")
				start(c, "settle", daily, durable.Timeout(time.Hour))
				c.want("2 02:00", "settle 1 01:00 @1 01:10", "settle 2 01:00")
			})
		})
		t.Run(name+" with a new trigger", func(t *testing.T) {
			overDays(t, func(c *calendar) {
				start(c, "settle", daily).stop()
				c.until("1 01:10")
				start(c, "settle", trigger.Cron("0 30 0 * * ?"))
				c.want("2 02:00", "settle 1 01:00 @1 01:10", "settle 2 00:30")
			})
		})
		t.Run(name+" under MisfireSkip", func(t *testing.T) {
			overDays(t, func(c *calendar) {
				skip := durable.OnMisfire(scheduler.MisfireSkip)
				start(c, "settle", daily, skip).stop()
				c.until("1 01:10")
				m := start(c, "settle", trigger.Cron("0 30 0 * * ?"), skip)
				c.want("2 02:00", "settle 2 00:30")
				assert.Equal(c, "missed success", m.outcomes("settle"))
			})
		})
	}
}

func TestDeclaredOneOffStaysFinished(t *testing.T) {
	overDays(t, func(c *calendar) {
		past, retry := trigger.At(at("1 00:00").Add(-time.Hour)), durable.Retry(scheduler.RetryPolicy{Attempts: 3})
		old := c.declaring("fix", past)
		c.want("1 01:00", "fix 31 23:00 @1 00:00")
		old.stop()

		next := c.declaring("fix", past, retry)
		c.want("12 00:00") // That is longer than the retention.
		next.stop()
		m := c.declaring("fix", past, retry)
		c.want("13 00:00")
		assert.Equal(c, durable.Finished, m.task("fix").Status)
	})
}

func TestOperatorsTriggerOutlastsRestarts(t *testing.T) {
	t.Run("later", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			m := c.declaring("settle", daily)
			require.NoError(c, m.Reschedule(c.Context(), "settle", trigger.Cron("0 0 3 * * ?")))
			c.until("1 02:00")
			m.stop()
			c.declaring("settle", daily, durable.Timeout(time.Hour))
			c.want("2 00:00", "settle 1 03:00")
		})
	})
	t.Run("earlier", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			m := c.declaring("settle", daily)
			require.NoError(c, m.Reschedule(c.Context(), "settle", trigger.Cron("0 30 0 * * ?")))
			c.until("1 00:45")
			m.stop()
			c.declaring("settle", daily)
			c.want("2 00:00", "settle 1 00:30")
		})
	})
	t.Run("but not a new declared trigger", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			m := c.declaring("settle", daily)
			require.NoError(c, m.Reschedule(c.Context(), "settle", trigger.Cron("0 0 3 * * ?")))
			m.stop()
			m = c.declaring("settle", trigger.Cron("0 0 2 * * ?"))
			c.want("2 00:00", "settle 1 02:00")
			assert.Contains(c, m.log.String(), `replaced="0 0 3 * * ?"`)
		})
	})
}

func TestDeclareKeepsWhatDidNotChange(t *testing.T) {
	t.Run("the grid and the count", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			thrice := trigger.Limit(trigger.FixedRate(time.Hour), 3)
			m := c.declaring("k", thrice)
			c.until("1 01:20")
			m.stop()
			c.declaring("k", thrice, durable.Timeout(time.Hour))
			c.want("2 00:00", "k 1 00:00", "k 1 01:00", "k 1 02:00")
		})
	})
	t.Run("a pause", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			m := c.declaring("k", daily)
			require.NoError(c, m.Pause(c.Context(), "k"))
			m.stop()
			c.declaring("k", daily, durable.Shards(2))
			c.want("3 00:00")
		})
	})
	t.Run("a Cancel, until Restore", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			m := c.declaring("k", daily)
			assert.True(c, m.cancel("k"))
			m.stop()
			m = c.declaring("k", daily)
			c.want("3 00:00")
			assert.Contains(c, m.log.String(), "until Restore")
			require.NoError(c, m.Restore(c.Context(), "k"))
			c.want("4 00:00", "k 3 01:00")
		})
	})
	t.Run("the task that Schedule made", func(t *testing.T) {
		overDays(t, func(c *calendar) {
			old := c.scheduling("k", trigger.FixedRate(5*time.Hour))
			c.want("1 04:00", "k 1 00:00")
			old.stop()
			c.until("1 06:00")
			c.declaring("k", trigger.FixedRate(5*time.Hour))
			c.want("1 11:00", "k 1 05:00 @1 06:00", "k 1 10:00")
		})
	})
}

func TestNewArgumentsApplyFromTheNextFiring(t *testing.T) {
	overDays(t, func(c *calendar) {
		m, cs := c.start(), newCalls()
		h := cs.handler(m, durable.Retry(scheduler.RetryPolicy{Attempts: 2}))
		require.NoError(c, h.Declare(c.Context(), "k", daily, "old"))
		c.until("1 01:00")
		first := cs.next(c.T)
		require.NoError(c, h.Declare(c.Context(), "k", daily, "new"))
		first.end(errors.New("the bank is busy"))

		retry := cs.next(c.T)
		assert.Equal(c, []any{"old", 2}, []any{retry.args, retry.Attempt})
		retry.end(nil)
		c.until("2 01:00")
		assert.Equal(c, "new", cs.next(c.T).args)
	})
}

func TestNewLocationIsANewTrigger(t *testing.T) {
	east := durable.Config{Location: time.FixedZone("east", 8*3600)}
	for name, start := range atStartUp {
		t.Run(name, func(t *testing.T) {
			overDays(t, func(c *calendar) {
				start(c, "settle", daily).stop()
				m := c.startWith(east)
				if name == "Declare" {
					require.NoError(c, m.Declare(c.Context(), "settle", daily, c.job))
				} else {
					schedule(c.T, c.handler(m), "settle", daily)
				}
				c.want("2 12:00", "settle 1 17:00")
			})
		})
	}
}

func TestRenamedTaskStopsWithTheOldNodes(t *testing.T) {
	overDays(t, func(c *calendar) {
		old := c.declaring("report", daily)
		c.want("1 02:00", "report 1 01:00")
		m := c.declaring("daily-report", daily)
		old.stop()
		c.want("3 02:00", "daily-report 2 01:00", "daily-report 3 01:00")
		assert.Equal(c, []string{"report"}, m.keys(durable.TaskQuery{Stranded: true}))
		assert.Regexp(c, `no live node declares a task.* key=report`, m.log.String())

		c.until("8 00:00")
		assert.Equal(c, []string{"daily-report", "report"}, m.keys(durable.TaskQuery{}))
		c.until("8 06:00")
		assert.Equal(c, []string{"daily-report"}, m.keys(durable.TaskQuery{}))
	})
}

func TestDowntimeDoesNotCountAgainstADeclaration(t *testing.T) {
	overDays(t, func(c *calendar) {
		once := trigger.At(at("1 01:00"))
		old := c.declaring("fix", once)
		c.want("1 02:00", "fix 1 01:00")
		old.stop()
		c.until("20 00:00")
		c.start() // Another service shares the database, and is up first.
		c.until("21 00:00")
		c.declaring("fix", once)
		c.want("22 00:00")
	})
}

func TestDroppedHandlerIsReported(t *testing.T) {
	overDays(t, func(c *calendar) {
		old := c.start()
		h := handle(old, "remind", nothing)
		for _, key := range []string{"a", "b", "c"} {
			schedule(c.T, h, key, trigger.After(48*time.Hour))
		}
		old.stop()
		m := c.scheduling("kept", daily)
		c.until("1 02:00")
		assert.Regexp(c, `level=WARN .* handler=remind count=3`, m.log.String())
		assert.Equal(c, []string{"a", "b", "c"}, m.keys(durable.TaskQuery{Stranded: true}))
	})
}

func TestReplicasDeclareAtOnce(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		type service struct {
			A, B, C func(context.Context) `initialDelay:"0s"`
		}
		ran, members := make(chan string, 100), []*member{d.join(t), d.join(t), d.join(t)}
		note := func(ctx context.Context) {
			run, _ := durable.RunFrom(ctx)
			ran <- run.Key
		}
		var replicas sync.WaitGroup
		for _, m := range members {
			replicas.Go(func() { assert.NoError(t, m.Register(t.Context(), &service{note, note, note})) })
		}
		replicas.Wait()
		eventually(t, "all have finished", func() bool { return members[0].count(durable.Finished) == 3 })
		for _, m := range members {
			m.stop()
		}
		assert.Len(t, ran, 3)
	})
}

type billing struct {
	*calendar
	_ scheduler.Scheduled `method:"Settle" name:"settle" cron:"${cron}" zone:"Asia/Shanghai" shards:"2" retry:"2"`
	_ scheduler.Scheduled `method:"Settle" cron:"-"`
}

func (b *billing) Settle(ctx context.Context) error { return b.job(ctx) }

func TestRegister(t *testing.T) {
	overDays(t, func(c *calendar) {
		lookup := scheduler.Lookup(func(string) (string, bool) { return "0 0 1 * * ?", true })
		for range 2 {
			require.NoError(c, c.start().Register(c.Context(), &billing{calendar: c}, lookup))
		}
		c.failWith(func(run durable.Run) error {
			if run.Shard == 1 && run.Attempt == 1 {
				return errors.New("the bank is busy")
			}
			return nil
		})
		c.want("2 00:00", "settle 1 17:00#0", "settle 1 17:00#1", "settle 1 17:00#1")
	})
}

func TestRegisterIsAllOrNothing(t *testing.T) {
	overDays(t, func(c *calendar) {
		m, noop := c.declaring("taken", daily), func() {}
		err := m.Register(c.Context(), &struct {
			Sound  func() `cron:"0 0 1 * * ?" name:"sound"`
			Shards func() `cron:"0 0 1 * * ?" shards:"0"`
			Many   func() `cron:"0 0 1 * * ?" concurrency:"2"`
			Taken  func() `cron:"0 0 1 * * ?" name:"taken"`
		}{noop, noop, noop, noop})
		require.ErrorIs(c, err, scheduler.ErrDuplicate)
		for _, mistake := range []string{`shards:"0"`, `concurrency:"2"`, "taken"} {
			assert.ErrorContains(c, err, mistake)
		}
		assert.Equal(c, []string{"taken"}, m.keys(durable.TaskQuery{}))
	})
}

func TestRestartIsADebounce(t *testing.T) {
	inBubble(t, func(b *bubble) {
		h := b.work(b.node("node", scheduler.Config{}), nil, time.Second)
		for _, edit := range []time.Duration{0, 400 * ms, 800 * ms, 1500 * ms} { // The last comes during the run.
			b.sleepUntil(edit)
			schedule(b.T, h, "index/7", trigger.After(500*ms), durable.Restart())
		}
		b.wantBy(5*time.Second, "1300@1300 2000@2300")
	})
}

func TestRestartDuringARunIsNotDroppedByAPolicy(t *testing.T) {
	for i, policy := range []durable.Option{durable.OnOverlap(scheduler.OverlapSkip), durable.OnMisfire(scheduler.MisfireSkip)} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			inBubble(t, func(b *bubble) {
				h := b.work(b.node("node", scheduler.Config{}), nil, time.Second)
				schedule(b.T, h, "k", now, durable.Restart(), policy, durable.Grace(ms))
				b.sleepUntil(100 * ms)
				schedule(b.T, h, "k", now, durable.Restart(), policy, durable.Grace(ms))
				b.wantBy(3*time.Second, "0@0 100@1000")
			})
		})
	}
}

func TestRestartIsForScheduleAlone(t *testing.T) {
	overDays(t, func(c *calendar) {
		m := c.start()
		_, err := durable.Handle(m.Node, "h", nothing, durable.Restart())
		require.ErrorContains(c, err, "Restart")
		require.ErrorContains(c, m.Declare(c.Context(), "k", daily, c.job, durable.Restart()), "Restart")
		require.ErrorContains(c, c.handler(m).Declare(c.Context(), "k", daily, "", durable.Restart()), "Restart")
		assert.Empty(c, m.keys(durable.TaskQuery{}))
	})
}
