package scheduler

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/trigger"
)

// realNow was read outside any bubble, so it has a monotonic reading.
var realNow = time.Now()

// machineClock is a bubble's time as a real machine gives it: with a monotonic
// reading, and a wall clock that can jump.
type machineClock struct {
	start    time.Time
	offset   atomic.Int64
	readings atomic.Int64
}

func (c *machineClock) jump(d time.Duration) { c.offset.Add(int64(d)) }

func (c *machineClock) now() time.Time {
	c.readings.Add(1)
	wall := time.Now().Add(time.Duration(c.offset.Load()))
	t := realNow.Add(wall.Sub(realNow))
	// The time package offers no way to set the monotonic reading, which is a Time's second word.
	(*[2]int64)(unsafe.Pointer(&t))[1] = int64(time.Since(c.start))
	return t
}

// wallJob notes its start with the wall clock's time and the due time.
func (c *machineClock) wallJob(r *rig) Job {
	return func(ctx context.Context) error {
		run, _ := RunFrom(ctx)
		const layout = "2 15:04:05.999"
		r.note(fmt.Sprintf("%s for %s", c.now().UTC().Format(layout), run.Due.UTC().Format(layout)))
		return nil
	}
}

func onMachine(t *testing.T, test func(*rig, *machineClock)) {
	var c machineClock
	virtuallyOn(t, Config{}, func() func() time.Time { c.start = time.Now(); return c.now }, func(r *rig) { test(r, &c) })
}

func TestTheMachineClockHasTwoReadings(t *testing.T) {
	onMachine(t, func(r *rig, c *machineClock) {
		before := c.now()
		c.jump(hour)
		r.until(second)
		assert.Equal(r.t, second, c.now().Sub(before))
		assert.Equal(r.t, hour+second, c.now().Round(0).Sub(before))
	})
}

func TestAJumpOfADayIsOneCatchUpRun(t *testing.T) {
	onMachine(t, func(r *rig, c *machineClock) {
		r.add(trigger.Cron("0 * * * * ?"), c.wallJob(r))
		r.until(10 * second)
		c.jump(24 * hour)
		r.until(2 * minute)
		r.want("2 00:00:30 for 1 00:01:00@30s", "2 00:01:00 for 2 00:01:00@1m0s", "2 00:02:00 for 2 00:02:00@2m0s")
	})
}

func TestWallClockTasksRunWithinAMinuteOfWaking(t *testing.T) {
	onMachine(t, func(r *rig, c *machineClock) {
		r.add(trigger.Cron("0 0 9 * * ?"), c.wallJob(r))
		r.add(trigger.At(r.start.Add(10*hour)), c.wallJob(r))
		r.after(9*hour, c.wallJob(r))
		r.until(8*hour + second)
		c.jump(3 * hour) // asleep: the monotonic clock stands still
		r.until(9 * hour)
		r.wantAnyOrder("1 11:00:30 for 1 09:00:00@8h0m30s", "1 11:00:30 for 1 10:00:00@8h0m30s", "1 12:00:00 for 1 12:00:00@9h0m0s")
	})
}

func TestSteppingBackRepeatsNoFiring(t *testing.T) {
	onMachine(t, func(r *rig, c *machineClock) {
		r.add(trigger.Cron("0 0 * * * ?"), c.wallJob(r))
		r.until(hour + second)
		c.jump(-10 * minute)
		r.add(trigger.At(r.start.Add(55*minute)), c.wallJob(r))
		r.until(3 * hour)
		r.want("1 01:00:00 for 1 01:00:00@1h0m0s", "1 00:55:00 for 1 00:55:00@1h5m0s", "1 02:00:00 for 1 02:00:00@2h10m0s")
	})
}

func TestDurationsIgnoreSteps(t *testing.T) {
	for _, trig := range []trigger.Trigger{trigger.FixedRate(5 * second), trigger.FixedDelay(5 * second), trigger.FixedDelayFromStart(5 * second)} {
		onMachine(t, func(r *rig, c *machineClock) {
			task := r.add(trig, c.wallJob(r))
			r.until(second)
			c.jump(2 * hour)
			assert.Equal(r.t, "02:00:05", task.Info().Next.UTC().Format(time.TimeOnly))
			r.until(6 * second)
			c.jump(-hour)
			r.until(10 * second)
			r.want("1 00:00:00 for 1 00:00:00@0s", "1 02:00:05 for 1 02:00:05@5s", "1 01:00:10 for 1 01:00:10@10s")
		})
	}
}

