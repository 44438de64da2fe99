package scheduler

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestCancelOfAOneShotSaysWhetherItNeverStarted(t *testing.T) {
	eachOneShot(t, Config{Workers: 1}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		retry := Retry(RetryPolicy{Attempts: 2, Delay: minute})
		finished, retrying := in(0, r.quick("finished")), in(1, r.job("retrying", 0, errBoom), retry)
		running := in(2, r.job("running", minute, errBoom), retry)
		queued, pending := in(3, r.quick("queued")), in(hour, r.quick("pending"))
		r.until(second)
		for task, want := range map[*Task]bool{finished: false, retrying: false, running: false, queued: true, pending: true} {
			assert.Equal(r.t, want, task.Cancel())
			assert.False(r.t, task.Cancel())
			require.ErrorIs(r.t, task.RunNow(), ErrDone)
			require.ErrorIs(r.t, task.Reschedule(trigger.After(0)), ErrDone)
		}
		assert.Equal(r.t, Stats{Running: 1, Workers: 1}, r.Stats())
		for task, want := range map[*Task]error{finished: nil, retrying: ErrCanceled, running: errBoom, queued: ErrCanceled, pending: ErrCanceled} {
			r.wantResult(task, want)
		}
		r.until(2 * hour)
		r.want("finished@0s", "retrying@1ns", "running@2ns")
	})
}

func TestCancelOfARepeatingTaskReleasesItAtOnce(t *testing.T) {
	for _, trig := range []trigger.Trigger{trigger.FixedRate(second), trigger.FixedDelay(second)} {
		virtually(t, Config{}, func(r *rig) {
			task := r.add(trig, r.job("run", minute, nil), Name("poll"))
			r.until(5 * second)
			require.NoError(r.t, task.RunNow())
			assert.True(r.t, task.Cancel())
			assert.False(r.t, task.Cancel())
			r.after(hour, nothing, Name("poll"))

			r.wantResult(task, ErrCanceled)
			assert.Equal(r.t, minute, time.Since(r.start), "Wait waits for the run under way")
			r.until(2 * minute)
			r.want("run@0s")
		})
	}
}

func TestAnEndedTaskLetsGoOfItsJobAndIsLetGo(t *testing.T) {
	s := New(Config{})
	defer func() { require.NoError(t, s.Shutdown(t.Context())) }()
	for _, trig := range []trigger.Trigger{trigger.After(hour), trigger.Cron("0 0 0 29 2 ?")} {
		order := new([64]byte)
		weakOrder := weak.Make(order)
		task, err := s.Schedule(trig, func(context.Context) error { order[0]++; return nil })
		require.NoError(t, err)
		task.Cancel()
		runtime.GC()
		assert.Nil(t, weakOrder.Value())

		weakTask := weak.Make(task)
		runtime.GC()
		assert.Nil(t, weakTask.Value())
	}
}

func TestCancelRacingWithFiring(t *testing.T) {
	s := New(Config{})
	var cancelers sync.WaitGroup
	runs, canceled := make([]atomic.Int32, 4000), make([]bool, 4000)
	for g := range 4 {
		cancelers.Go(func() {
			for i := g; i < len(runs); i += 4 {
				delay := time.Duration(i%5) * time.Microsecond
				trig := []trigger.Trigger{trigger.After(delay), trigger.At(time.Now().Add(delay)), trigger.Limit(trigger.FixedRate(hour), 1)}[i%3]
				task, err := s.Schedule(trig, func(context.Context) error { runs[i].Add(1); return nil })
				assert.NoError(t, err)
				for range i % 7 {
					runtime.Gosched()
				}
				canceled[i] = task.Cancel()
			}
		})
	}
	cancelers.Wait()
	require.NoError(t, s.Shutdown(t.Context()))
	for i := range runs {
		require.Equal(t, map[bool]int32{true: 0, false: 1}[canceled[i]], runs[i].Load(), "task %d", i)
	}
}

