package timeouts_test

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/timeouts"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so it can override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	require.TestingT
	Cleanup(func())
}

func newScheduler(t tester, cfg scheduler.Config) *scheduler.Scheduler {
	cfg.Logger = slog.New(slog.DiscardHandler)
	s := scheduler.New(cfg)
	t.Cleanup(func() { require.NoError(t, s.Shutdown(context.Background())) })
	return s
}

func newTable[K comparable](t tester, s *scheduler.Scheduler, fn func(context.Context, K) error, opts ...scheduler.Option) *timeouts.Table[K] {
	table, err := timeouts.New(s, fn, opts...)
	require.NoError(t, err)
	return table
}

func ignore[K comparable](context.Context, K) error { return nil }

// calls holds, for each key, how long after the start of a test fn was called with it.
type calls[K comparable] map[K][]time.Duration

// recorder notes the calls of fn in a synctest bubble.
type recorder[K comparable] struct {
	start time.Time
	mu    sync.Mutex
	calls calls[K]
}

func newRecorder[K comparable]() *recorder[K] {
	return &recorder[K]{start: time.Now(), calls: calls[K]{}}
}

func (r *recorder[K]) record(_ context.Context, key K) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[key] = append(r.calls[key], time.Since(r.start))
	return nil
}

// after lets d pass, and returns the calls that it has not returned before.
func (r *recorder[K]) after(d time.Duration) calls[K] {
	pass(d)
	r.mu.Lock()
	defer r.mu.Unlock()
	got := r.calls
	r.calls = calls[K]{}
	return got
}

// recorded returns a table on a scheduler of its own, and the record of its calls.
func recorded[K comparable](t tester) (*timeouts.Table[K], *recorder[K]) {
	r := newRecorder[K]()
	return newTable(t, newScheduler(t, scheduler.Config{}), r.record), r
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// setMany sets the keys from 0 to count-1.
func setMany(t tester, table *timeouts.Table[int], count int, d time.Duration) {
	for key := range count {
		if err := table.Set(key, d); err != nil {
			require.NoError(t, err)
		}
	}
}

func liveHeap() (bytes, objects int) {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc), int(stats.HeapObjects)
}
