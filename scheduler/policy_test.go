package scheduler

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestOverlapPolicies(t *testing.T) {
	for _, workers := range []int{0, 1} { // a full pool must not change the verdict
		for policy, want := range map[Overlap][]string{
			OverlapWait:    {"run@0s", "run(due 10s)@13s", "run@20s"},
			OverlapSkip:    {"run@0s", "run@20s"},
			OverlapReplace: {"run@0s", "run stopped@10s", "run@10s", "run@20s"},
		} {
			virtually(t, Config{Workers: workers}, func(r *rig) {
				r.add(trigger.FixedRate(10*second), r.slowOnce("run", 13*second), OnOverlap(policy))
				r.until(20 * second)
				r.want(want...)
			})
		}
	}
}

func TestEachSkippedFiringIsReported(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.noteEvents(EventSkipped, EventMissed)
		r.add(trigger.FixedRate(second), r.slowOnce("run", 2500*ms), OnOverlap(OverlapSkip))
		r.until(3 * second)
		r.want("run@0s", "skipped 1s@1s", "skipped 2s@2s", "run@3s")
	})
}

func TestReplaceWaitsForTheOldRunToReturn(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.Limit(trigger.FixedRate(10*second), 2), func(ctx context.Context) error {
			defer time.Sleep(3 * second)
			return r.job("run", minute, nil)(ctx)
		}, OnOverlap(OverlapReplace), Retry(RetryPolicy{Attempts: 3}))
		r.until(hour)
		r.want("run@0s", "run stopped@10s", "run(due 10s)@13s")
	})
}

func TestReplaceKeepsReplacingAfterAnyInterference(t *testing.T) {
	pause := func(r *rig, _ *Task) { r.Pause(); r.until(32 * second); r.Resume() }
	for name, interfere := range map[string]func(*rig, *Task){
		"RunNow":        func(r *rig, task *Task) { assert.NoError(r.t, task.RunNow()) },
		"pause":         pause,
		"pause of task": func(r *rig, task *Task) { task.Pause(); task.Interrupt(); r.until(32 * second); task.Resume() },
		"RunNow in a pause": func(r *rig, task *Task) {
			r.Pause()
			task.Interrupt()
			r.until(12 * second)
			assert.NoError(r.t, task.RunNow())
			r.until(13 * second)
			r.Resume()
		},
	} {
		for _, misfire := range []Misfire{MisfireRunOnce, MisfireSkip} {
			t.Run(name, func(t *testing.T) {
				virtually(t, Config{Workers: 1}, func(r *rig) {
					task := r.add(trigger.FixedRate(10*second), r.job("run", hour, nil), OnOverlap(OverlapReplace), OnMisfire(misfire), Grace(minute))
					r.until(second)
					interfere(r, task)
					r.until(45 * second)
					r.take()
					r.until(minute)
					r.want("run stopped@50s", "run@50s", "run stopped@1m0s", "run@1m0s")
				})
			})
		}
	}
}

func TestASlowSubscriberDoesNotProlongAGap(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.noteEvents(EventMissed)
		r.Subscribe(func(e Event) {
			if e.Kind == EventMissed {
				time.Sleep(15 * second)
			}
		})
		r.Pause()
		r.add(trigger.FixedRate(10*second), r.quick("run"), OnMisfire(MisfireSkip), Grace(second))
		r.until(12 * second)
		r.Resume()
		r.until(30 * second)
		r.want("missed 0s@12s", "run@30s")
	})
}

func TestConcurrency(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		task := r.add(trigger.FixedRate(10*second), r.job("run", 25*second, nil), Concurrency(2))
		r.until(35 * second)
		r.want("run@0s", "run@10s", "run(due 20s)@25s", "run(due 30s)@35s")
		assert.Equal(r.t, 2, task.Info().Running)
	})
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.FixedRate(10*second), func(ctx context.Context) error {
			run, _ := RunFrom(ctx)
			return r.job(run.Due.Sub(r.start).String(), 25*second, nil)(ctx)
		}, Concurrency(2), OnOverlap(OverlapReplace))
		r.until(30 * second)
		r.want("0s@0s", "10s@10s", "0s stopped@20s", "20s@20s", "10s stopped@30s", "30s@30s")
	})
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.FixedDelay(second), r.job("delay", 5*second, nil), Concurrency(3))
		r.until(12 * second)
		r.want("delay@0s", "delay@6s", "delay@12s")
	})
}

