package durable_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// take returns the next n calls.
func (cs calls) take(t *testing.T, n int) (taken []call) {
	t.Helper()
	for range n {
		taken = append(taken, cs.next(t))
	}
	return taken
}

// scheduleMany schedules the keys prefix0, prefix1 and so on.
func scheduleMany(t *testing.T, h *durable.Handler[string], prefix string, n int, when trigger.Trigger, opts ...durable.Option) {
	t.Helper()
	for i := range n {
		schedule(t, h, fmt.Sprint(prefix, i), when, opts...)
	}
}

func TestOneHandlerLeavesATenthOfTheWorkersToOthers(t *testing.T) {
	for workers, bound := range map[int]int{1: 1, 9: 9, 10: 9, 11: 10, 25: 23} {
		inBubble(t, func(b *bubble) {
			m, cs := b.node("a", scheduler.Config{Workers: workers}), newCalls()
			flood, expire := cs.named(m, "flood"), cs.named(m, "expire")
			scheduleMany(b.T, flood, "sms", 20, now)
			schedule(b.T, flood, "sharded", now, durable.Shards(20))
			b.sleepUntil(time.Second)
			require.Len(b, cs, bound, "of %d", workers)
			if cs.take(b.T, bound); bound < workers {
				schedule(b.T, expire, "order", now)
				assert.Equal(b, "order", cs.next(b.T).Key)
				assert.Equal(b, time.Second, time.Since(b.epoch))
			}
		})
	}
}

func TestOnlyHandlerHasEveryWorker(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		scheduleMany(b.T, cs.handler(b.node("a", scheduler.Config{Workers: 20})), "k", 30, now)
		b.sleepUntil(time.Second)
		assert.Len(b, cs, 20)
	})
}

// startOrder lets a paused node work, and returns the keys of its next n runs. Each ends at once.
func startOrder(t *testing.T, m *member, cs calls, n int) string {
	m.sched.Resume()
	var keys []string
	for range n {
		c := cs.next(t)
		keys = append(keys, c.Key)
		c.end(nil)
	}
	return strings.Join(keys, " ")
}

func TestHandlersTakeTurns(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs := d.joinWith(t, setup{sched: scheduler.Config{Workers: 1}}), newCalls()
		m.sched.Pause()
		scheduleMany(t, cs.named(m, "z"), "z", 4, now)
		scheduleMany(t, cs.named(m, "a"), "a", 2, now)
		scheduleMany(t, cs.named(m, "m"), "m", 1, now)
		assert.Equal(t, "z0 a0 m0 z1 a1 z2 z3", startOrder(t, m, cs, 7))
	})
}

func TestHigherPriorityGoesFirstAndThenTheEarlier(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs := d.joinWith(t, setup{sched: scheduler.Config{Workers: 1}}), newCalls()
		m.sched.Pause()
		a, urgent := cs.named(m, "a"), cs.named(m, "urgent", durable.Priority(1))
		ago := func(minutes time.Duration) trigger.Trigger { return trigger.At(time.Now().Add(-minutes * time.Minute)) }
		schedule(t, a, "lowest", ago(9), durable.Priority(-2))
		schedule(t, a, "plain-later", ago(7))
		schedule(t, a, "plain-earlier", ago(8))
		schedule(t, urgent, "by-default", ago(2))
		schedule(t, urgent, "overridden", ago(9), durable.Priority(-1))
		schedule(t, a, "highest", ago(1), durable.Priority(2), durable.Shards(2))
		schedule(t, a, "not-due", trigger.After(time.Hour), durable.Priority(2))
		assert.Equal(t, "highest highest by-default plain-earlier plain-later overridden lowest", startOrder(t, m, cs, 7))
	})
}

func TestLowerPriorityGetsNoWorkerThatAHigherCouldUse(t *testing.T) {
	inBubble(t, func(b *bubble) {
		m, cs := b.node("a", scheduler.Config{Workers: 8}), newCalls()
		m.sched.Pause()
		scheduleMany(b.T, cs.named(m, "low"), "low", 8, now)
		scheduleMany(b.T, cs.named(m, "many", durable.Priority(1)), "high", 8, now)
		b.sleepUntil(ms)
		schedule(b.T, cs.named(m, "one", durable.Priority(1)), "high", now)
		m.sched.Resume()
		for _, c := range cs.take(b.T, 8) {
			assert.Contains(b, c.Key, "high")
		}
	})
}