func TestATimerThatWakesBeforeTheWallClockStartsNothingEarlyOrTwice(t *testing.T) {
	onMachine(t, func(r *rig, c *machineClock) {
		r.add(trigger.Cron("5 * * * * ?"), c.wallJob(r))
		r.until(5*second - ms)
		c.jump(-2 * ms)
		r.until(minute)
		r.want("1 00:00:05 for 1 00:00:05@5.002s")
	})
}

func TestARetryAndAWallClockFiringOfOneTaskEachKeepTheirClock(t *testing.T) {
	onMachine(t, func(r *rig, c *machineClock) {
		job := func(ctx context.Context) error { return Permanent(c.wallJob(r)(ctx)) }
		r.add(trigger.Cron("0 0 * * * ?"), func(ctx context.Context) error {
			if run, _ := RunFrom(ctx); run.Attempt == 1 && run.Due.UTC().Hour() == 1 {
				return errBoom
			}
			return job(ctx)
		}, Concurrency(2), Retry(RetryPolicy{Attempts: 2, Delay: 20 * minute}))
		r.until(hour + second)
		c.jump(hour)
		r.until(hour + 20*minute)
		r.want("1 02:00:30 for 1 02:00:00@1h0m30s", "1 02:20:00 for 1 01:00:00@1h20m0s")
	})
}

func TestTiesOnTheWallClockKeepTheirOrderThroughClockNoise(t *testing.T) {
	var c machineClock
	noisy := func() time.Time { c.jump(time.Duration(c.readings.Load()%3-1) * 20); return c.now() }
	virtuallyOn(t, Config{Workers: 1}, func() func() time.Time { c.start = time.Now(); return noisy }, func(r *rig) {
		r.Pause()
		next := 0
		for i := range 4 * tickBatch {
			r.add(trigger.At(r.start.Add(second)), func(context.Context) error {
				require.Equal(r.t, next, i)
				next++
				return nil
			})
		}
		r.until(2 * second)
		r.Resume()
		r.until(3 * second)
		assert.Equal(r.t, 4*tickBatch, next)
	})
}

func TestAnIdleSchedulerSleeps(t *testing.T) {
	readingsInADay := func(r *rig, c *machineClock) int64 {
		r.until(time.Since(r.start) + minute)
		before := c.readings.Load()
		r.until(time.Since(r.start) + 24*hour)
		return c.readings.Load() - before
	}
	onMachine(t, func(r *rig, c *machineClock) {
		r.after(1000*hour, nothing)
		assert.Zero(r.t, readingsInADay(r, c), "without a wall-clock task")

		task := r.add(trigger.Cron("0 0 0 1 6 ?"), nothing)
		assert.GreaterOrEqual(r.t, readingsInADay(r, c), int64(24*60), "with one")
		task.Cancel()
		assert.Zero(r.t, readingsInADay(r, c), "once it has gone")
	})

	var c machineClock
	counted := func() time.Time { c.readings.Add(1); return time.Now() }
	virtuallyOn(t, Config{}, func() func() time.Time { return counted }, func(r *rig) {
		r.add(trigger.Cron("0 0 0 1 6 ?"), nothing)
		assert.Zero(r.t, readingsInADay(r, &c), "without a monotonic clock")
	})
}

func TestAQueuedAtWaitsAgainAfterAJumpBack(t *testing.T) {
	for _, option := range []Option{{}, Name("named"), Timeout(hour), OnMisfire(MisfireSkip)} {
		onMachine(t, func(r *rig, c *machineClock) {
			r.add(trigger.At(r.start.Add(hour)), c.wallJob(r), option)
			r.Pause()
			r.until(hour + second)
			c.jump(-30 * minute)
			r.Resume()
			r.until(3 * hour)
			r.want("1 01:00:00 for 1 01:00:00@1h30m0s")
		})
	}
}

func TestNoneOfALongQueueStartsEarlyAfterAJumpBack(t *testing.T) {
	const pool, extra = 1024, 1000
	onMachine(t, func(r *rig, c *machineClock) {
		due := r.start.Add(hour)
		var started atomic.Int64
		for range pool + extra {
			r.add(trigger.At(due), func(context.Context) error {
				started.Add(1)
				time.Sleep(minute)
				return nil
			})
		}
		r.until(hour + second)
		c.jump(-30 * minute)
		r.until(hour + 29*minute)
		assert.EqualValues(r.t, pool, started.Load())
		r.until(2 * hour)
		assert.EqualValues(r.t, pool+extra, started.Load())
	})
}
