package timeouts_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/timeouts"
)

const year = 365 * 24 * time.Hour

func TestAKeyLeavesAndRunsOnItsExactNanosecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, r := recorded[string](t)
		const d = 30*time.Minute + 7
		require.NoError(t, table.Set("order", d))

		assert.Empty(t, r.after(d-1))
		due, ok := table.Due("order")
		assert.True(t, ok)
		assert.WithinDuration(t, r.start.Add(d), due, 0)
		assert.Equal(t, 1, table.Len())

		assert.Equal(t, calls[string]{"order": {d}}, r.after(year))
		due, ok = table.Due("order")
		assert.False(t, ok)
		assert.Zero(t, due)
		assert.Zero(t, table.Len())
		assert.False(t, table.Cancel("order"))
	})
}

func TestSetMovesADeadlineEitherWayAndCancelRemovesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, r := recorded[string](t)
		for _, key := range []string{"sooner", "later", "cancelled"} {
			require.NoError(t, table.Set(key, time.Minute))
		}
		pass(time.Second)
		require.NoError(t, table.Set("sooner", time.Second))
		require.NoError(t, table.Set("later", time.Hour))
		assert.True(t, table.Cancel("cancelled"))
		assert.False(t, table.Cancel("cancelled"))
		assert.Equal(t, 2, table.Len())
		assert.Equal(t, calls[string]{"sooner": {2 * time.Second}, "later": {time.Hour + time.Second}}, r.after(year))
	})
}

func TestANegativeDurationIsZeroAndAHugeOneDoesNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, r := recorded[time.Duration](t)
		pass(time.Hour)
		for _, d := range []time.Duration{math.MinInt64, -1, 0, 100 * year, math.MaxInt64 - time.Hour, math.MaxInt64} {
			require.NoError(t, table.Set(d, d))
		}
		want := calls[time.Duration]{math.MinInt64: {time.Hour}, -1: {time.Hour}, 0: {time.Hour}, 100 * year: {100*year + time.Hour}}
		assert.Equal(t, want, r.after(200*year))
		assert.Equal(t, 2, table.Len())
		assert.True(t, table.Cancel(math.MaxInt64))
	})
}

func TestAHugeDurationIsFarOffOnTheRealClock(t *testing.T) {
	table := newTable(t, newScheduler(t, scheduler.Config{}), ignore[int])
	require.NoError(t, table.Set(1, math.MaxInt64))
	due, ok := table.Due(1)
	assert.True(t, ok)
	assert.Greater(t, time.Until(due), 290*year)
}

// checkKeys sets each key of a pair of equal keys, and expects one call for the pair.
func checkKeys[K comparable](t *testing.T, pairs ...[2]K) {
	synctest.Test(t, func(t *testing.T) {
		table, r := recorded[K](t)
		want := calls[K]{}
		for i, pair := range pairs {
			require.NoError(t, table.Set(pair[0], time.Hour))
			require.NoError(t, table.Set(pair[1], time.Duration(i+1)))
			want[pair[0]] = []time.Duration{time.Duration(i + 1)}
		}
		assert.Equal(t, want, r.after(year))
	})
}

func TestKeysAreEqualAsInAMap(t *testing.T) {
	type session struct {
		tenant string
		id     int8
	}
	one, other := new(1), new(1)
	checkKeys(t, [2]string{"", ""}, [2]string{"订单", string([]byte("订单"))})
	checkKeys(t, [2]session{}, [2]session{{"a", 1}, {"a", 1}}, [2]session{{"a", 2}, {"a", 2}})
	checkKeys(t, [2]*int{}, [2]*int{one, one}, [2]*int{other, other})
	checkKeys(t, [2]float64{0, math.Copysign(0, -1)}, [2]float64{math.Inf(1), math.Inf(1)})
	checkKeys(t, [2]any{}, [2]any{1, 1}, [2]any{int64(1), int64(1)}, [2]any{"1", "1"})
	checkKeys(t, [2]struct{}{})
}

func TestAKeyThatAMapWouldLoseOrPanicOnIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, r := recorded[any](t)
		require.NoError(t, table.Set("good", time.Second))
		for _, bad := range []struct {
			key   any
			cause string
		}{
			{math.NaN(), "NaN"},
			{struct{ price float32 }{float32(math.NaN())}, "NaN"},
			{[]byte("id"), "[]uint8"},
			{[1]any{map[int]int{}}, "map[int]int"},
			{func() {}, "not comparable"},
		} {
			assert.ErrorContains(t, table.Set(bad.key, 0), bad.cause)
			assert.False(t, table.Cancel(bad.key))
			_, ok := table.Due(bad.key)
			assert.False(t, ok)
		}
		assert.Equal(t, 1, table.Len())
		assert.Equal(t, calls[any]{"good": {time.Second}}, r.after(year))
	})
}

func TestFnMayCallTheTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecorder[string]()
		var table *timeouts.Table[string]
		table = newTable(t, newScheduler(t, scheduler.Config{}), func(ctx context.Context, key string) error {
			_, ok := table.Due(key)
			assert.False(t, ok, "the key has left")
			if time.Since(r.start) < 3*time.Second {
				assert.NoError(t, table.Set(key, time.Second))
			} else {
				assert.True(t, table.Cancel("cancelled"))
				assert.Equal(t, 1, table.Len())
				table.Close()
			}
			return r.record(ctx, key)
		})
		require.NoError(t, table.Set("cancelled", time.Hour))
		require.NoError(t, table.Set("dropped", time.Hour))
		require.NoError(t, table.Set("again", time.Second))
		assert.Equal(t, calls[string]{"again": {time.Second, 2 * time.Second, 3 * time.Second}}, r.after(year))
	})
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	s := newScheduler(t, scheduler.Config{})
	_, err := timeouts.New(nil, ignore[int])
	assert.ErrorContains(t, err, "nil scheduler")
	_, err = timeouts.New[int](s, nil)
	assert.ErrorContains(t, err, "nil function")
	_, err = timeouts.New(s, ignore[int], scheduler.Name("orders"))
	assert.ErrorContains(t, err, "option Name")
	_, err = timeouts.New(s, ignore[int], scheduler.Concurrency(1))
	assert.ErrorContains(t, err, "option Concurrency")
	_, err = timeouts.New(s, ignore[int], scheduler.OnOverlap(scheduler.OverlapSkip))
	assert.ErrorContains(t, err, "option OnOverlap")
	_, err = timeouts.New(s, ignore[int], scheduler.Timeout(-1))
	assert.ErrorContains(t, err, "Timeout")
	require.NoError(t, s.Shutdown(t.Context()))
	_, err = timeouts.New(s, ignore[int])
	assert.ErrorIs(t, err, scheduler.ErrShutdown)
}