func TestWaitGivesUpWithItsContext(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		task := r.after(minute, r.job("run", 0, errBoom))
		ctx, cancel := context.WithTimeout(r.t.Context(), second)
		defer cancel()
		require.ErrorIs(r.t, task.Wait(ctx), context.DeadlineExceeded)
		r.until(minute)
		assert.Same(r.t, errBoom, task.Wait(ctx), "a result beats an ended context")
	})
}

func TestInterruptEndsTheRunAndKeepsTheSchedule(t *testing.T) {
	retry := Retry(RetryPolicy{Attempts: 3, Delay: 2 * second})
	virtually(t, Config{}, func(r *rig) {
		task := r.add(trigger.FixedDelay(10*second), r.job("run", 2*second, errBoom), retry)
		for _, at := range []time.Duration{second, 5 * second, 14 * second} { // running, idle, waiting to retry
			r.until(at)
			task.Interrupt()
		}
		r.until(27 * second)
		r.want("run@0s", "run stopped@1s", "run@11s", "run@24s")
	})
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		task := in(second, r.job("run", hour, nil), retry)
		task.Interrupt()
		r.until(2 * second)
		task.Interrupt()
		r.wantResult(task, context.Canceled)
		r.want("run@1s", "run stopped@2s")
	})
}

func TestAJobsContext(t *testing.T) {
	type key struct{}
	_, ok := RunFrom(t.Context())
	assert.False(t, ok)
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		var kept, untouched context.Context
		task := in(second, func(ctx context.Context) error {
			_, hasDeadline := ctx.Deadline()
			assert.False(r.t, hasDeadline)
			assert.Nil(r.t, ctx.Value(key{}))
			child, cancel := context.WithCancel(context.WithValue(ctx, key{}, 1))
			r.t.Cleanup(cancel)
			kept = child
			return ctx.Err()
		})
		in(2*second, func(ctx context.Context) error { untouched = ctx; return nil })
		r.until(3 * second)
		r.wantResult(task, nil)

		run, ok := RunFrom(kept)
		assert.True(r.t, ok && run.Task == task && run.Attempt == 1 && run.Due.Equal(r.start.Add(second)), "%+v", run)
		for _, ctx := range []context.Context{kept, untouched} {
			require.ErrorIs(r.t, ctx.Err(), context.Canceled)
			<-ctx.Done()
		}
	})
}

func TestPauseHoldsQueuedRunsAndRetries(t *testing.T) {
	for _, whole := range []bool{false, true} {
		virtually(t, Config{Workers: 1}, func(r *rig) {
			retrying := r.after(0, r.job("retrying", 0, errBoom), Retry(RetryPolicy{Attempts: 2, Delay: 3 * second}))
			r.after(0, r.job("running", 5*second, nil))
			queued := r.after(0, r.quick("queued"))
			r.until(second)
			pause, resume := r.Pause, r.Resume
			if !whole {
				pause, resume = func() { retrying.Pause(); queued.Pause() }, func() { queued.Resume(); retrying.Resume() }
			}
			pause()
			pause()
			r.until(minute)
			assert.Equal(r.t, whole, r.Stats().Paused)
			assert.Equal(r.t, !whole, queued.Info().Paused)
			r.want("retrying@0s", "running@0s")
			resume()
			r.want("queued(due 0s)@1m0s", "retrying#2@1m0s")
		})
	}
}

func TestRunNowIgnoresAPauseRespectsConcurrencyAndCoalesces(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		task := r.add(trigger.Cron("0 * * * * ?"), r.job("run", 5*second, nil), OnOverlap(OverlapSkip))
		task.Pause()
		r.Pause()
		for at := range 4 {
			r.until(time.Duration(at) * second)
			require.NoError(r.t, task.RunNow())
		}
		r.until(30 * second)
		task.Resume()
		r.Resume()
		r.until(minute)
		r.want("run@0s", "run(due 1s)@5s", "run@1m0s")
	})
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		task := in(minute, r.quick("run"))
		require.NoError(r.t, task.RunNow())
		r.wantResult(task, nil)
		r.want("run@0s", "run@1m0s")
	})
}

