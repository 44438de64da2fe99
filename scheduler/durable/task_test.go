package durable

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/trigger"
)

// A world is one task under random steps by nodes, handlers and operators.
type world struct {
	*task
	out   []Run // attempts that were claimed and have not reported, stale ones included
	fence int64
}

func drawTask(t *rapid.T, now instant) *task {
	text := rapid.SampledFrom([]string{"@after 2s", "@at 2027-01-01T00:00:05Z", "@rate 3s", "@delay 2s", "*/4 * * * * *"}).Draw(t, "trigger")
	when, err := trigger.Parse(text)
	require.NoError(t, err)
	h := Handler[int]{&Node{loc: time.UTC}, "work", defaultPolicy}
	fresh, err := h.newTask("key", when, rapid.IntRange(0, 1).Draw(t, "args"), []Option{
		Shards(rapid.IntRange(1, 3).Draw(t, "shards")),
		Retry(scheduler.RetryPolicy{Attempts: rapid.IntRange(1, 3).Draw(t, "attempts"), Delay: time.Second}),
		OnOverlap(scheduler.Overlap(rapid.IntRange(0, 2).Draw(t, "overlap"))),
		OnMisfire(scheduler.Misfire(rapid.IntRange(0, 2).Draw(t, "misfire"))),
	})
	require.NoError(t, err)
	fresh.now = now
	fresh.restart(0)
	return fresh
}

const testLease = 5 * time.Second

func (w *world) claimStep(t *rapid.T) {
	wake, limit := w.wake(), rapid.IntRange(1, 4).Draw(t, "workers")
	paused := w.Paused && w.Requested == 0 && (w.Firing == nil || !w.Firing.Manual)
	runs := w.claim(claimant{"id", "node", testLease}, nil, limit)
	if wake == 0 || wake > w.now || paused || w.Canceled {
		require.Empty(t, runs, "nothing was due")
	}
	if wake := w.wake(); len(runs) < limit {
		require.True(t, wake == 0 || wake > w.now, "the node would spin")
	}
	for _, r := range runs {
		require.LessOrEqual(t, instantOf(r.Due), w.now, "early")
		require.Greater(t, r.Fence, w.fence)
		w.fence = r.Fence
		for _, old := range w.out {
			require.False(t, w.owns(old) && (old.Shard == r.Shard || !old.Due.Equal(r.Due)), "overlap")
		}
		w.out = append(w.out, r)
	}
}

func (w *world) reportStep(t *rapid.T) {
	if len(w.out) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(w.out)-1).Draw(t, "attempt")
	r := w.out[i]
	if w.owns(r) && rapid.Bool().Draw(t, "renew") {
		w.renew(r.Shard, testLease)
		return
	}
	w.out = append(w.out[:i], w.out[i+1:]...)
	if w.owns(r) {
		w.finish(r.Shard, rapid.SampledFrom([]result{
			{}, {OutcomeSuccess, ""}, {OutcomeRetry, "x"}, {OutcomeFailure, "x"}, {OutcomeLost, "x"}, {OutcomeReleased, ""},
		}).Draw(t, "result"))
		require.False(t, w.owns(r))
	}
}

func TestStateMachine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := world{task: drawTask(t, instantOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))}
		t.Repeat(map[string]func(*rapid.T){
			"claim":   w.claimStep,
			"claim2":  w.claimStep,
			"report":  w.reportStep,
			"report2": w.reportStep,
			"wait":    func(t *rapid.T) { w.now = w.now.add(time.Duration(rapid.IntRange(1, 8).Draw(t, "s")) * time.Second) },
			"operate": func(t *rapid.T) {
				step := rapid.SampledFrom([]func(*task){
					(*task).pause, (*task).resume, (*task).request, (*task).interrupt,
					func(k *task) { k.cancel() },
					func(k *task) { k.declare(drawTask(t, k.now)) },
				}).Draw(t, "step")
				if w.Canceled {
					w.declare(drawTask(t, w.now))
				}
				step(w.task)
			},
			"": func(t *rapid.T) {
				require.True(t, w.wake() != 0 || w.Paused || w.Ended != 0, "stuck")
				require.False(t, w.wake() != 0 && w.Ended != 0, "pruning would lose it")
				stored, err := decodeState(w.encode())
				require.NoError(t, err)
				require.Equal(t, w.state, stored)
			},
		})
	})
}

func TestThirdLostLeaseEndsARun(t *testing.T) {
	for attempts, want := range map[int]int{1: 3, 3: 3, 5: 5} {
		k := &task{now: 1, loc: time.UTC, trigger: trigger.After(0), policy: defaultPolicy}
		k.policy.Retry.Attempts = attempts
		k.restart(0)
		claims := 0
		for ; k.wake() != 0 && claims < 100; claims += len(k.claim(claimant{lease: testLease}, nil, 1)) {
			k.now = k.wake()
		}
		assert.Equal(t, want, claims)
		assert.Equal(t, Failed, k.status())
		assert.Contains(t, k.LastError, "lease was lost")
	}
}

func TestTheLongestBackoffDoesNotOverflow(t *testing.T) {
	assert.Greater(t, instant(1<<51).add(math.MaxInt64), instant(1<<51))
}
