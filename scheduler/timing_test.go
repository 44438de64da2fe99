package scheduler

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestAOneShotStartsOnItsNanosecond(t *testing.T) {
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		var want []string
		for _, d := range []time.Duration{0, 1, 999, 4*ms + 1, 300*ms - 1, 30 * minute, 24*hour + 7, 20 * 365 * 24 * hour} {
			in(d, r.quick("run"))
			want = append(want, fmt.Sprint("run@", d))
		}
		r.until(21 * 365 * 24 * hour)
		r.want(want...)
	})
}

func TestRepeatingTriggers(t *testing.T) {
	for _, c := range []struct {
		trigger trigger.Trigger
		want    []string
	}{
		{trigger.FixedRate(3 * second), []string{"run@0s", "run@3s", "run@6s", "run@9s"}},
		{trigger.FixedDelay(3 * second), []string{"run@0s", "run@4s", "run@8s"}},
		{trigger.FixedDelayFromStart(4 * second), []string{"run@0s", "run@4s", "run@8s"}},
		{trigger.StartAfter(trigger.FixedRate(5*second), 2*second), []string{"run@2s", "run@7s"}},
		{trigger.Cron("0/5 * * * * ?"), []string{"run@5s", "run@10s"}},
		{trigger.Limit(trigger.FixedDelay(second), 2), []string{"run@0s", "run@2s"}},
	} {
		virtually(t, Config{}, func(r *rig) {
			r.add(c.trigger, r.job("run", second, nil))
			r.until(10 * second)
			r.want(c.want...)
		})
	}
}

func TestCronUsesTheSchedulersZone(t *testing.T) {
	virtually(t, Config{Location: time.FixedZone("east", 8*3600)}, func(r *rig) {
		r.add(trigger.Cron("0 0 1 * * ?"), r.quick("settle"))
		r.until(48 * hour)
		r.want("settle@17h0m0s", "settle@41h0m0s")
	})
}

func TestOneWorkerStartsTasksInDueOrderAndTiesInOrderOfArrival(t *testing.T) {
	for _, blocked := range []time.Duration{0, 2 * hour} {
		virtually(t, Config{Workers: 1}, func(r *rig) {
			r.after(0, r.job("blocker", blocked, nil))
			random := rand.New(rand.NewPCG(1, 2))
			var got, want []int
			due := make([]time.Duration, 3*tickBatch)
			for i := range due {
				due[i] = []time.Duration{minute, minute + 1, 20 * minute, hour}[random.IntN(4)]
				job := func(context.Context) error { got = append(got, i); return nil }
				r.until(time.Duration(i) * 70 * ms) // so that equal tasks enter at different levels
				left := time.Until(r.start.Add(due[i]))
				r.add([]trigger.Trigger{
					trigger.After(left),
					trigger.At(r.start.Add(due[i])),
					trigger.StartAfter(trigger.FixedRate(9*hour), left),
				}[random.IntN(3)], job)
				want = append(want, i)
			}
			slices.SortStableFunc(want, func(a, b int) int { return int(min(max(due[a]-due[b], -1), 1)) })
			r.until(3 * hour)
			assert.Equal(r.t, want, got)
		})
	}
}

func TestOverdueTasksJoinTheQueueInDueOrder(t *testing.T) {
	virtually(t, Config{Workers: 1}, func(r *rig) {
		r.add(trigger.Limit(trigger.FixedRate(second), 2), r.slowOnce("rate", 5*second))
		r.after(2*second, r.quick("two"))
		r.until(3 * second)
		r.add(trigger.At(r.start.Add(-hour)), r.quick("past"))
		r.until(6 * second)
		r.want("rate@0s", "past(due -1h0m0s)@5s", "rate(due 1s)@5s", "two(due 2s)@5s")
	})
}

