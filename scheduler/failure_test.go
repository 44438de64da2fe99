package scheduler

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/pool"
	"github.com/tickwheel/tickwheel/trigger"
)

// eachCrash runs test, on one worker, for both ways in which user code can fail to return.
func eachCrash(t *testing.T, test func(r *rig, crash func())) {
	for name, crash := range map[string]func(){"panic": func() { panic("crash") }, "Goexit": runtime.Goexit} {
		t.Run(name, func(t *testing.T) {
			virtually(t, Config{Workers: 1}, func(r *rig) { test(r, crash) })
		})
	}
}

func TestACrashCostsOneRun(t *testing.T) {
	eachCrash(t, func(r *rig, crash func()) {
		job := func(context.Context) error { r.note("bad"); crash(); return nil }
		bad := r.add(trigger.FixedRate(second), job, Name("bad"))
		oneShot := r.after(500*ms, job)
		r.after(500*ms, r.quick("good"))
		r.until(2 * second)
		r.want("bad@0s", "bad@500ms", "good@500ms", "bad@1s", "bad@2s")
		assert.Equal(r.t, 3, bad.Info().Failures)
		assert.Regexp(r.t, `run failed" task=bad .*stack=.*failure_test\.go`, r.logged())

		var panicked *pool.PanicError
		require.ErrorAs(r.t, oneShot.Wait(r.t.Context()), &panicked)
		assert.Contains(r.t, string(panicked.Stack), "TestACrashCostsOneRun")
	})
}

func TestAnErrorCostsOneRun(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		task := r.add(trigger.Limit(trigger.FixedDelay(second), 2), r.job("run", 0, errBoom), Name("a\nb"))
		r.wantResult(task, errBoom)
		r.want("run@0s", "run@1s")
		assert.Regexp(r.t, `level=ERROR .* task="a\\nb" .* error=boom`, r.logged())

		var broken *fs.PathError // its methods panic
		assert.Error(r.t, r.after(0, r.job("typed nil", 0, broken)).Wait(r.t.Context()))
	})
}

func TestACrashInATriggerEndsItsTaskOnly(t *testing.T) {
	eachCrash(t, func(r *rig, crash func()) {
		bad := r.add(triggerFunc(func(s trigger.State) (time.Time, bool) {
			if s.Runs == 2 {
				crash()
			}
			return trigger.FixedRate(second).Next(s)
		}), r.quick("bad"), Name("bad"))
		r.noteEvents(EventFailure)
		r.after(3*second, r.quick("good"))
		r.until(5 * second)
		r.want("bad@0s", "failure 1s@1s", "bad@1s", "good@3s")
		var panicked *PanicError
		require.ErrorAs(r.t, bad.Info().LastErr, &panicked)
		require.ErrorAs(r.t, bad.Wait(r.t.Context()), &panicked)
		assert.Regexp(r.t, `trigger failed.* task=bad .*stack=`, r.logged())
	})
}

func TestATriggerThatDoesNotAdvanceEndsItsTask(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		stuck := r.add(triggerFunc(func(s trigger.State) (time.Time, bool) { return s.Start, true }), r.quick("run"))
		require.ErrorContains(r.t, stuck.Wait(r.t.Context()), "not later than State.After")
		r.want("run@0s")
	})
}

func TestACrashInASubscriberHarmsNothing(t *testing.T) {
	eachCrash(t, func(r *rig, crash func()) {
		r.Subscribe(func(Event) { crash() })
		r.noteEvents(EventStart, EventSuccess)
		r.wantResult(r.add(trigger.Limit(trigger.FixedDelay(second), 2), r.quick("run")), nil)
		r.want("start 0s@0s", "run@0s", "success 0s@0s", "start 1s@1s", "run@1s", "success 1s@1s")
		assert.Contains(r.t, r.logged(), "subscriber failed")
	})
}

func TestACrashInMiddlewareCostsOneRun(t *testing.T) {
	eachCrash(t, func(r *rig, crash func()) {
		r.middleware = append(r.middleware, func(next Job) Job {
			attempts := 0 // lasts, since a job is wrapped once
			return func(ctx context.Context) error {
				if attempts++; attempts == 2 {
					crash()
				}
				return next(ctx)
			}
		})
		task := r.add(trigger.FixedRate(second), r.quick("run"))
		r.until(2 * second)
		r.want("run@0s", "run@2s")
		assert.Equal(r.t, 1, task.Info().Failures)
	})
}

func TestMiddlewareThatCannotWrapFailsTheRun(t *testing.T) {
	for want, middleware := range map[string]func(Job) Job{
		"middleware returned a nil job": func(Job) Job { return nil },
		"panic: crash":                  func(Job) Job { panic("crash") },
	} {
		virtually(t, Config{Middleware: []func(Job) Job{middleware}}, func(r *rig) {
			require.ErrorContains(r.t, r.after(0, nothing).Wait(r.t.Context()), want)
		})
	}
}

func TestUserCodeMayCallTheScheduler(t *testing.T) {
	virtually(t, Config{Workers: 1}, func(r *rig) {
		calls := 0
		use := func() {
			calls++
			r.Stats()
			for task := range r.Tasks() {
				task.Info()
			}
			r.Subscribe(func(Event) {})()
			r.after(hour, nothing, Name("inner")).Cancel()
		}
		r.Subscribe(func(Event) { use() })
		task := r.add(
			triggerFunc(func(s trigger.State) (time.Time, bool) { use(); return s.Start, s.Runs == 0 }),
			func(context.Context) error { use(); return nil },
		)
		r.wantResult(task, nil)
		assert.Equal(r.t, 6, calls, "three calls of the trigger, two events and the job")
	})
}

