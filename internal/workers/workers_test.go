package workers

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runBatch hands the items to a new group with a single Wake.
func runBatch(limit int, items ...func(*Group)) *Group {
	var (
		next  atomic.Int64
		group *Group
	)
	group = NewGroup(limit, func() {
		for first := true; ; first = false {
			i := int(next.Add(1))
			if i > len(items) {
				return
			}
			if first && i < len(items) {
				group.Wake()
			}
			items[i-1](group)
		}
	})
	group.Wake()
	return group
}

func TestABatchOfSlowItemsFillsTheLimitAndNoMore(t *testing.T) {
	for limit, want := range map[int]time.Duration{1: 6 * time.Second, 4: 2 * time.Second, 0: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start, slow := time.Now(), func(*Group) { time.Sleep(time.Second) }
			require.NoError(t, runBatch(limit, slow, slow, slow, slow, slow, slow).Wait(t.Context()))
			assert.Equal(t, want, time.Since(start))
		})
	}
}

func TestAWorkerThatExitsIsReplaced(t *testing.T) {
	ran, exit := false, func(*Group) { runtime.Goexit() }
	require.NoError(t, runBatch(1, exit, exit, func(*Group) { ran = true }).Wait(t.Context()))
	assert.True(t, ran)
}

func TestWaitOthersLendsThePlaceOfItsWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order []string
		group := runBatch(1,
			func(g *Group) {
				assert.NoError(t, g.WaitOthers(t.Context()))
				time.Sleep(time.Minute)
				order = append(order, "waiter")
			},
			func(*Group) { order = append(order, "other") },
		)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, group.Wait(ctx), context.DeadlineExceeded)
		require.NoError(t, group.Wait(t.Context()))
		assert.Equal(t, []string{"other", "waiter"}, order)
	})
}

func TestGuardReportsPanicAndGoexit(t *testing.T) {
	guarded := func(fn func()) (failure *PanicError) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			Guard(fn, func(err *PanicError) { failure = err })
		}()
		<-done
		return failure
	}
	assert.Nil(t, guarded(func() {}))
	assert.ErrorIs(t, guarded(func() { panic(io.EOF) }), io.EOF)
	assert.EqualError(t, guarded(runtime.Goexit), "panic: runtime.Goexit was called")

	err := guarded(func() { panic(7) })
	assert.Equal(t, 7, err.Value)
	assert.Contains(t, string(err.Stack), "TestGuardReportsPanicAndGoexit")
}
