package loglimit

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// handlerFunc is a log handler that passes each record to a function.
type handlerFunc func(slog.Record)

func (handlerFunc) Enabled(context.Context, slog.Level) bool { return true }
func (h handlerFunc) WithAttrs([]slog.Attr) slog.Handler     { return h }
func (h handlerFunc) WithGroup(string) slog.Handler          { return h }
func (h handlerFunc) Handle(_ context.Context, r slog.Record) error {
	h(r)
	return nil
}

func limiterWith(handle handlerFunc) *Limiter {
	return New(func() *slog.Logger { return slog.New(handle) }, "more failed")
}

// recordingLimiter returns a limiter and a function that reads its log. Each line starts with the time since this call.
func recordingLimiter() (*Limiter, func() []string) {
	var mu sync.Mutex
	var lines []string
	start := time.Now()
	l := limiterWith(func(r slog.Record) {
		mu.Lock()
		defer mu.Unlock()
		line := fmt.Sprint(time.Since(start), " ", r.Level, " ", r.Message)
		for attr := range r.Attrs {
			line += " " + attr.String()
		}
		lines = append(lines, line)
	})
	return l, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return lines
	}
}

// fail reports n failures of the source, and returns how many got a line.
func fail(l *Limiter, source string, n int) (allowed int) {
	for range n {
		if l.Allow(source) {
			allowed++
		}
	}
	return allowed
}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAFloodIsSummedUpWhenTheWindowEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, log := recordingLimiter()
		assert.Equal(t, 50, fail(l, "sync", 1000))
		sleep(10*time.Second - 1)
		assert.Equal(t, 1, fail(l, "settlement", 1), "one source does not hide another")
		assert.Equal(t, 49, fail(l, "mail", 52))
		assert.Equal(t, 0, fail(l, "", 7))
		assert.Empty(t, log())

		time.Sleep(time.Nanosecond) // The next failures race with the timer, and belong to the next window.
		assert.Equal(t, 50, fail(l, "", 51))
		sleep(time.Hour)
		assert.Equal(t, 50, fail(l, "sync", 50))
		sleep(time.Hour)
		assert.Equal(t, []string{
			"10s ERROR more failed count=960 sources=sync (950), mail (3)",
			"20s ERROR more failed count=1",
		}, log())
	})
}

func TestManySourcesTakeBoundedMemoryAndDoNotHideTheLargest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, log := recordingLimiter()
		for i := range 50_000 {
			l.Allow(strconv.Itoa(i))
		}
		fail(l, "flood", 500)
		assert.Len(t, l.linesBySource, 100)
		assert.LessOrEqual(t, len(l.pending.bySource), 1000)
		l.Flush()
		assert.Regexp(t, `count=50400 sources=flood \(500\)(, \d+ \(1\)){4}$`, log()[0])
	})
}

func TestFlushWritesAtOnceAndTheWindowGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, log := recordingLimiter()
		l.Flush()
		fail(l, "", 53)
		sleep(time.Second)
		l.Flush()
		l.Flush()
		assert.Equal(t, []string{"1s ERROR more failed count=3"}, log())
		assert.Equal(t, 0, fail(l, "", 2))
		sleep(time.Hour)
		assert.Equal(t, []string{"1s ERROR more failed count=3", "10s ERROR more failed count=2"}, log())
	})
}

func TestFlushWaitsForASummaryBeingWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		l := limiterWith(func(slog.Record) { time.Sleep(time.Minute) })
		fail(l, "", 51)
		sleep(11 * time.Second)
		l.Flush()
		assert.Equal(t, 70*time.Second, time.Since(start))
	})
}

func TestALoggerMayPanicExitOrCallAllow(t *testing.T) {
	for _, misbehave := range []func(*Limiter){
		func(*Limiter) { panic("in the handler") },
		func(*Limiter) { runtime.Goexit() },
		func(l *Limiter) { l.Allow("handler") },
	} {
		synctest.Test(t, func(t *testing.T) {
			var l *Limiter
			calls := 0
			l = limiterWith(func(slog.Record) {
				calls++
				misbehave(l)
			})
			fail(l, "", 51)
			l.Flush()
			fail(l, "", 1)
			sleep(time.Hour)
			assert.Equal(t, 2, calls)
		})
	}
}

func TestEveryFailureIsAllowedOrCountedUnderContention(t *testing.T) {
	var total atomic.Int64
	l := limiterWith(func(r slog.Record) {
		for attr := range r.Attrs {
			if attr.Key == "count" {
				total.Add(attr.Value.Int64())
			}
		}
	})
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			for range 50 {
				total.Add(int64(fail(l, strconv.Itoa(i), 20)))
				l.Flush()
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 8000, total.Load())
}
