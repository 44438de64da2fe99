package xxljob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
)

const (
	param    = "executorParams"
	strategy = "executorBlockStrategy"
	timeout  = "executorTimeout"
)

var timedOut = outcome{502, "timed out"}

func TestSerialRunsStartInOrder(t *testing.T) {
	inVirtualTime(t, setup{}, func(_ *testing.T, r *fixture) {
		r.run(1, "sleep", param, "3s")
		r.run(2, "sleep", param, "2s", strategy, "UNHEARD_OF")
		r.run(3, "sleep", param, "1s", timeout, 2) // The timeout counts from the run's start, not from its acceptance.
		r.run(4, "sleep", param, "1s", "jobId", 2)
		want := map[int64]outcome{}
		for _, step := range [][2]int64{{4, 1}, {1, 2}, {2, 2}, {3, 1}} {
			time.Sleep(time.Duration(step[1])*time.Second - 1)
			r.expect(want)
			time.Sleep(time.Nanosecond)
			want[step[0]] = success
			r.expect(want)
		}
	})
}

func TestDiscardLater(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		r.run(1, "sleep", param, "1s", strategy, "DISCARD_LATER")
		require.Equal(t, failure("discarded (DISCARD_LATER): the job is running or queued here"), r.offer(2, "sleep", strategy, "DISCARD_LATER"))
		time.Sleep(time.Second)
		r.expect(map[int64]outcome{1: success})
		requireEmptyDir(t, string(r.outbox.spool))
		r.run(3, "sleep", param, "0s", strategy, "DISCARD_LATER")
		r.expect(map[int64]outcome{1: success, 3: success})
	})
}

func TestWhatKillsAJobsRuns(t *testing.T) {
	for why, act := range map[string]func(*fixture){
		"killed by the admin":                                         func(r *fixture) { r.call("kill", object{"jobId": 1}); r.run(3, "job") },
		"killed by a later run (COVER_EARLY)":                         func(r *fixture) { r.run(3, "job", strategy, "COVER_EARLY") },
		"killed, because the job&#39;s handler or script has changed": func(r *fixture) { r.run(3, "ok", strategy, "DISCARD_LATER") },
	} {
		inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
			stuck := make(chan context.Context, 2)
			r.handle("job", func(ctx context.Context, run Run) error {
				if run.LogID < 3 {
					stuck <- ctx
					<-r.release
				}
				return nil
			})
			r.run(1, "job")
			r.run(2, "job", "glueUpdatetime", 5) // A changed glueUpdatetime matters only for scripts.
			r.run(9, "ignoresContext", "jobId", 2)
			require.Equal(t, 500, r.offer(8, "unknown", strategy, "COVER_EARLY").code)
			r.expect(nil)

			act(r)
			r.expect(map[int64]outcome{1: failure(why), 2: failure(why), 3: success})
			require.Len(t, stuck, 1, "the queued run never started")
			require.Equal(t, context.Canceled, (<-stuck).Err())
		})
	}
}

func TestTimeoutIsReportedOnTimeAndTheQueueMovesOn(t *testing.T) {
	for _, name := range []string{"sleep", "ignoresContext", "swallows"} {
		inVirtualTime(t, setup{}, func(_ *testing.T, r *fixture) {
			r.handle("swallows", func(ctx context.Context, _ Run) error { <-ctx.Done(); return nil })
			r.run(1, name, param, "1h", timeout, 5)
			r.run(2, name, param, "1h", timeout, 1)
			time.Sleep(5*time.Second - 1)
			r.expect(nil)
			time.Sleep(time.Nanosecond)
			r.expect(map[int64]outcome{1: timedOut})
			time.Sleep(time.Second)
			r.expect(map[int64]outcome{1: timedOut, 2: timedOut})
		})
	}
}

func TestEveryWayAHandlerFailsGivesOneResult(t *testing.T) {
	for want, fail := range map[string]func() error{
		"no funds":          func() error { return errors.New("no funds") },
		"deadline exceeded": func() error { return context.DeadlineExceeded }, // The handler's own deadline is no timeout of the run.
		"boom":              func() error { panic("boom") },
		"Goexit":            func() error { runtime.Goexit(); return nil },
		"nil":               func() error { return (*fs.PathError)(nil) },
	} {
		inVirtualTime(t, setup{scheduler: scheduler.Config{Workers: 1}}, func(t *testing.T, r *fixture) {
			r.handle("bad", func(context.Context, Run) error { return fail() })
			r.run(1, "bad")
			r.run(2, "bad")
			synctest.Wait()
			require.Len(t, r.admin.stored(), 2)
			for _, got := range r.admin.stored() {
				require.Equal(t, 500, got.code)
				require.Contains(t, got.msg, want)
			}
			if want == "boom" {
				require.Contains(t, r.page(1, 1).Content, "run_test.go:", "the stack")
			}
		})
	}
}

func TestWhateverAMiddlewareDoesGivesOneResult(t *testing.T) {
	type next = scheduler.Job
	for _, tt := range []struct {
		code       int
		msg        string
		middleware func(context.Context, next) error
	}{
		{500, "rate limited", func(context.Context, next) error { return errors.New("rate limited") }},
		{500, "without calling the handler", func(context.Context, next) error { return nil }},
		{500, "before", func(context.Context, next) error { panic("before") }},
		{500, "after", func(ctx context.Context, job next) error { _ = job(ctx); panic("after") }},
		{500, "Goexit", func(context.Context, next) error { runtime.Goexit(); return nil }},
		{200, "", func(ctx context.Context, job next) error { _ = job(ctx); return job(ctx) }},
		{502, "timed out", func(ctx context.Context, job next) error { <-ctx.Done(); return job(ctx) }},
	} {
		wrap := func(job next) next { return func(ctx context.Context) error { return tt.middleware(ctx, job) } }
		inVirtualTime(t, setup{scheduler: scheduler.Config{Middleware: []func(next) next{wrap}}}, func(t *testing.T, r *fixture) {
			r.run(1, "ok", timeout, 1)
			time.Sleep(time.Minute)
			require.Equal(t, tt.code, r.admin.stored()[1].code, tt.msg)
			require.Contains(t, r.admin.stored()[1].msg, tt.msg)
		})
	}
}

