package pool_test

import (
	"bytes"
	"context"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/pool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func sleepASecond() { time.Sleep(time.Second) }

func TestWorkersAndQueueBoundWhatIsAccepted(t *testing.T) {
	for _, c := range []struct {
		cfg      pool.Config
		accepted int
		takes    time.Duration
	}{
		{pool.Config{}, 1024, time.Second},
		{pool.Config{Workers: -1, Queue: -1}, 1024, time.Second},
		{pool.Config{Workers: 2}, 2, time.Second},
		{pool.Config{Workers: 2, Queue: 3}, 5, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, start := pool.New(c.cfg), time.Now()
			for range c.accepted {
				require.NoError(t, p.TrySubmit(sleepASecond))
			}
			require.ErrorIs(t, p.TrySubmit(sleepASecond), pool.ErrFull)
			require.NoError(t, p.Shutdown(t.Context()))
			assert.Equal(t, c.takes, time.Since(start))
		})
	}
}

func TestWaitingSubmitsAreAcceptedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := pool.New(pool.Config{Workers: 1}), time.Now()
		require.NoError(t, p.Submit(t.Context(), sleepASecond))
		var submitters sync.WaitGroup
		for i := 1; i <= 3; i++ {
			submitters.Go(func() {
				assert.NoError(t, p.Submit(t.Context(), sleepASecond))
				assert.Equal(t, time.Duration(i)*time.Second, time.Since(start))
			})
			synctest.Wait()
		}
		submitters.Wait()
		require.NoError(t, p.Shutdown(t.Context()))
	})
}

func TestFunctionsStartInOrder(t *testing.T) {
	p := pool.New(pool.Config{Workers: 1, Queue: 10_000})
	var got, want []int
	for i := range 20_000 {
		want = append(want, i)
		require.NoError(t, p.Submit(t.Context(), func() { got = append(got, i) }))
	}
	require.NoError(t, p.Shutdown(t.Context()))
	assert.Equal(t, want, got)
}

func TestARefusedFunctionNeverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, never := pool.New(pool.Config{Workers: 1}), func() { t.Error("it ran") }
		require.ErrorContains(t, p.TrySubmit(nil), "nil function")
		require.ErrorContains(t, p.Submit(t.Context(), nil), "nil function")
		require.NoError(t, p.TrySubmit(sleepASecond))

		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, p.Submit(ctx, never), context.DeadlineExceeded)

		go func() { assert.ErrorIs(t, p.Submit(t.Context(), never), pool.ErrClosed) }()
		synctest.Wait()
		require.ErrorIs(t, p.Shutdown(ctx), context.DeadlineExceeded)
		require.ErrorIs(t, p.TrySubmit(never), pool.ErrClosed)
		require.NoError(t, p.Shutdown(t.Context()))
		assert.NoError(t, p.Shutdown(ctx), "an empty pool is shut down whatever the context says")
	})
}

func TestAFailureCostsOneFunction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

		var failures []string
		p := pool.New(pool.Config{Workers: 1, OnPanic: func(err *pool.PanicError) {
			failures = append(failures, err.Error())
			panic("in the handler")
		}})
		ran := false
		for _, fn := range []func(){func() { panic("boom") }, runtime.Goexit, func() { ran = true }} {
			require.NoError(t, p.Submit(t.Context(), fn))
		}
		require.NoError(t, p.Shutdown(t.Context()))
		assert.True(t, ran)
		assert.Equal(t, []string{"panic: boom", "panic: runtime.Goexit was called"}, failures)
		assert.Contains(t, log.String(), "in the handler")

		p = pool.New(pool.Config{})
		require.NoError(t, p.TrySubmit(func() { panic("by default") }))
		require.NoError(t, p.Shutdown(t.Context()))
		assert.Regexp(t, `by default.*stack=.*pool_test\.go`, log.String())
	})
}

func TestAFloodOfPanicsIsSummedUpInOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

		p := pool.New(pool.Config{Workers: 4})
		for range 1000 {
			require.NoError(t, p.Submit(t.Context(), func() { panic("boom") }))
		}
		require.NoError(t, p.Shutdown(t.Context()))
		require.Equal(t, 50, strings.Count(log.String(), "panic: boom"))
		assert.Contains(t, log.String(), `msg="pool: more functions panicked" count=950`)
	})
}

func TestWorkersAreGoneWithoutShutdown(t *testing.T) {
	p, done := pool.New(pool.Config{}), make(chan struct{})
	require.NoError(t, p.TrySubmit(func() { close(done) }))
	<-done
	goleak.VerifyNone(t)
}

func TestEveryAcceptedFunctionRunsOnceUnderContention(t *testing.T) {
	p := pool.New(pool.Config{Workers: 3, Queue: 2})
	var accepted, ran, running atomic.Int64
	var submitters sync.WaitGroup
	for range 8 {
		submitters.Go(func() {
			for i := range 1000 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Microsecond)
				err := p.Submit(ctx, func() {
					assert.LessOrEqual(t, running.Add(1), int64(3))
					runtime.Gosched()
					running.Add(-1)
					ran.Add(1)
				})
				cancel()
				if err == nil {
					accepted.Add(1)
				}
			}
		})
	}
	submitters.Wait()
	require.NoError(t, p.Shutdown(t.Context()))
	assert.Positive(t, ran.Load())
	assert.Equal(t, accepted.Load(), ran.Load())
}
