package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/trigger"
)

const ms = time.Millisecond

// Each call of a scenario schedules tasks of its own, waits for them and checks their
// runs.
var scenarios = []func(*tracker){orders, grid, cron, rescheduled, retries, overlaps}

// flakyJob is a job that now and then fails, crashes or is slow.
func flakyJob(context.Context) error {
	switch rand.N(200) {
	case 0:
		panic("on purpose")
	case 1:
		runtime.Goexit()
	case 2:
		return errors.New("on purpose")
	case 3:
		time.Sleep(upTo(200 * ms))
	}
	return nil
}

// orders cancels one-shots at about the time that they fall due.
func orders(tr *tracker) {
	tasks, due := make([]*trackedTask, 300), make([]time.Time, 300)
	for i := range tasks {
		delay := upTo(100 * ms)
		due[i] = time.Now().Add(delay)
		if oneIn(2) {
			tasks[i] = tr.track(trigger.After(delay), flakyJob)
		} else {
			tasks[i] = tr.track(trigger.At(due[i]), flakyJob, scheduler.Group("orders"))
		}
	}
	time.Sleep(upTo(100 * ms))
	canceled := make([]bool, len(tasks))
	for i, task := range tasks {
		canceled[i] = oneIn(2) && task.Cancel()
	}
	time.Sleep(100 * ms)
	for i, task := range tasks {
		if canceled[i] {
			task.await(0)
		} else {
			run := task.await(1)[0]
			check(!run.Due.Before(due[i]), "due at %v, before %v", run.Due, due[i])
		}
	}
}

// grid pauses a fixed rate, which must still serve every due time once.
func grid(tr *tracker) {
	period := ms + upTo(10*ms)
	task := tr.track(trigger.Limit(trigger.FixedRate(period), 50), flakyJob, scheduler.OnMisfire(scheduler.MisfireRunAll))
	for range 3 {
		time.Sleep(upTo(50 * ms))
		task.Pause()
		time.Sleep(upTo(50 * ms))
		task.Resume()
	}
	checkSpacing(task.await(50), period)
}

func cron(tr *tracker) {
	tasks := make([]*trackedTask, 50)
	for i := range tasks {
		tasks[i] = tr.track(trigger.Limit(trigger.Cron("* * * * * ?"), 2), flakyJob, scheduler.OnMisfire(scheduler.MisfireRunAll))
	}
	for _, task := range tasks {
		checkSpacing(task.await(2), time.Second)
	}
}

func checkSpacing(runs []scheduler.Run, period time.Duration) {
	for i, run := range runs[1:] {
		check(run.Due.Sub(runs[i].Due) == period, "due at %v after %v, with a period of %v", run.Due, runs[i].Due, period)
	}
}

// rescheduled runs a distant task once on request, and then reschedules it to be due soon.
func rescheduled(tr *tracker) {
	task := tr.track(trigger.After(time.Hour), flakyJob, scheduler.Name(fmt.Sprint("rescheduled-", rand.Uint64())))
	check(task.RunNow() == nil, "RunNow failed")
	time.Sleep(upTo(5 * ms))
	delay := upTo(20 * ms)
	earliest := time.Now().Add(delay)
	check(task.Reschedule(trigger.Limit(trigger.StartAfter(trigger.FixedDelay(ms), delay), 3)) == nil, "Reschedule failed")
	for _, run := range task.await(4)[1:] {
		check(!run.Due.Before(earliest), "due at %v, before %v", run.Due, earliest)
	}
}

// retries times out or panics until a chosen attempt.
func retries(tr *tracker) {
	const allowed = 4
	succeedsAt := 1 + rand.N(allowed+1)
	task := tr.track(trigger.After(upTo(10*ms)), func(ctx context.Context) error {
		if run, _ := scheduler.RunFrom(ctx); run.Attempt == succeedsAt {
			return nil
		}
		if oneIn(2) {
			panic("on purpose")
		}
		<-ctx.Done()
		return ctx.Err()
	}, scheduler.Timeout(3*ms), scheduler.Retry(scheduler.RetryPolicy{Attempts: allowed, Delay: ms}))
	for i, run := range task.await(min(succeedsAt, allowed)) {
		check(run.Attempt == i+1, "attempt %d came as number %d", run.Attempt, i+1)
	}
	check((task.Info().LastErr == nil) == (succeedsAt <= allowed), "wrong result: %+v", task.Info())
}

// overlaps runs a job that outlasts its period.
func overlaps(tr *tracker) {
	var running, most atomic.Int32
	concurrency := 1 + rand.N[int32](3)
	task := tr.track(trigger.Limit(trigger.FixedRate(2*ms), 20), func(ctx context.Context) error {
		defer running.Add(-1)
		if n := running.Add(1); n > concurrency {
			most.Store(n)
		}
		select {
		case <-time.After(upTo(15 * ms)):
		case <-ctx.Done():
		}
		return nil
	}, scheduler.Concurrency(int(concurrency)), scheduler.OnOverlap(rand.N[scheduler.Overlap](3)))
	time.Sleep(upTo(30 * ms))
	task.Interrupt()
	served := map[int64]bool{}
	for _, run := range task.await(20) {
		served[run.Due.UnixNano()] = true
	}
	check(len(served) == 20 && most.Load() == 0, "%d due times in 20 runs; %d ran at once", len(served), most.Load())
}

// operate does what a dashboard and its user would. It subscribes for half of the time,
// because the scheduler uses different code for runs while it has a subscriber.
func operate(tr *tracker) {
	unsubscribe := tr.Subscribe(func(scheduler.Event) {
		if oneIn(1000) {
			panic("on purpose")
		}
	})
	time.Sleep(upTo(time.Second))
	unsubscribe()
	time.Sleep(upTo(time.Second))

	tr.Pause()
	time.Sleep(upTo(50 * ms))
	tr.Resume()
	for task := range tr.Tasks() {
		if oneIn(100) {
			task.Info()
		}
	}
}

// distantTasks is how many tasks with a distant due time are always pending.
const distantTasks = 200_000

// scheduleDistant schedules the distant tasks, none of which may run. It returns a
// scenario that keeps replacing them.
func scheduleDistant(tr *tracker) func(*tracker) {
	distant := func() *trackedTask { return tr.track(trigger.After(10*time.Minute+upTo(time.Hour)), flakyJob) }
	tasks, next := make([]*trackedTask, distantTasks), 0
	for i := range tasks {
		tasks[i] = distant()
	}
	return func(*tracker) {
		for range 1000 {
			check(tasks[next].Cancel() && len(tasks[next].seen) == 0, "a distant task ran")
			tasks[next], next = distant(), (next+1)%distantTasks
		}
		time.Sleep(100 * ms)
	}
}
