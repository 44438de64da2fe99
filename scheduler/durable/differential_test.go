package durable_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// tick is the unit of a scenario's durations. It is short, because a node polls in virtual time too.
const tick = 100 * ms

// Both engines get the same tasks and the same calls, in virtual time and through their
// public APIs only. They must make the same attempts and report the same dropped firings.
func TestBothEnginesApplyThePoliciesAlike(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, drawScenario(t).compareEngines) })
}

// A scenario is a task, what its attempts do, and the calls that are made on it.
// It is played with every pair of an overlap and a misfire policy.
type scenario struct {
	overlap  scheduler.Overlap
	misfire  scheduler.Misfire
	grace    time.Duration
	retry    scheduler.RetryPolicy
	trigger  trigger.Trigger
	attempts []plannedAttempt // The job goes round this list.
	calls    []plannedCall
}

type plannedAttempt struct {
	Ticks   int
	Fails   bool
	Lingers bool // It ignores its context.
}

type plannedCall struct {
	AfterTicks int
	Name       string
	Trigger    string // for Reschedule
}

func drawScenario(t *rapid.T) scenario {
	ticks := func(label string, most int) time.Duration {
		return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * tick
	}
	triggers := rapid.SampledFrom([]string{
		"@rate 200ms", "@rate 300ms", "@every 400ms", "* * * * * *", "@delay 200ms", "@delayFromStart 300ms",
		"@after 300ms", "@at 2000-01-01T00:00:00.5Z", "@rate 200ms; limit=4", "@rate 200ms; until=2000-01-01T00:00:01Z",
	})
	attempts := rapid.Custom(func(t *rapid.T) plannedAttempt {
		return plannedAttempt{rapid.IntRange(0, 7).Draw(t, "ticks"), rapid.Bool().Draw(t, "fails"), rapid.Bool().Draw(t, "lingers")}
	})
	calls := rapid.Custom(func(t *rapid.T) plannedCall {
		c := plannedCall{AfterTicks: rapid.IntRange(0, 7).Draw(t, "ticks")}
		c.Name = rapid.SampledFrom([]string{"Pause", "Resume", "RunNow", "Resume", "Interrupt", "Reschedule"}).Draw(t, "name")
		if c.Name == "Reschedule" {
			c.Trigger = triggers.Draw(t, "trigger")
		}
		return c
	})

	var sc scenario
	sc.trigger = parseTrigger(t, triggers.Draw(t, "trigger"))
	sc.grace = ticks("grace", 5)
	sc.retry = scheduler.RetryPolicy{Attempts: rapid.IntRange(1, 4).Draw(t, "most attempts"), Delay: ticks("delay", 2)}
	sc.retry.MaxDelay = sc.retry.Delay * time.Duration(rapid.IntRange(0, 3).Draw(t, "MaxDelay in delays"))
	sc.attempts = rapid.SliceOfN(attempts, 1, 6).Draw(t, "attempts")
	sc.calls = rapid.SliceOfN(calls, 0, 16).Draw(t, "calls")
	return sc
}

func parseTrigger(t *rapid.T, text string) trigger.Trigger {
	parsed, err := trigger.Parse(text)
	require.NoError(t, err)
	return parsed
}

func (sc scenario) compareEngines(t *rapid.T) {
	node := newSilentNode(t)
	ctx, stopJobs := context.WithCancel(context.Background())
	defer stopJobs()

	type pair struct {
		name         string
		core, stored scenarioTask
	}
	var pairs []pair
	for _, sc.overlap = range []scheduler.Overlap{scheduler.OverlapWait, scheduler.OverlapSkip, scheduler.OverlapReplace} {
		for _, sc.misfire = range []scheduler.Misfire{scheduler.MisfireRunOnce, scheduler.MisfireRunAll, scheduler.MisfireSkip} {
			name := fmt.Sprintf("overlap %v, misfire %v", sc.overlap, sc.misfire)
			pairs = append(pairs, pair{name, sc.onScheduler(ctx, t), sc.onNode(ctx, t, node, name)})
		}
	}

	for _, c := range sc.calls {
		// The extra millisecond keeps each call from racing with a timer.
		time.Sleep(time.Duration(c.AfterTicks)*tick + ms)
		synctest.Wait()
		t.Logf("%s %s %s", clockTime(time.Now()), c.Name, c.Trigger)
		for _, p := range pairs {
			// Only a durable task can be started again once it has ended.
			if err := p.core.call(c); !errors.Is(err, scheduler.ErrDone) {
				require.NoError(t, err)
				require.NoError(t, p.stored.call(c))
			}
		}
	}
	time.Sleep(10*tick + ms)
	synctest.Wait()
	for _, p := range pairs {
		require.Equal(t, p.core.journal(), p.stored.journal(), "%s: expected is the scheduler, and actual the node", p.name)
	}
}

// A scenarioTask is a scenario's task in one of the engines.
type scenarioTask struct {
	call    func(plannedCall) error
	journal func() []string // the attempts and the dropped firings so far, sorted
}

func clockTime(t time.Time) string { return t.UTC().Format("05.000000") }

func attemptLine(at time.Time, what string, due time.Time, attempt int) string {
	return fmt.Sprintf("%s %s due=%s attempt=%d", clockTime(at), what, clockTime(due), attempt)
}

func droppedLine(why string, due time.Time) string { return clockTime(due) + " " + why }

// A plannedJob does what a scenario's attempts say, and notes when each starts.
type plannedJob struct {
	scenario
	stop <-chan struct{}

	mu     sync.Mutex
	starts []string
}