func TestMisfirePolicies(t *testing.T) {
	// Each cause keeps a task that is due every 10s from 10s on unserved until 33s.
	causes := map[string]func(*rig, *Task){
		"task paused":      func(r *rig, task *Task) { task.Pause(); r.until(33 * second); task.Resume() },
		"scheduler paused": func(r *rig, _ *Task) { r.Pause(); r.until(33 * second); r.Resume() },
		"pool full": func(r *rig, _ *Task) {
			r.after(0, func(context.Context) error { time.Sleep(33 * second); return nil })
		},
	}
	const missed = "missed 10s@33s"
	for name, cause := range causes {
		for _, c := range []struct {
			opts []Option
			want []string
		}{
			{nil, []string{missed, "run(due 10s)@33s", "run@40s"}},
			{[]Option{OnMisfire(MisfireRunAll)}, []string{missed, "run(due 10s)@33s", "run(due 20s)@33s", "run(due 30s)@33s", "run@40s"}},
			{[]Option{OnMisfire(MisfireRunAll), OnOverlap(OverlapSkip)}, []string{missed, "run(due 10s)@33s", "run(due 20s)@33s", "run(due 30s)@33s", "run@40s"}},
			{[]Option{OnMisfire(MisfireSkip)}, []string{missed, "run(due 30s)@33s", "run@40s"}},
			{[]Option{OnMisfire(MisfireSkip), Grace(3 * second)}, []string{missed, "run(due 30s)@33s", "run@40s"}},
			{[]Option{OnMisfire(MisfireSkip), Grace(3*second - 1)}, []string{missed, "run@40s"}},
		} {
			t.Run(name, func(t *testing.T) {
				virtually(t, Config{Workers: 1}, func(r *rig) {
					r.noteEvents(EventMissed, EventSkipped)
					cause(r, r.add(trigger.Cron("0/10 * * * * ?"), r.quick("run"), c.opts...))
					r.until(40 * second)
					r.want(c.want...)
				})
			})
		}
	}
}

func TestAnOverrunIsOneCatchUpRunAndThenTheGrid(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.FixedRate(10*second), r.slowOnce("run", 45*second))
		r.until(minute)
		r.want("run@0s", "run(due 10s)@45s", "run@50s", "run@1m0s")
	})
}

func TestAGapOfAnyLengthCostsAFewCallsOfTheTrigger(t *testing.T) {
	for _, policy := range []Misfire{MisfireRunOnce, MisfireSkip} {
		virtually(t, Config{}, func(r *rig) {
			calls := 0
			r.Pause()
			r.add(triggerFunc(func(s trigger.State) (time.Time, bool) {
				calls++
				return trigger.FixedRate(ms).Next(s)
			}), nothing, OnMisfire(policy), Grace(0))
			r.until(1000 * hour)
			r.Resume()
			r.want()
			assert.Equal(r.t, 3, calls)
		})
	}
}

func TestAMissedOneShot(t *testing.T) {
	eachOneShot(t, Config{}, func(r *rig, in func(time.Duration, Job, ...Option) *Task) {
		r.Pause()
		dropped, late := in(second, r.quick("dropped"), OnMisfire(MisfireSkip)), in(2*second, r.quick("late"))
		r.until(minute)
		r.Resume()
		r.wantResult(dropped, ErrMissed)
		r.wantResult(late, nil)
		r.want("late(due 2s)@1m0s")
	})
}

