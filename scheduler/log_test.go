package scheduler

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFloodOfFailuresIsSummedUpAndHidesNoOtherFailure(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		var events atomic.Int64
		r.Subscribe(func(e Event) {
			if e.Kind == EventFailure {
				events.Add(1)
			}
		})
		fail := func(context.Context) error { return errBoom }
		for range 5000 {
			r.after(0, fail, Group("orders"))
		}
		r.after(second, fail, Name("settle"))
		r.until(10 * second)
		assert.EqualValues(r.t, 5001, events.Load())
		assert.Equal(r.t, 50, strings.Count(r.logged(), `run failed" group=orders`))
		assert.Contains(r.t, r.logged(), `run failed" task=settle`)
		assert.Regexp(r.t, `level=ERROR msg="scheduler: too many failures to log each".*=4950 `, r.logged())
	})
}

func TestShutdownWritesTheSumOfFailures(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		for range 73 {
			r.after(0, func(context.Context) error { return errBoom })
		}
		require.NoError(r.t, r.Shutdown(r.t.Context()))
		assert.Regexp(r.t, `too many failures.*=23\b`, r.logged())
	})
}

func TestLoggerFrom(t *testing.T) {
	assert.Same(t, slog.Default(), LoggerFrom(t.Context()))
	virtually(t, Config{}, func(r *rig) {
		job := func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			LoggerFrom(ctx).Info("paid", "orders", 3)
			return nil
		}
		r.after(0, job, Name("a\nb"), Group("billing"))
		r.after(second, job)
		r.until(second)
		assert.Contains(r.t, r.logged(), `msg=paid task="a\nb" group=billing orders=3`)
		assert.Contains(r.t, r.logged(), "msg=paid orders=3")
	})
}
