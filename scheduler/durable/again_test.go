package durable_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
)

func TestAgainUsesNoAttemptAndLeavesNoHistory(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs := d.join(t), newCalls()
		schedule(t, cs.handler(m), "k", now, durable.Retry(scheduler.RetryPolicy{Attempts: 2}))
		var previous call
		for i, result := range []error{
			durable.Again(0), errors.Join(nil, durable.Again(-time.Hour)), fmt.Errorf("not yet: %w", durable.Again(ms)),
			errors.Join(errDown, durable.Again(0)), durable.Again(0), nil,
		} {
			c := cs.next(t)
			assert.Equal(t, 1+i/4, c.Attempt)
			assert.Greater(t, c.Fence, previous.Fence)
			assert.True(t, i == 0 || c.Due.Equal(previous.Due))
			c.end(result)
			previous = c
		}
		info := m.await("k", durable.Finished)
		assert.Equal(t, [2]int{1, 0}, [2]int{info.Runs, info.Failures})
		assert.Equal(t, "retry success", m.outcomes("k"))
		assert.Equal(t, 1, strings.Count(m.log.String(), "attempt failed"))
	})
}

func TestAgainHoldsNoWorkerAndOutlastsARestart(t *testing.T) {
	inBubble(t, func(b *bubble) {
		m, cs := b.node("first", scheduler.Config{Workers: 1}), newCalls()
		h := cs.handler(m)
		schedule(b.T, h, "poll", now, durable.Timeout(time.Second))
		cs.next(b.T).end(durable.Again(5 * time.Second))
		flush(b.T, h, cs)
		m.stop()

		b.cluster(cs, "second")
		c := cs.next(b.T)
		assert.Equal(b, 5*time.Second, time.Since(b.epoch))
		assert.Equal(b, [2]any{"poll", 1}, [2]any{c.Key, c.Attempt})
		deadline, _ := c.ctx.Deadline()
		assert.Equal(b, time.Second, time.Until(deadline))
	})
}

func TestHandOverAfterAgainUsesNoAttempt(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		nodes, h := b.cluster(cs, "first")
		schedule(b.T, h, "k", now)
		cs.next(b.T).end(durable.Again(0))
		cs.next(b.T)
		expired, cancel := context.WithCancel(b.Context())
		cancel()
		require.ErrorIs(b, nodes["first"].Shutdown(expired), context.Canceled)
		b.cluster(cs, "second")
		assert.Equal(b, 1, cs.next(b.T).Attempt)
	})
}

func TestOperatorsReachARunThatReturnsAgain(t *testing.T) {
	actions := map[string]struct {
		act   func(*member)
		check func(*member, calls)
	}{
		"cancel": {
			func(m *member) { assert.False(m.t, m.cancel("k")) },
			func(m *member, _ calls) { assert.Empty(m.t, m.keys(durable.TaskQuery{})) },
		},
		"interrupt": {
			func(m *member) { require.NoError(m.t, m.Interrupt(m.t.Context(), "k")) },
			func(m *member, _ calls) {
				assert.Equal(m.t, durable.Failed, m.task("k").Status)
				assert.Equal(m.t, "interrupted", m.outcomes("k"))
			},
		},
		"pause": {
			func(m *member) { require.NoError(m.t, m.Pause(m.t.Context(), "k")) },
			func(m *member, cs calls) {
				require.NoError(m.t, m.Resume(m.t.Context(), "k"))
				assert.Equal(m.t, 1, cs.next(m.t).Attempt)
			},
		},
	}
	for name, action := range actions {
		for when, at := range map[string]time.Duration{"during a call": 500 * ms, "between calls": 1500 * ms} {
			t.Run(name+" "+when, func(t *testing.T) {
				inBubble(t, func(b *bubble) {
					m, cs := b.node("a", scheduler.Config{}), newCalls()
					h := handle(m, "work", func(ctx context.Context, _ string) error {
						run, _ := durable.RunFrom(ctx)
						cs <- call{Run: run}
						time.Sleep(time.Second)
						return durable.Again(time.Second)
					})
					schedule(b.T, h, "k", now)
					cs.next(b.T)
					b.sleepUntil(at)
					action.act(m)
					b.sleepUntil(10 * time.Second)
					require.Empty(b, cs)
					action.check(m, cs)
				})
			})
		}
	}
}
