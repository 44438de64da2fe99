package timeouts_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/scheduler"
)

// absent stands for the time that is left to a key that is not in the table.
const absent time.Duration = -1

// racingCall is a call of Set or Cancel, with its result.
type racingCall struct {
	isCancel  bool
	d         time.Duration // the argument of Set
	cancelled bool          // the result of Cancel
}

// someOrderExplains is the model of one key at one instant. It reports whether the calls and
// so many expiries, taken one at a time, can change the time left to the key from left to want.
func someOrderExplains(left, want time.Duration, pending []racingCall, expiries int) bool {
	if left == 0 && expiries > 0 && someOrderExplains(absent, want, pending, expiries-1) {
		return true
	}
	for i, call := range pending {
		next := call.d
		if call.isCancel {
			if call.cancelled != (left != absent) {
				continue
			}
			next = absent
		}
		if someOrderExplains(next, want, slices.Concat(pending[:i], pending[i+1:]), expiries) {
			return true
		}
	}
	return len(pending) == 0 && expiries == 0 && left == want && left != 0
}

func TestSetCancelAndExpiryThatRaceOnOneKeyTakeSomeOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			table, r := recorded[string](t)
			timeLeft := func() time.Duration {
				if due, ok := table.Due("key"); ok {
					return time.Until(due)
				}
				return absent
			}
			for range 30 {
				// The calls bound after a nanosecond, which is often the instant of the key's expiry.
				left := max(timeLeft()-1, absent)
				racing := make([]racingCall, rapid.IntRange(0, 4).Draw(t, "calls"))
				var group sync.WaitGroup
				for i := range racing {
					call := &racing[i]
					call.isCancel = rapid.Bool().Draw(t, "isCancel")
					call.d = time.Duration(rapid.IntRange(0, 2).Draw(t, "d"))
					yields := rapid.IntRange(0, 5).Draw(t, "yields")
					group.Go(func() {
						time.Sleep(time.Nanosecond)
						for range yields {
							runtime.Gosched()
						}
						if call.isCancel {
							call.cancelled = table.Cancel("key")
						} else {
							assert.NoError(t, table.Set("key", call.d))
						}
					})
				}
				runs := len(r.after(1)["key"])
				group.Wait()
				require.True(t, someOrderExplains(left, timeLeft(), racing, runs),
					"with %v left, the calls %+v led to %d runs and %v left", left, racing, runs, timeLeft())
			}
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