// A gauge counts the attempts of a handler on several nodes.
type gauge struct {
	mu              sync.Mutex
	executing, most int
	starts          []time.Time
}

func (g *gauge) job(takes time.Duration) func(context.Context, string) error {
	return func(context.Context, string) error {
		g.mu.Lock()
		g.executing++
		g.most, g.starts = max(g.most, g.executing), append(g.starts, time.Now())
		g.mu.Unlock()
		time.Sleep(takes)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.executing--
		return nil
	}
}

func (g *gauge) read() (most int, starts []time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.most, slices.Clone(g.starts)
}

// mostInAWindow returns the most starts that any window of the given length has.
func mostInAWindow(starts []time.Time, window time.Duration) (most int) {
	slices.SortFunc(starts, time.Time.Compare)
	for i, start := range starts {
		end, _ := slices.BinarySearchFunc(starts, start.Add(window), time.Time.Compare)
		most = max(most, end-i)
	}
	return most
}

func TestLimitHoldsWhileNodesRace(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		const tasks, shards, limit = 90, 30, 5
		p, h := producer(t, d)
		scheduleMany(t, h, "k", tasks, now)
		schedule(t, h, "sharded", now, durable.Shards(shards), durable.Priority(1))
		var g gauge
		for range 3 {
			// With so few workers, no node can fill the limit alone.
			handle(d.joinWith(t, setup{sched: scheduler.Config{Workers: 3}}), "work", g.job(20*ms), durable.Limit(limit))
		}
		eventually(t, "all have finished", func() bool { return p.count(durable.Finished) == tasks+1 })
		most, starts := g.read()
		assert.LessOrEqual(t, most, limit)
		assert.Len(t, starts, tasks+shards)
	})
}

func TestSaturatedLimitIsUsedAndBlocksNoOtherHandler(t *testing.T) {
	inBubble(t, func(b *bubble) {
		var g gauge
		m, cs := b.node("a", scheduler.Config{Workers: 5}), newCalls()
		scheduleMany(b.T, handle(m, "bank", g.job(100*ms), durable.Limit(4)), "k", 100, now)
		b.sleepUntil(550 * ms)
		schedule(b.T, cs.handler(m), "other", now, durable.Priority(-2))
		cs.next(b.T)
		assert.Equal(b, 550*ms, time.Since(b.epoch))
		b.sleepUntil(950 * ms)
		most, starts := g.read()
		assert.Equal(b, 4, most)
		assert.Len(b, starts, 40)
	})
}

func TestPlaceLastsAsLongAsTheRun(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		first := b.node("a", scheduler.Config{Workers: 1})
		scheduleMany(b.T, cs.handler(first, durable.Limit(1)), "k", 2, now)
		long := cs.next(b.T)
		cs.handler(b.node("b", scheduler.Config{}), durable.Limit(1))
		b.sleepUntil(10 * time.Second)
		assert.Empty(b, cs, "the place is renewed with the lease")
		first.sched.Pause()
		long.end(nil)
		assert.Equal(b, "b", cs.next(b.T).node)
		assert.Less(b, time.Since(b.epoch), 10*time.Second+250*ms)
	})
}

func TestEachNodeAppliesItsOwnLimitDuringADeploy(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		old := b.node("old", scheduler.Config{})
		scheduleMany(b.T, cs.handler(old, durable.Limit(4)), "k", 20, now)
		executing := cs.take(b.T, 4)
		cs.handler(b.node("new", scheduler.Config{}), durable.Limit(2))
		old.sched.Pause()
		for i, want := range []int{0, 0, 1, 2} {
			executing[i].end(nil)
			b.sleepUntil(time.Duration(i+1) * time.Second)
			assert.Len(b, cs, want)
		}
	})
}

