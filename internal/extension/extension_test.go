package extension_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/internal/extension"
	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/trigger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAStartedTaskHasTheGivenDueTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scheduler.New(scheduler.Config{})
		host := extension.HostOf(s)
		start, err := host.Starter(nil, func(int) {})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		instant, want := host.Elapsed(), time.Now()
		time.Sleep(time.Second)

		var run scheduler.Run
		start(func(ctx context.Context) error { run, _ = scheduler.RunFrom(ctx); return nil }, instant)
		require.NoError(t, s.Shutdown(t.Context()))
		assert.WithinDuration(t, want, run.Due, 0)
		assert.WithinDuration(t, want, host.Time(instant), 0)

		start(func(context.Context) error { t.Error("a task ran after Shutdown"); return nil }, instant)
		synctest.Wait()
		assert.Zero(t, s.Stats().Tasks)
	})
}

func TestOnQueueFollowsATaskHoweverItLeavesTheQueue(t *testing.T) {
	ways := map[string]func(*scheduler.Scheduler, *scheduler.Task){
		"it runs":           func(s *scheduler.Scheduler, _ *scheduler.Task) { s.Resume() },
		"it is missed":      func(s *scheduler.Scheduler, _ *scheduler.Task) { time.Sleep(time.Hour); s.Resume() },
		"it is cancelled":   func(_ *scheduler.Scheduler, task *scheduler.Task) { task.Cancel() },
		"it is paused":      func(_ *scheduler.Scheduler, task *scheduler.Task) { task.Pause() },
		"it is pushed back": func(_ *scheduler.Scheduler, task *scheduler.Task) { _ = task.Reschedule(trigger.After(time.Hour)) },
		"it is given a time": func(_ *scheduler.Scheduler, task *scheduler.Task) {
			_ = task.Reschedule(trigger.At(time.Now().Add(time.Hour)))
		},
		"Shutdown": func(s *scheduler.Scheduler, _ *scheduler.Task) { _ = s.Shutdown(context.Background()) },
	}
	for name, leave := range ways {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := scheduler.New(scheduler.Config{Logger: slog.New(slog.DiscardHandler)})
				host := extension.HostOf(s)
				var queued atomic.Int64
				opts := []scheduler.Option{
					scheduler.OnMisfire(scheduler.MisfireSkip),
					scheduler.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: time.Second}),
				}
				start, err := host.Starter(opts, func(change int) { queued.Add(int64(change)) })
				require.NoError(t, err)
				s.Pause()
				start(func(context.Context) error { return errors.New("failed") }, host.Elapsed())
				assert.EqualValues(t, 1, queued.Load())

				for task := range s.Tasks() {
					leave(s, task)
				}
				time.Sleep(time.Minute)
				assert.Zero(t, queued.Load())
				require.NoError(t, s.Shutdown(t.Context()))
				assert.Zero(t, queued.Load())
			})
		})
	}
}

func TestShutdownCallsItsHooksInOrderWhileTheSchedulerIsOpen(t *testing.T) {
	s := scheduler.New(scheduler.Config{})
	host := extension.HostOf(s)
	var called []string
	add := func(name string) (remove func()) {
		remove, err := host.BeforeShutdown(func(ctx context.Context) {
			called = append(called, name)
			assert.Equal(t, t.Context(), ctx)
			_, err := s.After(time.Hour, func(context.Context) error { return nil })
			assert.NoError(t, err)
			_, err = host.BeforeShutdown(func(context.Context) {})
			assert.ErrorIs(t, err, scheduler.ErrShutdown)
		})
		require.NoError(t, err)
		return remove
	}
	add("first")
	remove := add("removed")
	add("last")
	remove()
	remove()

	require.NoError(t, s.Shutdown(t.Context()))
	assert.Equal(t, []string{"first", "last"}, called)
}