func TestTheTriggerSeesOnlyItsOwnRuns(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		var states []trigger.State
		task := r.add(triggerFunc(func(s trigger.State) (time.Time, bool) {
			states = append(states, s)
			return trigger.StartAfter(trigger.FixedDelay(hour), minute).Next(s)
		}), r.job("run", second, errBoom), Retry(RetryPolicy{Attempts: 2, Delay: second}))
		assert.NoError(r.t, task.RunNow())
		r.until(2 * minute)

		first := trigger.State{Start: r.start, Location: time.UTC}
		during := first
		during.After, during.Runs, during.Started = r.start.Add(minute), 1, r.start.Add(minute)
		ended := during
		ended.Finished = r.start.Add(minute + 3*second)
		assert.Equal(r.t, []trigger.State{first, during, ended}, states)
	})
}

func TestAReplayWaitsForARunThatStartedDuringThePause(t *testing.T) {
	for _, overlap := range []Overlap{OverlapWait, OverlapSkip, OverlapReplace} {
		eachPause(t, Config{}, func(r *rig, pause, resume func(*Task)) {
			r.noteEvents(EventSkipped)
			task := r.add(trigger.FixedRate(2*second), func(ctx context.Context) error {
				if time.Since(r.start) == 6*second {
					return r.job("extra", second, nil)(ctx)
				}
				return r.quick("run")(ctx)
			}, OnMisfire(MisfireRunAll), OnOverlap(overlap))
			r.until(second)
			pause(task)
			r.until(6 * second)
			assert.NoError(r.t, task.RunNow())
			r.until(6500 * ms)
			resume(task)
			r.until(8 * second)
			r.want("run@0s", "extra@6s", "run(due 2s)@7s", "run(due 4s)@7s", "run(due 6s)@7s", "run@8s")
		})
	}
}

func TestAReplayWaitsForARunThatOutlastsThePause(t *testing.T) {
	for _, overlap := range []Overlap{OverlapSkip, OverlapReplace} {
		eachPause(t, Config{}, func(r *rig, pause, resume func(*Task)) {
			task := r.add(trigger.FixedRate(2*second), r.slowOnce("run", 5500*ms), OnMisfire(MisfireRunAll), OnOverlap(overlap))
			r.until(second)
			pause(task)
			r.until(5 * second)
			resume(task)
			r.until(6 * second)
			r.want("run@0s", "run(due 2s)@5.5s", "run(due 4s)@5.5s", "run@6s")
		})
	}
}

func TestAFiringThatFallsDueDuringTheRetryOfAPausedTask(t *testing.T) {
	const cron = "0/10 * * * * ?"
	for overlap, want := range map[Overlap][]string{
		OverlapWait:    {"run#2@25s", "run(due 20s)@26s"},
		OverlapSkip:    {"run#2@25s", "skipped 20s@25s"},
		OverlapReplace: {"run(due 20s)@25s"}, // The retry is dropped before it starts.
	} {
		eachPause(t, Config{}, func(r *rig, pause, resume func(*Task)) {
			r.noteEvents(EventSkipped)
			task := r.add(trigger.Cron(cron), r.job("run", second, errBoom), OnOverlap(overlap), Retry(RetryPolicy{Attempts: 2, Delay: 5 * second}))
			r.until(12 * second)
			pause(task)
			r.until(25 * second)
			r.want("run@10s")
			resume(task)
			r.until(26 * second)
			r.wantAnyOrder(want...)
		})
	}
}

func TestATaskThatCannotKeepUpStarvesNoOther(t *testing.T) {
	for _, misfire := range []Misfire{MisfireRunAll, MisfireSkip} {
		virtually(t, Config{Workers: 1}, func(r *rig) {
			r.add(trigger.FixedRate(time.Microsecond), func(context.Context) error {
				time.Sleep(50 * time.Microsecond)
				return nil
			}, OnMisfire(misfire))
			r.after(10*ms+1, r.quick("other"))
			r.until(11 * ms)
			r.want("other(due 10.000001ms)@10.1ms")
		})
	}
}

