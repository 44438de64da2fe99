package durable_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

var errDown = errors.New("down")

// cluster starts a node of each name that passes its attempts to cs.
func (b *bubble) cluster(cs calls, names ...string) (nodes map[string]*member, h *durable.Handler[string]) {
	nodes = map[string]*member{}
	for _, name := range names {
		nodes[name] = b.node(name, scheduler.Config{})
		h = cs.handler(nodes[name])
	}
	return nodes, h
}

func byNode(taken []call) map[string]call {
	calls := map[string]call{}
	for _, c := range taken {
		calls[c.node] = c
	}
	return calls
}

func TestEachShardHasItsParameter(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		params := []string{"北京", "", "a,b='c'"}
		m, cs := d.join(t), newCalls()
		h := cs.handler(m, durable.Shards(8))
		schedule(t, h, "k", now, durable.ShardParams(params...))
		taken := cs.take(t, 3)
		for _, run := range m.task("k").Active {
			assert.Equal(t, params[run.Shard], run.Param)
		}
		for _, c := range taken {
			assert.Equal(t, 3, c.Shards)
			assert.Equal(t, params[c.Shard], c.Param)
			c.end(map[int]error{2: errDown}[c.Shard])
		}
		m.await("k", durable.Failed)
		for _, record := range m.history("k") {
			assert.Equal(t, params[record.Shard], record.Param)
		}

		schedule(t, h, "k", trigger.After(time.Hour), durable.ShardParams("other"))
		require.NoError(t, m.RetryFailed(t.Context(), "k", time.Time{}))
		assert.Equal(t, params[2], cs.next(t).Param, "a retry has the parameter that failed")
	})
}

func TestBroadcastRunsOnceOnEachNodeThatTakesTheHandler(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		p, h := producer(t, d)
		handle(d.join(t), "other", nothing)
		cs := newCalls()
		for _, name := range []string{"a", "b", "c"} {
			cs.handler(d.joinWith(t, setup{Config: durable.Config{Node: name}}))
		}
		schedule(t, h, "k", now, durable.Broadcast(), durable.Retry(scheduler.RetryPolicy{Attempts: 2}))
		parts := byNode(cs.take(t, 3))
		for shard, name := range []string{"a", "b", "c"} {
			assert.Equal(t, [2]int{shard, 3}, [2]int{parts[name].Shard, parts[name].Shards}, name)
			parts[name].end(map[string]error{"b": errDown}[name])
		}
		retry := cs.next(t)
		assert.Equal(t, "b", retry.node)
		retry.end(errDown)
		p.await("k", durable.Failed)

		require.NoError(t, p.RetryFailed(t.Context(), "k", time.Time{}))
		retry = cs.next(t)
		assert.Equal(t, "b", retry.node)
		retry.end(nil)
		p.await("k", durable.Finished)
	})
}

func TestBroadcastWaitsForABusyNode(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		busy := b.node("busy", scheduler.Config{Workers: 1})
		schedule(b.T, cs.handler(busy), "long", now)
		long := cs.next(b.T)
		_, h := b.cluster(cs, "free")
		schedule(b.T, h, "k", now, durable.Broadcast())
		cs.next(b.T).end(nil)
		b.sleepUntil(10 * time.Second)
		require.Empty(b, cs)
		long.end(nil)
		assert.Equal(b, "busy", cs.next(b.T).node)
	})
}

func TestBroadcastOutlastsANodeThatLeaves(t *testing.T) {
	for _, names := range [][]string{{"a", "b"}, {"b"}} {
		inBubble(t, func(b *bubble) {
			cs := newCalls()
			nodes, h := b.cluster(cs, names...)
			schedule(b.T, h, "k", now, durable.Broadcast(), durable.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: time.Hour, MaxDelay: time.Hour}))
			for _, c := range cs.take(b.T, len(names)) {
				c.end(map[string]error{"b": errDown}[c.node])
			}
			nodes["b"].stop()
			later, _ := b.cluster(cs, "c")
			b.sleepUntil(time.Second)

			assert.Empty(b, cs)
			assert.Equal(b, durable.Failed, later["c"].task("k").Status)
			assert.True(b, strings.HasSuffix(later["c"].outcomes("k"), " lost"))
			assert.Equal(b, "b", later["c"].history("k")[len(names)].Node)
			require.NoError(b, later["c"].RetryFailed(b.Context(), "k", time.Time{}))
			assert.Equal(b, len(names)-1, cs.next(b.T).Shard, "another node repeats the part")
		})
	}
}

