package timeouts_test

import (
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/timeouts"
)

// stops are the two ways to stop a table, each with what Set then returns.
var stops = map[string]struct {
	stop    func(*scheduler.Scheduler, *timeouts.Table[int])
	refusal error
}{
	"Close":    {func(_ *scheduler.Scheduler, table *timeouts.Table[int]) { table.Close() }, scheduler.ErrDone},
	"Shutdown": {func(s *scheduler.Scheduler, _ *timeouts.Table[int]) { _ = s.Shutdown(context.Background()) }, scheduler.ErrShutdown},
}

func TestStoppingDropsTheKeysThatWaitAndRunsThoseThatAreDue(t *testing.T) {
	for name, way := range stops {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newScheduler(t, scheduler.Config{Workers: 1})
				r := newRecorder[int]()
				table := newTable(t, s, func(ctx context.Context, key int) error {
					time.Sleep(time.Second)
					assert.NoError(t, ctx.Err())
					return r.record(ctx, key)
				})
				const justDue, waiting = -1, -2
				setMany(t, table, manyKeys, 0)
				synctest.Wait()
				require.NoError(t, table.Set(waiting, 1))
				require.NoError(t, table.Set(justDue, 0))

				way.stop(s, table)
				way.stop(s, table)
				assert.ErrorIs(t, table.Set(1, 0), way.refusal)
				assert.Zero(t, table.Len())
				assert.False(t, table.Cancel(waiting))
				got := r.after(year)
				assert.Equal(t, manyKeys+1, len(got))
				assert.Empty(t, got[waiting])
			})
		})
	}
}

func TestEverySetOfZeroThatBeatsAStopRuns(t *testing.T) {
	for name, way := range stops {
		t.Run(name, func(t *testing.T) {
			for range 30 {
				s := newScheduler(t, scheduler.Config{})
				var accepted, ran atomic.Int64
				running := make(chan struct{})
				table := newTable(t, s, func(context.Context, int) error {
					if ran.Add(1) == 1 {
						close(running)
					}
					return nil
				})
				var group sync.WaitGroup
				group.Go(func() {
					for key := 0; key < 1000 && table.Set(key, 0) == nil; key++ {
						accepted.Add(1)
						runtime.Gosched()
					}
				})
				<-running
				group.Go(func() { way.stop(s, table) })
				require.NoError(t, s.Shutdown(t.Context()))
				ranByShutdown := ran.Load()
				group.Wait()
				assert.Equal(t, accepted.Load(), ranByShutdown)
			}
		})
	}
}

func TestCloseLeavesTheSchedulerAndItsOtherTablesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := newScheduler(t, scheduler.Config{}), newRecorder[string]()
		closed, open := newTable(t, s, r.record), newTable(t, s, r.record)
		require.NoError(t, closed.Set("key", time.Second))
		require.NoError(t, open.Set("key", time.Minute))
		closed.Close()
		assert.Equal(t, calls[string]{"key": {time.Minute}}, r.after(year))
	})
}

func TestSetSaysThatTheTableIsClosed(t *testing.T) {
	table := newTable(t, newScheduler(t, scheduler.Config{}), ignore[int])
	table.Close()
	assert.EqualError(t, table.Set(1, 0), "timeouts: the table is closed")
}

func TestShutdownOfAPausedSchedulerDropsTheKeysThatAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := newScheduler(t, scheduler.Config{}), newRecorder[int]()
		s.Pause()
		require.NoError(t, newTable(t, s, r.record).Set(1, time.Second))
		pass(time.Minute)
		require.NoError(t, s.Shutdown(t.Context()))
		assert.Empty(t, r.after(year))
	})
}

func TestFnMayShutTheSchedulerDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(t, scheduler.Config{})
		result := make(chan error)
		table := newTable(t, s, func(ctx context.Context, _ int) error { result <- s.Shutdown(ctx); return nil })
		require.NoError(t, table.Set(1, time.Second))
		assert.NoError(t, <-result)
		assert.ErrorIs(t, table.Set(1, time.Second), scheduler.ErrShutdown)
	})
}

func TestTheSchedulerLetsGoOfAClosedTable(t *testing.T) {
	table := newTable(t, newScheduler(t, scheduler.Config{}), ignore[int])
	pointer := weak.Make(table)
	table.Close()
	// The runtime drops a stopped timer lazily, and the timer refers to the table until then.
	assert.Eventually(t, func() bool {
		runtime.GC()
		return pointer.Value() == nil
	}, 10*time.Second, time.Millisecond)
}

func TestATableThatNobodyClosesLeaksNothing(t *testing.T) {
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd") // Other systems have no such folder, and alarms use no descriptor there.
		return len(entries)
	}
	descriptors() // The first use of a file opens the runtime's poller.
	before := descriptors()

	ran := make(chan int)
	table := newTable(t, scheduler.New(scheduler.Config{}), func(_ context.Context, key int) error { ran <- key; return nil })
	pointer := weak.Make(table)
	require.NoError(t, table.Set(1, 20*time.Millisecond))
	runtime.GC()
	assert.Equal(t, 1, <-ran, "a key that waits keeps its table alive")

	assert.Eventually(t, func() bool {
		runtime.GC()
		return pointer.Value() == nil && descriptors() <= before
	}, 10*time.Second, time.Millisecond)
	goleak.VerifyNone(t)
}