func TestReplaceCostsTheSameWhateverTheConcurrency(t *testing.T) {
	bytesPerFiring := func(concurrency int) (bytes uint64) {
		virtually(t, Config{Workers: concurrency + 1}, func(r *rig) {
			r.add(trigger.FixedRate(ms), func(ctx context.Context) error {
				select {
				case <-ctx.Done():
				case <-time.After(minute):
				}
				return nil
			}, OnOverlap(OverlapReplace), Concurrency(concurrency))
			r.until(time.Duration(concurrency) * ms)
			const firings = 200
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			r.until(time.Duration(concurrency+firings) * ms)
			runtime.ReadMemStats(&after)
			bytes = (after.TotalAlloc - before.TotalAlloc) / firings
		})
		return bytes
	}
	assert.Less(t, bytesPerFiring(2000), 2*bytesPerFiring(2))
}

func TestRetriesOfManyRunsStartInOrder(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.add(trigger.Limit(trigger.FixedRate(second), 5), func(ctx context.Context) error {
			run, _ := RunFrom(ctx)
			if run.Attempt == 3 {
				r.note(run.Due.Sub(r.start).String())
			}
			return errBoom
		}, Concurrency(3), OnOverlap(OverlapReplace), Retry(RetryPolicy{Attempts: 3, Delay: 1500 * ms}))
		r.until(minute)
		r.want("2s@6.5s", "3s@7.5s", "4s@8.5s")
	})
}

func TestRunNowDoesNotOvertakeAnEarlierFiringWhileItsTriggerIsAsked(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.Subscribe(func(e Event) {
			if e.Kind == EventMissed { // The trigger is asked only after the report.
				time.Sleep(second)
			}
		})
		task := r.add(trigger.FixedRate(10*second), r.slowOnce("run", 23*second), OnMisfire(MisfireSkip))
		r.until(22 * second)
		assert.NoError(r.t, task.RunNow())
		r.until(25 * second)
		r.want("run@0s", "run(due 20s)@24s", "run(due 22s)@24s")
	})
}

func TestRescheduleMakesNoReplayOfATimeThatPassedDuringTheRun(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.noteEvents(EventSkipped)
		task := r.add(trigger.FixedRate(hour), r.slowOnce("run", 10*second), OnOverlap(OverlapSkip), OnMisfire(MisfireRunAll))
		r.until(5 * second)
		assert.NoError(r.t, task.Reschedule(trigger.At(r.start.Add(2*second))))
		r.until(minute)
		r.want("run@0s", "skipped 2s@5s")
	})
}

func TestARetryThatIsReplacedReportsTheFailureOfItsRun(t *testing.T) {
	start := func(r *rig) *Task {
		r.noteEvents(EventRetry, EventFailure)
		r.Subscribe(func(e Event) {
			if e.Kind == EventFailure {
				assert.Equal(r.t, 1, e.Attempt)
				assert.ErrorIs(r.t, e.Err, errBoom)
			}
		})
		result := errBoom
		task := r.add(trigger.FixedRate(10*second), func(ctx context.Context) error {
			job := r.job("run", 0, result)
			result = nil
			return job(ctx)
		}, OnOverlap(OverlapReplace), Retry(RetryPolicy{Attempts: 3, Delay: 5 * second}))
		r.until(2 * second)
		r.want("run@0s", "retry 0s@0s")
		return task
	}
	eachPause(t, Config{}, func(r *rig, pause, resume func(*Task)) {
		task := start(r)
		pause(task)
		r.until(13 * second)
		resume(task)
		r.want("failure 0s@13s", "run(due 10s)@13s")
		assert.Equal(r.t, 1, task.Info().Failures)
		assert.Contains(r.t, r.logged(), "run failed")
	})
	t.Run("Reschedule", func(t *testing.T) {
		virtually(t, Config{}, func(r *rig) {
			assert.NoError(r.t, start(r).Reschedule(trigger.After(second)))
			r.until(minute)
			r.want("failure 0s@3s", "run@3s")
		})
	})
	t.Run("full pool", func(t *testing.T) {
		virtually(t, Config{Workers: 1}, func(r *rig) {
			start(r)
			r.after(0, r.job("other", 11*second, nil))
			r.until(15 * second)
			r.want("other@2s", "failure 0s@13s", "run(due 10s)@13s")
		})
	})
}
