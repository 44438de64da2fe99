package scheduler_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/trigger"
)

// The test makes random calls on real tasks and on their models, and compares the
// journals after each. A job returns only when the test says so, which is one of the calls.
//
// Every duration is whole seconds, and every call comes at a millisecond of its own.
// So no call races with a timer, and the outcome is exact.
func TestTheSchedulerAgreesWithAModelOfTheManual(t *testing.T) {
	for name, overlap := range map[string]scheduler.Overlap{
		"OverlapWait": scheduler.OverlapWait, "OverlapSkip": scheduler.OverlapSkip, "OverlapReplace": scheduler.OverlapReplace,
	} {
		for misfireName, misfire := range map[string]scheduler.Misfire{
			"MisfireRunOnce": scheduler.MisfireRunOnce, "MisfireRunAll": scheduler.MisfireRunAll, "MisfireSkip": scheduler.MisfireSkip,
		} {
			t.Run(name+"/"+misfireName, rapid.MakeCheck(func(t *rapid.T) {
				rapid.SyncTest(t, func(t *rapid.T) { checkAgainstModel(t, overlap, misfire) })
			}))
		}
	}
}

func checkAgainstModel(t *rapid.T, overlap scheduler.Overlap, misfire scheduler.Misfire) {
	s := newObservedScheduler()
	defer func() {
		close(s.stop)
		require.NoError(t, s.Shutdown(context.Background()))
	}()

	var models []*model
	var tasks []*scheduler.Task
	schedule := func() {
		m := drawModel(t, overlap, misfire)
		m.schedulerPaused = s.Stats().Paused
		task, err := s.Schedule(m.trigger, s.job, scheduler.OnOverlap(overlap), scheduler.OnMisfire(misfire),
			scheduler.Grace(m.grace), scheduler.Retry(m.retry), scheduler.Concurrency(m.concurrency))
		require.NoError(t, err)
		models = append(models, m)
		tasks = append(tasks, task)
	}
	compare := func() {
		synctest.Wait()
		var live, running int
		for i, m := range models {
			m.advance(time.Now())
			slices.Sort(m.journal)
			require.Equal(t, m.journal, s.takeJournal(tasks[i]), "task %d", i)
			for _, line := range m.journal {
				t.Logf("task %d: %s", i, line)
			}
			m.journal = nil
			running += len(m.underWay())
			if !m.ended {
				live++
			}
		}
		require.Equal(t, live, s.Stats().Tasks, "live tasks")
		require.Equal(t, running, s.Stats().Running, "attempts under way")
	}

	for range rapid.IntRange(1, 2).Draw(t, "tasks") {
		schedule()
	}
	compare()
	call := func(t *rapid.T) {
		time.Sleep(drawSeconds(t, "wait", 0, 7) + time.Millisecond)
		compare()
		i := rapid.IntRange(max(0, len(models)-2), len(models)-1).Draw(t, "task")
		m, task := models[i], tasks[i]
		name := rapid.SampledFrom(modelCalls).Draw(t, "call")
		t.Logf("task %d: %s %s", i, time.Now().Format(journalTime), name)

		switch name {
		case "succeed", "fail":
			if runs := m.underWay(); len(runs) > 0 {
				run := runs[rapid.IntRange(0, len(runs)-1).Draw(t, "run")]
				m.endAttempt(run, name == "fail")
				s.result(task, run.due) <- map[string]error{"fail": errors.New("boom")}[name]
			} else if m.ended {
				schedule()
			}
		case "RunNow":
			require.Equal(t, errDoneIf(m.ended), task.RunNow())
			if m.runNow.IsZero() {
				m.runNow = m.now
			}
		case "Pause", "Resume":
			map[string]func(){"Pause": task.Pause, "Resume": task.Resume}[name]()
			m.setPause(&m.taskPaused, name == "Pause")
		case "Pause all", "Resume all":
			map[string]func(){"Pause all": s.Pause, "Resume all": s.Resume}[name]()
			for _, m := range models {
				m.setPause(&m.schedulerPaused, name == "Pause all")
			}
		case "Interrupt":
			task.Interrupt()
			for _, run := range slices.Clone(m.runs) {
				m.interrupt(run)
			}
		case "Reschedule":
			m.setTrigger(drawTrigger(t))
			require.Equal(t, errDoneIf(m.ended), task.Reschedule(m.trigger))
		case "Cancel":
			oneShotHasRun := task.Info().OneShot && m.state.Runs > 0
			require.Equal(t, !m.ended && !oneShotHasRun, task.Cancel())
			m.ended = true
		}
		compare()
	}
	t.Repeat(map[string]func(*rapid.T){"call": call})
}

