package durabletest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/scheduler/durable/durabletest"
	"github.com/tickwheel/tickwheel/trigger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func virtualDay(t *testing.T) {
	node, starts := durabletest.New(t), make(chan time.Duration, 100)
	began := time.Now()
	require.NoError(t, node.Declare(t.Context(), "hourly", trigger.Cron("0 0 * * * ?"), func(context.Context) error {
		starts <- time.Since(began)
		return nil
	}))
	time.Sleep(24*time.Hour + time.Minute)
	require.Len(t, starts, 24)
	for hour := range time.Duration(24) {
		assert.Equal(t, (hour+1)*time.Hour, <-starts)
	}
}

func TestEachRunStartsOnItsInstant(t *testing.T) { synctest.Test(t, virtualDay) }

func TestInterruptArrivesAtOnceAndCleanupEndsHandlers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node, causes := durabletest.New(t), make(chan error, 2)
		hang, err := durable.Handle(node, "hang", func(ctx context.Context, _ int) error {
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return ctx.Err()
		})
		require.NoError(t, err)
		for _, key := range []string{"interrupted", "left running"} {
			require.NoError(t, hang.Schedule(t.Context(), key, trigger.After(time.Hour), 0))
		}
		time.Sleep(72 * time.Hour)
		require.NoError(t, node.Interrupt(t.Context(), "interrupted"))
		synctest.Wait()
		require.Len(t, causes, 1)
		assert.ErrorIs(t, <-causes, durable.ErrInterrupted)
	})
}