func TestMiddlewareWrapsEveryAttemptFirstOutermost(t *testing.T) {
	var r *rig
	layer := func(name string) func(Job) Job {
		return func(next Job) Job {
			return func(ctx context.Context) error {
				r.note(name)
				return fmt.Errorf("%s: %w", name, next(ctx))
			}
		}
	}
	virtually(t, Config{Middleware: []func(Job) Job{layer("outer"), nil, layer("inner")}}, func(rig *rig) {
		r = rig
		task := r.after(0, r.job("job", 0, errBoom), Retry(RetryPolicy{Attempts: 2, Delay: second}))
		require.EqualError(r.t, task.Wait(r.t.Context()), "outer: inner: boom")
		r.want("outer@0s", "inner@0s", "job@0s", "outer@1s", "inner@1s", "job#2@1s")
	})
}

func TestRetriesDoubleTheirDelayAndHoldNoWorker(t *testing.T) {
	eachOneShot(t, Config{Workers: 1}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		task := in(0, r.job("try", 0, errBoom), Retry(RetryPolicy{Attempts: 5, Delay: second, MaxDelay: 3 * second}))
		in(2*second, r.quick("other"))
		r.until(2 * second)
		assert.Equal(r.t, Stats{Tasks: 1, Workers: 1}, r.Stats())
		assert.True(r.t, task.Info().Next.Equal(r.start.Add(3*second)))

		r.wantResult(task, errBoom)
		r.want("try@0s", "try#2@1s", "other@2s", "try#3@3s", "try#4@6s", "try#5@9s")
		assert.Equal(r.t, []int{1, 1}, []int{task.Info().Runs, task.Info().Failures})
	})
}

func TestRetryStopsAtASuccessOrAPermanentError(t *testing.T) {
	assert.NoError(t, Permanent(nil))
	for _, last := range []error{nil, fmt.Errorf("wrapped: %w", Permanent(errBoom))} {
		virtually(t, Config{}, func(r *rig) {
			task := r.after(0, func(ctx context.Context) error {
				if run, _ := RunFrom(ctx); run.Attempt == 1 {
					panic("first attempt")
				}
				r.note("second")
				return last
			}, Retry(RetryPolicy{Attempts: 9}))
			err := task.Wait(r.t.Context())
			assert.Equal(r.t, last, err)
			assert.Equal(r.t, last != nil, errors.Is(err, ErrPermanent) && errors.Is(err, errBoom))
			r.want("second@0s")
		})
	}
}

func TestARetryIsPartOfItsRun(t *testing.T) {
	retry := Retry(RetryPolicy{Attempts: 2, Delay: 2500 * ms})
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.FixedRate(2*second), r.job("run", 0, errBoom), retry, OnOverlap(OverlapSkip))
		r.until(4 * second)
		r.want("run@0s", "run#2@2.5s", "run@4s")
	})
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.FixedDelay(second), r.job("run", 0, errBoom), retry)
		r.until(4 * second)
		r.want("run@0s", "run#2@2.5s", "run@3.5s")
	})
	virtually(t, Config{}, func(r *rig) {
		r.noteEvents(EventFailure)
		r.add(trigger.FixedRate(2*second), r.job("run", 0, errBoom), retry, OnOverlap(OverlapReplace))
		r.until(2 * second)
		r.want("run@0s", "failure 0s@0s", "run@2s", "failure 2s@2s")
	})
	virtually(t, Config{}, func(r *rig) {
		task := r.after(0, r.job("run", 0, errBoom), retry, OnOverlap(OverlapReplace))
		r.until(second)
		require.NoError(r.t, task.Reschedule(trigger.After(second)))
		r.wantResult(task, errBoom)
		r.want("run@0s", "run@2s", "run#2@4.5s")
		assert.Equal(r.t, 2, task.Info().Failures)
	})
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.Limit(trigger.FixedRate(3*second), 2), r.job("run", 0, errBoom), Concurrency(2), Retry(RetryPolicy{Attempts: 3, Delay: 2 * second}))
		r.until(minute)
		r.want("run@0s", "run#2@2s", "run@3s", "run#2@5s", "run#3@6s", "run#3@9s")
	})
}

func TestTimeoutIsPerAttempt(t *testing.T) {
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		task := in(second, func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			assert.Equal(r.t, 2*second, time.Until(deadline))
			return r.job("slow", hour, nil)(ctx)
		}, Timeout(2*second), Retry(RetryPolicy{Attempts: 2, Delay: second}))
		r.wantResult(task, context.DeadlineExceeded)
		r.want("slow@1s", "slow stopped@3s", "slow#2@4s", "slow stopped@6s")
	})
}

func TestMiddlewareIsAppliedOnceThoughFirstAttemptsOverlap(t *testing.T) {
	for _, firstFails := range []bool{false, true} {
		var applied atomic.Int64
		slow := func(next Job) Job {
			first := applied.Add(1) == 1
			time.Sleep(3 * second)
			if first && firstFails {
				panic("crash")
			}
			return next
		}
		virtually(t, Config{Middleware: []func(Job) Job{slow}}, func(r *rig) {
			r.wantResult(r.add(trigger.Limit(trigger.FixedRate(second), 2), r.quick("run"), Concurrency(2)), nil)
			if firstFails {
				r.want("run(due 1s)@6s")
				assert.EqualValues(r.t, 2, applied.Load())
			} else {
				r.wantAnyOrder("run(due 0s)@3s", "run(due 1s)@3s")
				assert.EqualValues(r.t, 1, applied.Load())
			}
		})
	}
}