func errDoneIf(ended bool) error {
	if ended {
		return scheduler.ErrDone
	}
	return nil
}

// modelCalls repeats the calls that should come more often.
var modelCalls = []string{
	"succeed", "fail", "RunNow", "Resume", "Pause", "Resume all", "succeed", "fail", "Resume", "Resume all",
	"Pause all", "Interrupt", "Reschedule", "Cancel", "succeed", "fail",
}

func drawSeconds(t *rapid.T, label string, least, most int) time.Duration {
	return time.Duration(rapid.IntRange(least, most).Draw(t, label)) * time.Second
}

func drawModel(t *rapid.T, overlap scheduler.Overlap, misfire scheduler.Misfire) *model {
	m := &model{
		overlap:     overlap,
		misfire:     misfire,
		grace:       drawSeconds(t, "grace", 1, 6),
		retry:       scheduler.RetryPolicy{Attempts: rapid.IntRange(1, 4).Draw(t, "attempts"), Delay: drawSeconds(t, "delay", 0, 3)},
		concurrency: rapid.IntRange(1, 3).Draw(t, "concurrency"),
		now:         time.Now(),
	}
	if rapid.Bool().Draw(t, "has MaxDelay") {
		m.retry.MaxDelay = m.retry.Delay + time.Second
	}
	m.setTrigger(drawTrigger(t))
	return m
}

func drawTrigger(t *rapid.T) trigger.Trigger {
	period := drawSeconds(t, "period", 2, 6)
	triggers := []trigger.Trigger{
		trigger.FixedRate(period),
		struct{ trigger.Trigger }{trigger.FixedRate(period)}, // a user's own type, which the scheduler calls outside its lock
		trigger.After(period),
		trigger.FixedDelay(period),
		trigger.FixedDelayFromStart(period),
		trigger.Cron("*/3 * * * * *"),
		trigger.Limit(trigger.FixedRate(period), 3),
		trigger.Until(trigger.FixedRate(period), time.Now().Add(3*period)),
	}
	return rapid.SampledFrom(triggers).Draw(t, "trigger")
}

// An observedScheduler keeps a journal for each task, and has a job that returns on request.
type observedScheduler struct {
	*scheduler.Scheduler
	stop chan struct{} // closing it makes every job return

	mu       sync.Mutex
	journals map[*scheduler.Task][]string
	results  map[observedRun]chan error
}

type observedRun struct {
	task *scheduler.Task
	due  int64
}

func newObservedScheduler() *observedScheduler {
	s := &observedScheduler{
		Scheduler: scheduler.New(scheduler.Config{Logger: slog.New(slog.DiscardHandler)}),
		stop:      make(chan struct{}),
		journals:  map[*scheduler.Task][]string{},
		results:   map[observedRun]chan error{},
	}
	s.Subscribe(func(e scheduler.Event) { s.note(e.Task, e.Kind.String(), e.Due, e.Attempt) })
	return s
}

func (s *observedScheduler) job(ctx context.Context) error {
	run, _ := scheduler.RunFrom(ctx)
	for interrupted := ctx.Done(); ; interrupted = nil {
		select {
		case <-interrupted:
			s.note(run.Task, "interrupted", run.Due, run.Attempt)
		case err := <-s.result(run.Task, run.Due):
			return err
		case <-s.stop:
			return nil
		}
	}
}

// result returns the channel from which the job of a run takes what it returns.
func (s *observedScheduler) result(task *scheduler.Task, due time.Time) chan error {
	s.mu.Lock()
	defer s.mu.Unlock()
	run := observedRun{task, due.UnixNano()}
	if s.results[run] == nil {
		s.results[run] = make(chan error, 1)
	}
	return s.results[run]
}

func (s *observedScheduler) note(task *scheduler.Task, what string, due time.Time, attempt int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journals[task] = append(s.journals[task], entry(time.Now(), what, due, attempt))
}

// takeJournal returns a task's journal in order of time, and starts a new one.
func (s *observedScheduler) takeJournal(task *scheduler.Task) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	journal := s.journals[task]
	delete(s.journals, task)
	slices.Sort(journal)
	return journal
}
