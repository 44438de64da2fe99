package timeouts_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
)

// manyKeys is more than a table lets wait as tasks.
const manyKeys = 20_000

func TestARunHasTheOptionsAndTheEventsOfATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		s := newScheduler(t, scheduler.Config{Workers: 1})
		var events []string
		s.Subscribe(func(e scheduler.Event) {
			assert.Equal(t, "orders", e.Task.Info().Group)
			assert.WithinDuration(t, start.Add(time.Minute), e.Due, 0)
			events = append(events, fmt.Sprint(time.Since(start), " ", e.Kind, " ", e.Err))
		})
		table := newTable(t, s, func(ctx context.Context, key int) error {
			assert.Equal(t, 7, key)
			if run, _ := scheduler.RunFrom(ctx); run.Attempt == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		}, scheduler.Group("orders"), scheduler.Timeout(time.Second), scheduler.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: 5 * time.Second}))
		require.NoError(t, table.Set(7, time.Minute))
		pass(time.Hour)
		assert.Equal(t, []string{"1m0s start <nil>", "1m1s retry key 7: context deadline exceeded", "1m6s start <nil>", "1m6s success <nil>"}, events)
	})
}

func TestAFailureCostsOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(t, scheduler.Config{Workers: 1})
		var failures []error
		s.Subscribe(func(e scheduler.Event) {
			if e.Kind == scheduler.EventFailure {
				failures = append(failures, e.Err)
			}
		})
		r := newRecorder[string]()
		table := newTable(t, s, func(ctx context.Context, key string) error {
			switch key {
			case "panic":
				panic("boom")
			case "exit":
				runtime.Goexit()
			case "error":
				return errors.ErrUnsupported
			}
			return r.record(ctx, key)
		})
		for i, key := range []string{"panic", "exit", "error", "good"} {
			require.NoError(t, table.Set(key, time.Duration(i)))
		}
		assert.Equal(t, calls[string]{"good": {3}}, r.after(time.Hour))
		require.Len(t, failures, 3)
		assert.ErrorAs(t, failures[0], new(*scheduler.PanicError))
		assert.ErrorAs(t, failures[1], new(*scheduler.PanicError))
		assert.ErrorIs(t, failures[2], errors.ErrUnsupported)
	})
}

func TestMaxTasksCountsOnlyDueKeysAndRefusesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(t, scheduler.Config{MaxTasks: 2})
		schedule := func() error {
			_, err := s.After(0, func(context.Context) error { return nil })
			return err
		}
		r := newRecorder[int]()
		table := newTable(t, s, func(ctx context.Context, key int) error {
			time.Sleep(time.Minute)
			return r.record(ctx, key)
		})
		setMany(t, table, 10, time.Second)
		assert.NoError(t, schedule())
		pass(time.Second)
		assert.ErrorIs(t, schedule(), scheduler.ErrFull)
		assert.Len(t, r.after(time.Minute), 10)
		assert.NoError(t, schedule())
	})
}

func TestKeysThatWaitForAWorkerHaveLeftAndRunEarliestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		s := newScheduler(t, scheduler.Config{Workers: 1})
		var order []int
		table := newTable(t, s, func(ctx context.Context, key int) error {
			run, _ := scheduler.RunFrom(ctx)
			assert.Equal(t, time.Duration(key), run.Due.Sub(start))
			assert.Equal(t, time.Hour, time.Since(start))
			order = append(order, key)
			return nil
		})
		s.Pause()
		for key := range manyKeys {
			require.NoError(t, table.Set(key, time.Duration(key)))
		}
		pass(time.Hour)
		assert.Empty(t, order)
		assert.Zero(t, table.Len())
		assert.False(t, table.Cancel(manyKeys-1))

		s.Resume()
		synctest.Wait()
		assert.Equal(t, manyKeys, len(order))
		assert.True(t, slices.IsSorted(order))
	})
}

func TestTasksThatNeverCallFnDoNotHoldUpLaterKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(t, scheduler.Config{})
		var missed atomic.Int64
		s.Subscribe(func(e scheduler.Event) {
			if e.Kind == scheduler.EventMissed {
				missed.Add(1)
			}
		})
		r := newRecorder[int]()
		table := newTable(t, s, r.record, scheduler.OnMisfire(scheduler.MisfireSkip))
		s.Pause()
		setMany(t, table, manyKeys, time.Second)
		require.NoError(t, table.Set(-1, time.Hour))
		pass(time.Hour)
		s.Resume()
		assert.Equal(t, calls[int]{-1: {time.Hour}}, r.after(time.Hour))
		assert.EqualValues(t, manyKeys, missed.Load())
	})
}

func TestAMillionKeysDueAtOnceAllRunWithinThePoolsBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys, workers = 1_000_000, 8
		s := newScheduler(t, scheduler.Config{Workers: workers})
		ran := make([]uint8, keys)
		var entered atomic.Int64
		release := make(chan struct{})
		table := newTable(t, s, func(_ context.Context, key int) error {
			entered.Add(1)
			<-release
			ran[key]++
			return nil
		})
		before, _ := liveHeap()
		setMany(t, table, keys, time.Minute)

		pass(time.Minute)
		assert.EqualValues(t, workers, entered.Load())
		assert.Zero(t, table.Len())
		assert.LessOrEqual(t, s.Stats().Queued, 8192)
		waiting, _ := liveHeap()
		assert.Less(t, waiting-before, 24*keys)

		close(release)
		synctest.Wait()
		assert.Equal(t, -1, slices.IndexFunc(ran, func(times uint8) bool { return times != 1 }))
		after, _ := liveHeap()
		assert.Less(t, after-before, keys)
	})
}

func TestTheLogOfAFailureNamesTheKey(t *testing.T) {
	var logged strings.Builder
	s := scheduler.New(scheduler.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))})
	table := newTable(t, s, func(context.Context, int) error { return errors.New("db down") })
	require.NoError(t, table.Set(1042, 0))
	require.NoError(t, s.Shutdown(t.Context()))
	assert.Contains(t, logged.String(), `error="key 1042: db down"`)
	assert.NotContains(t, logged.String(), "trigger=")
}

func TestMisfireSkipDiscardsAKeyThatIsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := newScheduler(t, scheduler.Config{}), newRecorder[int]()
		table := newTable(t, s, r.record, scheduler.OnMisfire(scheduler.MisfireSkip))
		s.Pause()
		require.NoError(t, table.Set(1, time.Second))
		require.NoError(t, table.Set(2, 9*time.Second))
		pass(10 * time.Second)
		s.Resume()
		assert.Equal(t, calls[int]{2: {10 * time.Second}}, r.after(year))
	})
}