func TestBroadcastOutlastsANodeThatDies(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		doomed := startChild(t, childSpec{d, "doomed", 3 * shortLease, work, 0, false})
		m, cs := d.join(t), newCalls()
		h := cs.handler(m)
		eventually(t, "both take the handler", func() bool {
			nodes, err := m.Nodes(t.Context())
			return err == nil && len(nodes) == 2 && len(nodes[0].Handlers)+len(nodes[1].Handlers) == 2
		})
		schedule(t, h, "k", now, durable.Broadcast())
		cs.next(t).end(nil)
		doomed.next("hang")
		doomed.kill()
		assert.Contains(t, m.await("k", durable.Failed).LastError, "is gone")
		assert.Equal(t, "success lost", m.outcomes("k"))
		assert.Empty(t, cs)
	})
}

func TestPinnedTaskWaitsVisiblyForItsNodes(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		nodes, h := b.cluster(cs, "web")
		schedule(b.T, h, "k", now, durable.OnNodes("gpu-1", "gpu-2"), durable.Shards(2))
		schedule(b.T, h, "k", now, durable.OnNodes("gpu-2", "gpu-1", "gpu-2"), durable.Shards(2))
		schedule(b.T, h, "everywhere", trigger.After(6*time.Second), durable.OnNodes("gpu-2", "web"), durable.Broadcast())
		b.sleepUntil(5 * time.Second)
		assert.Empty(b, cs)
		assert.Equal(b, []string{"k"}, nodes["web"].keys(durable.TaskQuery{Stranded: true}))
		assert.Contains(b, nodes["web"].log.String(), "wait for the nodes of their OnNodes")

		b.cluster(cs, "gpu-2", "other")
		for _, c := range cs.take(b.T, 2) {
			assert.Equal(b, "gpu-2", c.node)
			assert.Equal(b, b.epoch.UTC(), c.Due, "the same names in another order are no change")
		}
		b.sleepUntil(8 * time.Second)
		assert.Equal(b, []string{"gpu-2", "web"}, slices.Sorted(maps.Keys(byNode(cs.take(b.T, 2)))))
		assert.Empty(b, cs)
	})
}

func TestLongestQueueFitsEveryIndex(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		var names []string
		for i := range 50 {
			names = append(names, fmt.Sprintf("%0255d", i))
		}
		m, cs := d.joinWith(t, setup{Config: durable.Config{Node: names[7]}}), newCalls()
		opts := []durable.Option{durable.OnNodes(names...), durable.Priority(-2), durable.Broadcast(), persistent}
		before, after := cs.named(m, strings.Repeat("%", 255), durable.Limit(1)), cs.named(m, strings.Repeat("&", 255))
		require.NoError(t, before.Declare(t.Context(), "k", now, "", opts...))
		first := cs.next(t)
		require.NoError(t, after.Declare(t.Context(), "k", now, "", opts...))
		first.end(errDown)
		assert.Equal(t, 2, cs.next(t).Attempt)
	})
}

func TestBatchSpreadsOverIdleNodes(t *testing.T) {
	for name, when := range map[string]trigger.Trigger{"due now": now, "due later": trigger.After(time.Second)} {
		inBubble(t, func(b *bubble) {
			const runs = 300
			var h *durable.Handler[string]
			gauges := map[string]*gauge{"a": {}, "b": {}, "c": {}}
			for node, g := range gauges {
				h = handle(b.node(node, scheduler.Config{}), "work", g.job(200*ms))
				time.Sleep(70 * ms) // The nodes do not poll in step.
			}
			scheduleMany(b.T, h, "k", runs, when)
			b.sleepUntil(3 * time.Second)
			total := 0
			for _, g := range gauges {
				_, starts := g.read()
				assert.GreaterOrEqual(b, len(starts), runs/5, name)
				total += len(starts)
			}
			assert.Equal(b, runs, total)
		})
	}
}

