package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	goleak.VerifyTestMain(m)
}

const (
	ms     = time.Millisecond
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

var errBoom = errors.New("boom")

func nothing(context.Context) error { return nil }

// triggerFunc is a user's own trigger.
type triggerFunc func(trigger.State) (time.Time, bool)

func (f triggerFunc) Next(s trigger.State) (time.Time, bool) { return f(s) }

// rig is a scheduler in virtual time, with a journal of what its jobs did.
type rig struct {
	*Scheduler
	t     *testing.T
	start time.Time

	mu      sync.Mutex
	journal []string
	log     bytes.Buffer
}

// virtually runs test in a bubble, at midnight UTC on 1 January 2000, and then shuts down.
func virtually(t *testing.T, cfg Config, test func(*rig)) {
	t.Helper()
	virtuallyOn(t, cfg, func() func() time.Time { return nil }, test)
}

func virtuallyOn(t *testing.T, cfg Config, clock func() func() time.Time, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, start: time.Now()}
		cfg.Location = cmp.Or(cfg.Location, time.UTC)
		cfg.Logger = slog.New(slog.NewTextHandler(r, nil))
		r.Scheduler = newScheduler(cfg, clock())
		defer func() {
			assert.NoError(t, r.Shutdown(context.Background()))
			stats := r.Stats()
			assert.Zero(t, stats.Tasks+stats.Queued+stats.Running, "left after Shutdown: %+v", stats)
		}()
		test(r)
	})
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// note writes "what@when" in the journal.
func (r *rig) note(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal = append(r.journal, fmt.Sprintf("%s@%v", what, time.Since(r.start)))
}

// job notes its start, with the due time if it is late and the attempt if it is
// a retry. It then takes the given time and returns err, unless its context ends.
func (r *rig) job(label string, takes time.Duration, err error) Job {
	return func(ctx context.Context) error {
		run, _ := RunFrom(ctx)
		what := label
		if run.Attempt > 1 {
			what += fmt.Sprintf("#%d", run.Attempt)
		} else if !run.Due.Equal(time.Now()) {
			what += fmt.Sprintf("(due %v)", run.Due.Sub(r.start))
		}
		r.note(what)
		if takes == 0 {
			return err
		}
		select {
		case <-time.After(takes):
			return err
		case <-ctx.Done():
			r.note(label + " stopped")
			return ctx.Err()
		}
	}
}

func (r *rig) quick(label string) Job { return r.job(label, 0, nil) }

// slowOnce is job, but only its first run takes time.
func (r *rig) slowOnce(label string, takes time.Duration) Job {
	return func(ctx context.Context) error {
		job := r.job(label, takes, nil)
		takes = 0
		return job(ctx)
	}
}

func (r *rig) add(t trigger.Trigger, job Job, opts ...Option) *Task {
	r.t.Helper()
	task, err := r.Schedule(t, job, opts...)
	require.NoError(r.t, err)
	return task
}

func (r *rig) after(d time.Duration, job Job, opts ...Option) *Task {
	r.t.Helper()
	task, err := r.After(d, job, opts...)
	require.NoError(r.t, err)
	return task
}

// noteEvents journals the events of the given kinds.
func (r *rig) noteEvents(kinds ...EventKind) {
	for _, kind := range kinds {
		r.Subscribe(func(e Event) {
			if e.Kind == kind {
				r.note(fmt.Sprintf("%v %v", e.Kind, e.Due.Sub(r.start)))
			}
		})
	}
}

// until lets everything happen up to and including the given time since the start.
func (r *rig) until(d time.Duration) {
	time.Sleep(time.Until(r.start.Add(d)))
	synctest.Wait()
}

// take returns the journal, and starts a new one.
func (r *rig) take() []string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	journal := r.journal
	r.journal = nil
	return journal
}

func (r *rig) want(journal ...string) {
	r.t.Helper()
	assert.Equal(r.t, journal, r.take())
}

func (r *rig) wantAnyOrder(journal ...string) {
	r.t.Helper()
	assert.ElementsMatch(r.t, journal, r.take())
}

func (r *rig) wantResult(task *Task, want error) {
	r.t.Helper()
	assert.ErrorIs(r.t, task.Wait(r.t.Context()), want)
}

// eachOneShot runs test for every way in which a one-shot is held.
func eachOneShot(t *testing.T, cfg Config, test func(r *rig, in func(time.Duration, Job, ...Option) *Task)) {
	for name, in := range map[string]func(*rig, time.Duration, Job, []Option) *Task{
		"After": func(r *rig, d time.Duration, job Job, opts []Option) *Task { return r.after(d, job, opts...) },
		"At": func(r *rig, d time.Duration, job Job, opts []Option) *Task {
			return r.add(trigger.At(time.Now().Add(d)), job, opts...)
		},
		"named": func(r *rig, d time.Duration, job Job, opts []Option) *Task {
			return r.add(trigger.After(d), job, append(opts, Name(fmt.Sprint(r.Stats().Tasks, d, time.Now())))...)
		},
		"wrapped": func(r *rig, d time.Duration, job Job, opts []Option) *Task {
			return r.add(trigger.StartAfter(trigger.After(0), d), job, opts...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, cfg, func(r *rig) {
				test(r, func(d time.Duration, job Job, opts ...Option) *Task { return in(r, d, job, opts) })
			})
		})
	}
}

// eachPause runs test for a pause of the task, and for a pause of the whole scheduler.
func eachPause(t *testing.T, cfg Config, test func(r *rig, pause, resume func(*Task))) {
	t.Run("task", func(t *testing.T) {
		virtually(t, cfg, func(r *rig) { test(r, (*Task).Pause, (*Task).Resume) })
	})
	t.Run("scheduler", func(t *testing.T) {
		virtually(t, cfg, func(r *rig) { test(r, func(*Task) { r.Pause() }, func(*Task) { r.Resume() }) })
	})
}