func (j *plannedJob) run(ctx context.Context, due time.Time, attempt int) error {
	j.mu.Lock()
	n := len(j.starts)
	j.starts = append(j.starts, attemptLine(time.Now(), "start", due, attempt))
	j.mu.Unlock()

	plan := j.attempts[n%len(j.attempts)]
	// The extra microseconds keep the end of an attempt from racing with a due time.
	length := time.Duration(plan.Ticks)*tick + 3*time.Microsecond
	interrupted := ctx.Done()
	if plan.Lingers {
		interrupted = nil
	}
	select {
	case <-time.After(length):
	case <-j.stop:
	case <-interrupted:
		return ctx.Err()
	}
	if plan.Fails {
		return errors.New("planned failure")
	}
	return nil
}

func (j *plannedJob) started() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.starts)
}

func newSilentScheduler(t *rapid.T) *scheduler.Scheduler {
	s := scheduler.New(scheduler.Config{Location: time.UTC, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { require.NoError(t, s.Shutdown(context.Background())) })
	return s
}

func newSilentNode(t *rapid.T) *durable.Node {
	db, err := memory.connect()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	node, err := durable.Open(context.Background(), newSilentScheduler(t), durable.SQLite(db), durable.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, node.Shutdown(context.Background())) })
	return node
}

func (sc scenario) onScheduler(ctx context.Context, t *rapid.T) scenarioTask {
	type event struct {
		scheduler.Event
		at, followingDue time.Time
	}
	job := &plannedJob{scenario: sc, stop: ctx.Done()}
	var (
		mu          sync.Mutex // guards the rest
		events      []event
		when, start = sc.trigger, time.Now()
	)
	s := newSilentScheduler(t)
	s.Subscribe(func(e scheduler.Event) {
		mu.Lock()
		defer mu.Unlock()
		following, _ := when.Next(trigger.State{Start: start, After: e.Due})
		events = append(events, event{e, time.Now(), following})
	})
	task, err := s.Schedule(sc.trigger, func(ctx context.Context) error {
		run, _ := scheduler.RunFrom(ctx)
		return job.run(ctx, run.Due, run.Attempt)
	}, scheduler.OnOverlap(sc.overlap), scheduler.OnMisfire(sc.misfire), scheduler.Grace(sc.grace), scheduler.Retry(sc.retry))
	require.NoError(t, err)

	call := func(c plannedCall) error {
		switch c.Name {
		case "RunNow":
			return task.RunNow()
		case "Reschedule":
			mu.Lock()
			when, start = parseTrigger(t, c.Trigger), time.Now()
			mu.Unlock()
			return task.Reschedule(when)
		}
		map[string]func(){"Pause": task.Pause, "Resume": task.Resume, "Interrupt": task.Interrupt}[c.Name]()
		return nil
	}
	journal := func() []string {
		mu.Lock()
		defer mu.Unlock()
		lines := job.started()
		executing := false
		for _, e := range events {
			switch e.Kind {
			case scheduler.EventStart:
				executing = true
			case scheduler.EventSuccess, scheduler.EventRetry, scheduler.EventFailure:
				if executing { // Otherwise it is a dropped retry, which neither journal lists.
					lines = append(lines, attemptLine(e.at, e.Kind.String(), e.Due, e.Attempt))
				}
				executing = false
			case scheduler.EventSkipped:
				lines = append(lines, droppedLine("skipped", e.Due))
			case scheduler.EventMissed:
				// The event gives the first due time that passed, and the history the first that was dropped.
				firstRan := slices.Contains(lines, attemptLine(e.at, "start", e.Due, 1))
				switch {
				case sc.misfire == scheduler.MisfireRunAll: // It drops none.
				case firstRan:
					lines = append(lines, droppedLine("missed", e.followingDue))
				default:
					lines = append(lines, droppedLine("missed", e.Due))
				}
			}
		}
		slices.Sort(lines)
		return lines
	}
	return scenarioTask{call, journal}
}

func (sc scenario) onNode(ctx context.Context, t *rapid.T, node *durable.Node, key string) scenarioTask {
	job := &plannedJob{scenario: sc, stop: ctx.Done()}
	handler, err := durable.Handle(node, key, func(ctx context.Context, _ string) error {
		run, _ := durable.RunFrom(ctx)
		return job.run(ctx, run.Due, run.Attempt)
	}, durable.OnOverlap(sc.overlap), durable.OnMisfire(sc.misfire), durable.Grace(sc.grace), durable.Retry(sc.retry))
	require.NoError(t, err)
	require.NoError(t, handler.Schedule(ctx, key, sc.trigger, ""))

	call := func(c plannedCall) error {
		if c.Name == "Reschedule" {
			return node.Reschedule(ctx, key, parseTrigger(t, c.Trigger))
		}
		return map[string]func(context.Context, string) error{
			"Pause": node.Pause, "Resume": node.Resume, "RunNow": node.RunNow, "Interrupt": node.Interrupt,
		}[c.Name](ctx, key)
	}
	journal := func() []string {
		records, err := node.History(ctx, durable.HistoryQuery{Key: key, Limit: 1000})
		require.NoError(t, err)
		lines := job.started()
		for _, r := range records {
			switch {
			case r.Outcome == durable.OutcomeSkipped || r.Outcome == durable.OutcomeMissed:
				lines = append(lines, droppedLine(string(r.Outcome), r.Due))
			case r.Outcome != durable.OutcomeInterrupted:
				lines = append(lines, attemptLine(r.Ended, string(r.Outcome), r.Due, r.Attempt))
			case r.Node != "": // Without a node it is a dropped retry.
				lines = append(lines, attemptLine(r.Ended, "failure", r.Due, r.Attempt))
			}
		}
		slices.Sort(lines)
		return lines
	}
	return scenarioTask{call, journal}
}