func TestShareOfAFullNodeGoesToOthers(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		schedule(b.T, cs.handler(b.node("full", scheduler.Config{Workers: 1})), "long", now)
		cs.next(b.T)
		_, h := b.cluster(cs, "free")
		scheduleMany(b.T, h, "k", 20, now)
		cs.take(b.T, 20)
		assert.LessOrEqual(b, time.Since(b.epoch), 500*ms)
	})
}

func TestPlacementTags(t *testing.T) {
	type tagged struct {
		Numbered scheduler.Job `name:"numbered" trigger:"@after 0s" shardParams:" 1 = Shanghai, 0=Beijing," priority:"+2"`
		Plain    scheduler.Job `name:"plain" trigger:"@after 0s" shardParams:"x=1, y" shards:"2" broadcast:"false"`
		Wide     scheduler.Job `name:"wide" trigger:"@after 0s" broadcast:"True" nodes:"a, b"`
		Pinned   scheduler.Job `name:"pinned" trigger:"@after 0s" onNodes:"b"`
	}
	inBubble(t, func(b *bubble) {
		m, runs := b.node("a", scheduler.Config{Workers: 1}), make(chan string, 10)
		job := func(ctx context.Context) error {
			run, _ := durable.RunFrom(ctx)
			runs <- fmt.Sprintf("%s %d/%d %s", run.Key, run.Shard, run.Shards, run.Param)
			return nil
		}
		require.NoError(b, m.Register(b.Context(), &tagged{job, job, job, job}))
		b.sleepUntil(time.Second)
		require.Len(b, runs, 5)
		assert.ElementsMatch(b, []string{"numbered 0/2 Beijing", "numbered 1/2 Shanghai"}, []string{<-runs, <-runs})
		assert.ElementsMatch(b, []string{"plain 0/2 x=1", "plain 1/2 y", "wide 0/1 "}, []string{<-runs, <-runs, <-runs})

		err := m.Register(b.Context(), &struct {
			A scheduler.Job `cron:"@daily" priority:"3"`
			B scheduler.Job `cron:"@daily" shardParams:"0=a,2=b"`
			C scheduler.Job `cron:"@daily" shardParams:"0=a,b"`
			D scheduler.Job `cron:"@daily" broadcast:"maybe"`
			E scheduler.Job `cron:"@daily" nodes:"a,,b"`
		}{job, job, job, job, job})
		for _, want := range []string{"from -2 to 2", "from 0 to 1 once", "number every parameter", "true or false", "name is empty"} {
			assert.ErrorContains(b, err, want)
		}
		err = m.Register(b.Context(), &struct {
			A scheduler.Job `name:"both" cron:"@daily" broadcast:"true" shards:"2"`
		}{job})
		assert.ErrorContains(b, err, "Broadcast and Shards")
	})
}

func TestBroadcastAfterAnOutageReachesEveryNode(t *testing.T) {
	inBubble(t, func(b *bubble) {
		cs := newCalls()
		var m *member
		for _, name := range []string{"a", "b", "c"} {
			m = memory.joinWith(b.T, setup{db: b.db, Config: durable.Config{Node: name, Lease: 15 * time.Second}})
			schedule(b.T, cs.handler(m), "k", trigger.At(b.epoch.Add(10*time.Second)), durable.Broadcast())
			time.Sleep(70 * ms)
		}
		m.exec("ALTER TABLE tickwheel_nodes RENAME TO away")
		b.sleepUntil(21 * time.Second)
		m.exec("ALTER TABLE away RENAME TO tickwheel_nodes")
		assert.Equal(b, 3, cs.next(b.T).Shards)
	})
}

func TestOffersToAFullNodeDoNotLoseWorkersToALowerPriority(t *testing.T) {
	for _, shards := range []int{1, 6} {
		inBubble(t, func(b *bubble) {
			cs := newCalls()
			schedule(b.T, cs.handler(b.node("full", scheduler.Config{Workers: 1})), "long", now)
			cs.next(b.T)
			h := cs.handler(b.node("free", scheduler.Config{Workers: 12}))
			soon := trigger.After(time.Second)
			scheduleMany(b.T, h, "low", 12, soon, durable.Priority(-2))
			scheduleMany(b.T, h, "high", 12/shards, soon, durable.Priority(2), durable.Shards(shards))
			for _, c := range cs.take(b.T, 12) {
				assert.Contains(b, c.Key, "high")
			}
		})
	}
}