func TestDeadNodesPlacesComeBack(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		p := d.join(t)
		p.sched.Pause()
		h := handle(p, limited, nothing)
		// No other node can take these, so nothing but time frees their places.
		scheduleMany(t, h, "pinned", childLimit, now, durable.OnNodes("doomed"))
		doomed := startChild(t, childSpec{d, "doomed", 3 * shortLease, []string{limited}, 0, false})
		for range childLimit {
			doomed.next("hang")
		}
		scheduleMany(t, h, "k", 2*childLimit, now)
		survivor := startChild(t, childSpec{d, "survivor", longLease, []string{limited}, 0, false})
		runs, err := p.Runs(t.Context(), 0)
		require.NoError(t, err)
		doomed.kill()

		for range childLimit {
			start := time.UnixMicro(survivor.next("hang").Fence) // Fences follow the database's clock.
			assert.False(t, start.Before(runs[0].Wake.Add(-shortLease)), "it began before the dead node's leases ended")
		}
		time.Sleep(500 * ms)
		assert.Empty(t, survivor.kill(), "no more than the limit began")
	})
}

func TestRateIsKeptAndReached(t *testing.T) {
	for _, rate := range []struct {
		n     int
		per   time.Duration
		burst int
	}{{100, time.Second, 11}, {3, time.Second, 1}, {7, 100 * ms, 8}, {1, 2 * time.Second, 1}} {
		inBubble(t, func(b *bubble) {
			const periods = 4
			var g gauge
			_, h := b.producer()
			scheduleMany(b.T, h, "k", 2*periods*rate.n, now)
			for _, name := range []string{"a", "b", "c"} {
				handle(b.node(name, scheduler.Config{}), "work", g.job(0), durable.Rate(rate.n, rate.per))
			}
			b.sleepUntil(periods * rate.per)
			_, starts := g.read()
			assert.GreaterOrEqual(b, len(starts), periods*rate.n, rate)
			assert.LessOrEqual(b, mostInAWindow(starts, rate.per), rate.n+rate.burst, rate)
			assert.LessOrEqual(b, mostInAWindow(starts, rate.per/2), (rate.n+1)/2+rate.burst, "evenly spread: %v", rate)
		})
	}
}

func TestNewRateAppliesAtOnce(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		scheduleMany(b.T, cs.handler(b.node("old", scheduler.Config{}), durable.Rate(1, 24*time.Hour)), "k", 5, now)
		b.sleepUntil(time.Second)
		require.Len(b, cs, 1)
		cs.handler(b.node("new", scheduler.Config{}), durable.Rate(1, time.Second))
		b.sleepUntil(3500 * ms)
		assert.Len(b, cs, 4)
	})
}

func TestRateHoldsAcrossProcessesAndAKill(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		const tasks = 3 * childRate
		p := d.join(t)
		p.sched.Pause()
		scheduleMany(t, handle(p, rated, nothing), "k", tasks, now)
		var nodes []*child
		for _, name := range []string{"a", "b", "c"} {
			nodes = append(nodes, startChild(t, childSpec{d, name, 2 * shortLease, []string{rated}, tasks, false}))
		}
		eventually(t, "a third have finished", func() bool { return p.count(durable.Finished) >= tasks/3 })
		events := nodes[0].kill()
		eventually(t, "all have finished", func() bool { return p.count(durable.Finished) == tasks })

		var starts []time.Time
		for _, e := range slices.Concat(events, nodes[1].stop(), nodes[2].stop()) {
			starts = append(starts, time.UnixMicro(e.Fence))
		}
		assert.GreaterOrEqual(t, len(starts), tasks)
		assert.LessOrEqual(t, mostInAWindow(starts, time.Second), childRate+childRate/10+1)
	})
}