func TestDueOrderHoldsWhenARunEndsAsAnotherTaskFallsDue(t *testing.T) {
	for i := range 50 { // the tick and the worker wake at one instant, in either order
		virtually(t, Config{Workers: 1}, func(r *rig) {
			takes := 5 * second
			if i%2 == 0 { // then a subscriber takes the time instead of the job
				takes = 0
				r.Subscribe(func(e Event) {
					if e.Kind == EventSuccess {
						time.Sleep(time.Until(r.start.Add(5 * second)))
					}
				})
			}
			r.add(trigger.Limit(trigger.FixedRate(second), 2), r.slowOnce("rate", takes))
			r.after(3*second, r.quick("three"))
			r.after(5*second, r.quick("five"))
			r.until(6 * second)
			r.want("rate@0s", "rate(due 1s)@5s", "three(due 3s)@5s", "five@5s")
		})
	}
}

func TestASlowJobHoldsUpNoOtherOfItsBatch(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		var onTime atomic.Int64
		for i := range 2000 {
			r.after(second, func(context.Context) error {
				if time.Since(r.start) == second {
					onTime.Add(1)
				}
				if i%10 == 0 {
					time.Sleep(hour)
				}
				return nil
			})
		}
		r.until(second)
		assert.EqualValues(r.t, 2000, onTime.Load())
		assert.Equal(r.t, Stats{Tasks: 200, Running: 200, Workers: 1024}, r.Stats())
	})
}

func TestAFullPoolDelaysRunsAndDropsNone(t *testing.T) {
	virtually(t, Config{Workers: 4}, func(r *rig) {
		before := runtime.NumGoroutine()
		var ran atomic.Int64
		for i := range 1000 {
			r.after(time.Duration(i), func(context.Context) error {
				assert.InDelta(r.t, i/4, int(time.Since(r.start)/second), 0, "the oldest goes first, whatever its partition")
				time.Sleep(second)
				ran.Add(1)
				return nil
			})
		}
		r.until(ms)
		assert.Equal(r.t, Stats{Tasks: 1000, Queued: 996, Running: 4, Workers: 4}, r.Stats())
		assert.LessOrEqual(r.t, runtime.NumGoroutine(), before+4+3)
		r.until(250*second + ms)
		assert.EqualValues(r.t, 1000, ran.Load())
	})
}

func TestTheFarFutureNeitherOverflowsNorFiresEarly(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.until(hour)
		year9999 := time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
		longest := time.Now().Add(math.MaxInt64)
		for task, next := range map[*Task]time.Time{
			r.after(math.MaxInt64, r.quick("early")):                                                      longest,
			r.after(math.MaxInt64-hour, r.quick("early")):                                                 longest.Add(-hour),
			r.add(trigger.After(math.MaxInt64), r.quick("early")):                                         longest,
			r.add(trigger.At(year9999), r.quick("early")):                                                 year9999,
			r.add(trigger.FixedRate(math.MaxInt64), r.quick("first")):                                     longest,
			r.add(trigger.FixedDelay(math.MaxInt64), r.quick("first")):                                    longest,
			r.after(0, r.job("first", 0, errBoom), Retry(RetryPolicy{Attempts: 2, Delay: math.MaxInt64})): longest,
		} {
			r.until(hour)
			assert.True(r.t, next.Equal(task.Info().Next), "%+v", task.Info())
		}
		r.until(200 * 365 * 24 * hour)
		r.want("first@1h0m0s", "first@1h0m0s", "first@1h0m0s")
		assert.Equal(r.t, 7, r.Stats().Tasks)
	})
}

func TestThePastRunsAtOnceAndKnowsItsDueTime(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.after(-hour, r.quick("negative"))
		r.want("negative@0s")
		for _, due := range []time.Time{r.start.Add(-1), time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)} {
			require.NoError(r.t, r.add(trigger.At(due), func(ctx context.Context) error {
				run, ok := RunFrom(ctx)
				assert.True(r.t, ok && run.Due.Equal(due), "%+v", run)
				return nil
			}).Wait(r.t.Context()))
		}
		assert.Zero(r.t, time.Since(r.start))
	})
}