func TestRescheduleKeepsTheHandleAndStartsAfresh(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		twice := trigger.Limit(trigger.FixedDelay(10*second), 2)
		task := r.add(twice, r.job("run", 2*second, nil), Name("poll"))
		r.until(second)
		require.ErrorContains(r.t, task.Reschedule(trigger.FixedRate(0)), "period")
		require.ErrorContains(r.t, task.Reschedule(nil), "nil")
		require.NoError(r.t, task.Reschedule(twice))
		r.wantResult(task, nil)
		r.want("run@0s", "run(due 1s)@2s", "run@14s")
	})
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		task := in(second, func(ctx context.Context) error {
			run, _ := RunFrom(ctx)
			r.note("run")
			if time.Since(r.start) < 10*second {
				return run.Task.Reschedule(trigger.After(7 * second))
			}
			return nil
		})
		require.NoError(r.t, task.Reschedule(trigger.At(r.start.Add(5*second))))
		r.wantResult(task, nil)
		r.want("run@5s", "run@12s")
		assert.Equal(r.t, "@after 7s", task.Info().Trigger)
	})
}

func TestAnAnswerOfTheOldTriggerIsIgnored(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		answer := make(chan struct{})
		task := r.add(triggerFunc(func(s trigger.State) (time.Time, bool) {
			if s.Runs > 0 {
				<-answer
			}
			return trigger.FixedRate(second).Next(s)
		}), r.quick("run"))
		r.until(0)
		require.NoError(r.t, task.Reschedule(trigger.After(minute)))
		close(answer)
		r.wantResult(task, nil)
		r.want("run@0s", "run@1m0s")
	})
}

// slowTrigger is due every 10 s, and takes 2 s to answer once it has had a run.
var slowTrigger = triggerFunc(func(s trigger.State) (time.Time, bool) {
	if s.Runs > 0 {
		time.Sleep(2 * second)
	}
	return trigger.FixedRate(10 * second).Next(s)
})

func TestNoRunStartsIfItsTaskEndsWhileTheTriggerIsAsked(t *testing.T) {
	for result, end := range map[error]func(*rig, *Task){
		ErrCanceled: func(r *rig, task *Task) { assert.True(r.t, task.Cancel()) },
		ErrShutdown: func(r *rig, _ *Task) { assert.NoError(r.t, r.Shutdown(r.t.Context())) },
	} {
		virtually(t, Config{}, func(r *rig) {
			r.noteEvents(EventStart)
			task := r.add(slowTrigger, r.quick("run"))
			r.until(second)
			end(r, task)
			r.wantResult(task, result)
			r.want()
			assert.Zero(r.t, task.Info().Runs)
		})
	}
}

func TestAPauseWhileTheTriggerIsAskedLeavesTheFiringDue(t *testing.T) {
	for misfire, want := range map[Misfire]string{MisfireRunOnce: "run(due 0s)@9s", MisfireSkip: "missed 0s@7s"} {
		eachPause(t, Config{Workers: 1}, func(r *rig, pause, resume func(*Task)) {
			r.noteEvents(EventMissed)
			task := r.add(slowTrigger, r.quick("run"), OnMisfire(misfire))
			r.until(second)
			pause(task)
			r.until(7 * second)
			r.want()
			assert.Zero(r.t, task.Info().Runs)
			resume(task)
			r.until(9 * second)
			r.want(want)
		})
	}
}

func TestTheSubscriberOfAGapCanStopTheRunThatFollows(t *testing.T) {
	for name, c := range map[string]struct {
		stop func(*Task)
		want []string
	}{
		"Cancel": {func(task *Task) { task.Cancel() }, nil},
		"Pause":  {(*Task).Pause, []string{"run(due 0s)@26s"}},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, Config{}, func(r *rig) {
				r.noteEvents(EventMissed)
				r.Subscribe(func(e Event) {
					if e.Kind == EventMissed {
						c.stop(e.Task)
					}
				})
				r.Pause()
				task := r.add(trigger.FixedRate(10*second), r.quick("run"))
				r.until(25 * second)
				r.Resume()
				r.until(26 * second)
				r.want("missed 0s@25s")
				task.Resume()
				r.want(c.want...)
			})
		})
	}
}
