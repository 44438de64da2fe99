package timeouts_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/scheduler"
)

// The model is a map from key to deadline.
func TestATableBehavesLikeAMapOfDeadlines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			table, r := recorded[int](t)
			model := map[int]time.Duration{}
			keys := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(0, 3000))
			durations := rapid.Map(rapid.Int64Range(-1, 40), func(n int64) time.Duration { return time.Duration(n) })
			set := func(t *rapid.T, key int, d time.Duration) {
				require.NoError(t, table.Set(key, d))
				model[key] = time.Since(r.start) + max(d, 0)
			}
			advance := func(t *rapid.T, d time.Duration) {
				got, want := r.after(d), calls[int]{}
				for key, deadline := range model {
					if deadline <= time.Since(r.start) {
						want[key] = []time.Duration{deadline}
						delete(model, key)
					}
				}
				require.Equal(t, want, got)
				require.Equal(t, len(model), table.Len())
			}
			t.Repeat(map[string]func(*rapid.T){
				"Set": func(t *rapid.T) { set(t, keys.Draw(t, "key"), durations.Draw(t, "d")) },
				"Set many": func(t *rapid.T) {
					first, spread := keys.Draw(t, "first"), rapid.IntRange(1, 100).Draw(t, "spread")
					for i := range rapid.IntRange(1, 2000).Draw(t, "count") {
						set(t, first+i, time.Duration(i%spread))
					}
				},
				"Cancel": func(t *rapid.T) {
					key := keys.Draw(t, "key")
					_, want := model[key]
					delete(model, key)
					require.Equal(t, want, table.Cancel(key))
				},
				"Due": func(t *rapid.T) {
					key := keys.Draw(t, "key")
					deadline, want := model[key]
					due, ok := table.Due(key)
					require.Equal(t, want, ok)
					if ok {
						require.Equal(t, deadline, due.Sub(r.start))
					}
				},
				"time passes": func(t *rapid.T) { advance(t, durations.Draw(t, "d")) },
				"":            func(t *rapid.T) { advance(t, 0) },
			})
			advance(t, time.Hour)
		})
	})
}

// Set, Cancel and expiry meet on one key at one instant. The outcome must be that of one of their orders.
func TestCallsAtTheInstantOfExpiryTakeSomeOrder(t *testing.T) {
	type outcome struct {
		cancelled, ranOld, ranNew bool
	}
	possible := []outcome{
		{ranOld: true, ranNew: true},    // expiry, Cancel, Set
		{ranOld: true, cancelled: true}, // expiry, Set, Cancel
		{cancelled: true, ranNew: true}, // Cancel, Set
		{cancelled: true},               // Set, Cancel
	}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			table, r := recorded[string](t)
			require.NoError(t, table.Set("key", time.Second))
			var got outcome
			var group sync.WaitGroup
			for _, call := range []func(){
				func() { got.cancelled = table.Cancel("key") },
				func() { assert.NoError(t, table.Set("key", time.Second)) },
			} {
				yields := rapid.IntRange(0, 5).Draw(t, "yields")
				group.Go(func() {
					time.Sleep(time.Second)
					for range yields {
						runtime.Gosched()
					}
					call()
				})
			}
			group.Wait()
			times := r.after(time.Hour)["key"]
			if got.ranOld = len(times) > 0 && times[0] == time.Second; got.ranOld {
				times = times[1:]
			}
			if got.ranNew = len(times) > 0; got.ranNew {
				require.Equal(t, []time.Duration{2 * time.Second}, times)
			}
			require.Contains(t, possible, got)
		})
	})
}

func TestOnTheRealClockADeadlineIsCancelledOrRunsOnceAndNeverEarly(t *testing.T) {
	s := newScheduler(t, scheduler.Config{})
	ran := make(chan time.Time, 1)
	table := newTable(t, s, func(context.Context, string) error { ran <- time.Now(); return nil })

	var cancelled atomic.Int64
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		d := time.Duration(random.IntN(50_000))
		earliest := time.Now().Add(d)
		require.NoError(t, table.Set("key", d))

		cancelled.Store(0)
		var group sync.WaitGroup
		cancelAt := earliest.Add(time.Duration(random.IntN(60_000) - 20_000))
		for range 2 {
			group.Go(func() {
				for time.Now().Before(cancelAt) {
					runtime.Gosched()
				}
				if table.Cancel("key") {
					cancelled.Add(1)
				}
			})
		}
		group.Wait()
		require.LessOrEqual(t, cancelled.Load(), int64(1))
		if cancelled.Load() == 0 {
			require.False(t, (<-ran).Before(earliest))
		}
	}
	require.NoError(t, s.Shutdown(t.Context()))
	assert.Empty(t, ran, "fn was called for a cancelled deadline, or twice")
}

func TestOnTheRealClockTheLastSetOfARaceIsNotLost(t *testing.T) {
	ran := make(chan time.Time, 1000)
	table := newTable(t, newScheduler(t, scheduler.Config{}), func(context.Context, string) error { ran <- time.Now(); return nil })
	for range 100 {
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() {
				for i := range 50 {
					assert.NoError(t, table.Set("key", time.Duration(i%3)*time.Microsecond))
					runtime.Gosched()
					table.Cancel("key")
				}
			})
		}
		group.Wait()
		earliest := time.Now().Add(100 * time.Microsecond)
		require.NoError(t, table.Set("key", 100*time.Microsecond))
		for (<-ran).Before(earliest) { // A lost key would block here.
			continue
		}
	}
}