func TestOptionsThatMakeNoSenseAreNamedAndNothingIsStored(t *testing.T) {
	type options = []durable.Option
	many := make([]string, 1025)
	for i := range many {
		many[i] = fmt.Sprint("n", i)
	}
	mistakes := map[string]options{
		"Priority: 3":               {durable.Priority(3)},
		"Priority: -3":              {durable.Priority(-3)},
		"Limit: 0":                  {durable.Limit(0)},
		"Rate: both the count 0":    {durable.Rate(0, time.Second)},
		"Rate: both the count 1":    {durable.Rate(1, 0)},
		"Broadcast and Shards":      {durable.Broadcast(), durable.Shards(2)},
		"options Broadcast and Sh":  {durable.Shards(1), durable.Broadcast()},
		"Broadcast and ShardParams": {durable.ShardParams("a"), durable.Broadcast()},
		"Shards and ShardParams":    {durable.Shards(3), durable.ShardParams("a", "b")},
		"ShardParams: there is no":  {durable.ShardParams()},
		"ShardParams: 1025":         {durable.ShardParams(many...)},
		"ShardParams: shard 1":      {durable.ShardParams("a", "\x00")},
		"ShardParams: the param":    {durable.ShardParams(slices.Repeat([]string{strings.Repeat("x", 1024)}, 33)...)},
		"OnNodes: there is no":      {durable.OnNodes()},
		"OnNodes: the node's name":  {durable.OnNodes("a", "")},
		"OnNodes: 51":               {durable.OnNodes(many[:51]...)},
	}
	inBubble(t, func(b *bubble) {
		m, h := b.producer()
		job := func(context.Context) error { return nil }
		for want, opts := range mistakes {
			_, err := durable.Handle(m.Node, "other", nothing, opts...)
			assert.ErrorContains(b, err, want)
			assert.ErrorContains(b, h.Schedule(b.Context(), "k", now, "", opts...), want)
			assert.ErrorContains(b, m.Declare(b.Context(), "k", now, job, opts...), want)
		}
		for _, opt := range (options{durable.Limit(1), durable.Rate(1, time.Second)}) {
			assert.ErrorContains(b, h.Schedule(b.Context(), "k", now, "", opt), "give them to Handle")
			assert.ErrorContains(b, m.Declare(b.Context(), "k", now, job, opt), "give them to Handle")
		}
		synctest.Wait()
		assert.Empty(b, m.keys(durable.TaskQuery{}))
	})
}

func TestSaturatedLimitLeavesAPlaceForWorkThatOnlyAPeerCanRun(t *testing.T) {
	inBubble(t, func(b *bubble) {
		var here, there gauge
		h := handle(b.node("a", scheduler.Config{}), "work", here.job(100*ms), durable.Limit(2))
		schedule(b.T, h, "stranded", now, durable.OnNodes("nobody"), durable.Priority(2))
		scheduleMany(b.T, h, "k", 100, now)
		b.sleepUntil(950 * ms)
		_, starts := here.read()
		assert.Len(b, starts, 20, "no place is left for a node that is not there")
		handle(b.node("b", scheduler.Config{}), "work", there.job(100*ms), durable.Limit(2))
		schedule(b.T, h, "pinned", now, durable.OnNodes("b"), durable.Priority(1))
		b.sleepUntil(1500 * ms)
		assert.Equal(b, durable.Finished, b.node("c", scheduler.Config{}).task("pinned").Status)
	})
}

func TestReplaceIsOnTimeUnderAFullLimit(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		h := cs.handler(memory.joinWith(b.T, setup{db: b.db}), durable.Limit(1))
		schedule(b.T, h, "k", trigger.FixedRate(2*time.Second), durable.OnOverlap(scheduler.OverlapReplace))
		assert.Equal(b, durable.ErrInterrupted, cs.next(b.T).awaitCause(b.T))
		assert.LessOrEqual(b, time.Since(b.epoch), 2250*ms)
	})
}

func TestHandlerWithoutABacklogGoesBeforeManyThatHaveOne(t *testing.T) {
	inBubble(t, func(b *bubble) {
		m, cs := b.node("a", scheduler.Config{Workers: 1}), newCalls()
		m.sched.Pause()
		for _, name := range []string{"a", "b", "c"} {
			scheduleMany(b.T, cs.named(m, name), name, 5, now)
		}
		startOrder(b.T, m, cs, 3)
		executing := cs.next(b.T)
		b.sleepUntil(time.Second)
		schedule(b.T, cs.named(m, "expire"), "order", now)
		executing.end(nil)
		assert.Equal(b, "order", cs.next(b.T).Key)
	})
}