func TestRunsAreTheSchedulersTasks(t *testing.T) {
	inVirtualTime(t, setup{scheduler: scheduler.Config{Workers: 1}}, func(t *testing.T, r *fixture) {
		events := make(chan string, 4)
		r.scheduler.Subscribe(func(e scheduler.Event) {
			events <- fmt.Sprint(e.Task.Info().Group, " ", e.Kind == scheduler.EventSuccess)
		})
		r.run(1, "sleep", param, "1m")
		synctest.Wait()
		r.run(2, "ok", "jobId", 2, timeout, 1)
		time.Sleep(time.Minute - 1)
		r.expect(nil)
		time.Sleep(time.Nanosecond)
		r.expect(map[int64]outcome{1: success, 2: success})
		require.Equal(t, []string{"sleep false", "sleep true", "ok false", "ok true"}, []string{<-events, <-events, <-events, <-events})
		require.Zero(t, r.scheduler.Stats().Tasks)
	})
}

func TestAPausedSchedulerHoldsRuns(t *testing.T) {
	for want, act := range map[outcome]func(*fixture){
		success:                         func(r *fixture) { r.scheduler.Resume() },
		failure("killed by the admin"):  func(r *fixture) { r.call("kill", object{"jobId": 1}) },
		failure("scheduler: shut down"): func(r *fixture) { require.NoError(r.t, r.scheduler.Shutdown(r.t.Context())) },
		failure("the executor shut down before the run started"): func(r *fixture) { require.NoError(r.t, r.Shutdown(r.t.Context())) },
	} {
		inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
			r.scheduler.Pause()
			r.run(1, "ok", timeout, 1)
			r.run(2, "ok")
			time.Sleep(time.Hour)
			r.expect(nil)
			act(r)
			r.expect(map[int64]outcome{1: want, 2: want})
			require.Zero(t, r.scheduler.Stats().Tasks)
		})
	}
}

func TestAFullSchedulerFailsTheRun(t *testing.T) {
	inVirtualTime(t, setup{scheduler: scheduler.Config{MaxTasks: 1}}, func(t *testing.T, r *fixture) {
		r.run(1, "sleep", param, "1s")
		r.run(2, "sleep", param, "0s")
		synctest.Wait()
		_, full := r.scheduler.After(0, func(context.Context) error { return nil })
		require.ErrorIs(t, full, scheduler.ErrFull)
		r.run(3, "ok", "jobId", 2)
		time.Sleep(time.Second)
		r.expect(map[int64]outcome{1: success, 2: success, 3: failure(full.Error())})
	})
}

func TestTheSchedulerShutsDownFirst(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		r.run(1, "sleep", param, "1s")
		r.run(2, "sleep", param, "1s")
		r.run(3, "ignoresContext", "jobId", 2)
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.Error(t, r.scheduler.Shutdown(ctx))
		r.run(4, "ok")
		refused := failure("scheduler: shut down")
		r.expect(map[int64]outcome{1: success, 2: refused, 3: failure("interrupted by the scheduler"), 4: refused})
	})
}

func TestQueuesAreBounded(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		r.run(1, "ignoresContext")
		require.Equal(t, failure("run 1 has already been accepted"), r.offer(1, "ignoresContext"))

		// The queue is filled with copies, because a thousand real runs would each sync a
		// file.
		r.mu.Lock()
		for len(r.queues[1]) < maxQueue-1 {
			r.queues[1] = append(r.queues[1], r.queues[1][0])
		}
		r.mu.Unlock()
		r.run(2, "ignoresContext")
		require.Equal(t, failure("the job&#39;s queue is full: 1000 runs"), r.offer(3, "ignoresContext"))

		for id := range int64(maxPending - 3) {
			require.NoError(t, r.outbox.reserve(100+id))
		}
		r.run(4, "ignoresContext", "jobId", 2)
		require.Contains(t, r.offer(5, "ok", "jobId", 3).msg, "10000 runs are unfinished")
	})
}

func TestConcurrentCallsLeaveOneResultForEachAcceptedRun(t *testing.T) {
	inVirtualTime(t, setup{scheduler: scheduler.Config{Workers: 2}}, func(t *testing.T, r *fixture) {
		const callers, calls = 6, 25
		accepted := make(chan int64, callers*calls)
		var all sync.WaitGroup
		for caller := range int64(callers) {
			all.Go(func() {
				for i := range int64(calls) {
					id := 1 + caller*calls + i
					how := []string{"SERIAL_EXECUTION", "COVER_EARLY", "DISCARD_LATER"}[id%3]
					if r.offer(id, "sleep", "jobId", id%4, param, fmt.Sprint(id%2, "s"), strategy, how) == success {
						accepted <- id
					}
					if id%7 == 0 {
						r.call("kill", object{"jobId": i % 4})
					}
					if id == calls-5 {
						all.Go(func() { _ = r.Shutdown(t.Context()) })
					}
				}
			})
		}
		all.Wait()
		close(accepted)
		require.Len(t, r.admin.stored(), len(accepted))
		for id := range accepted {
			require.Contains(t, r.admin.stored(), id)
		}
		requireEmptyDir(t, string(r.outbox.spool))
		require.Empty(t, r.queues)
		require.Empty(t, r.live)
	})
}
