package durable_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

func TestTaskOutlivesItsNode(t *testing.T) {
	type order struct {
		ID    int64
		Notes []string
	}
	onEveryStore(t, func(t *testing.T, d database) {
		want := order{1 << 62, []string{"订单 😀", "'; DROP TABLE x; -- ? $1 \\", "\x00"}}
		due := time.Now().Add(100 * time.Millisecond).Truncate(time.Microsecond)
		first := d.join(t)
		first.sched.Pause()
		h := handle(first, "expire", func(context.Context, order) error { return errors.New("ran on a paused scheduler") })
		require.NoError(t, h.Schedule(t.Context(), "order/1", trigger.At(due.Add(-time.Nanosecond)), want))
		require.NoError(t, first.Shutdown(t.Context()))
		require.ErrorIs(t, h.Schedule(t.Context(), "late", now, want), scheduler.ErrShutdown)

		second := d.joinWith(t, setup{Config: durable.Config{Node: "second"}})
		handle(second, "expire", func(ctx context.Context, got order) error {
			run, ok := durable.RunFrom(ctx)
			assert.True(t, ok)
			assert.Equal(t, want, got)
			assert.Equal(t, durable.Run{Key: "order/1", Due: due.UTC(), Attempt: 1, Shards: 1, Fence: run.Fence}, run)
			assert.False(t, time.Now().Before(due), "early")
			return nil
		})
		second.await("order/1", durable.Finished)
		records := second.history("order/1")
		require.Len(t, records, 1)
		assert.Equal(t, "second", records[0].Node)
		assert.Equal(t, "expire", records[0].Handler)
		assert.Equal(t, due.UTC(), records[0].Due)
	})
}

func TestEachFiringRunsOnceInACluster(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		const firings, shards, orders = 8, 3, 40
		var mu sync.Mutex
		seen := make(map[string]int)
		var m *member
		var handlers []*durable.Handler[string]
		for range 3 {
			m = d.joinWith(t, setup{sched: scheduler.Config{Workers: 4}})
			handlers = append(handlers, handle(m, "work", func(ctx context.Context, _ string) error {
				run, _ := durable.RunFrom(ctx)
				mu.Lock()
				defer mu.Unlock()
				seen[fmt.Sprint(run.Key, run.Due, run.Shard)]++
				return nil
			}))
		}
		start := time.Now()
		grid := trigger.Limit(trigger.FixedRate(time.Millisecond), firings)
		schedule(t, handlers[0], "settle", grid, durable.Shards(shards), durable.OnMisfire(scheduler.MisfireRunAll))
		var replicas sync.WaitGroup
		for _, h := range handlers {
			replicas.Go(func() {
				for i := range orders {
					assert.NoError(t, h.Schedule(t.Context(), fmt.Sprint("order", i), trigger.At(start), ""))
				}
			})
		}
		replicas.Wait()
		eventually(t, "all have finished", func() bool { return m.count(durable.Finished) == orders+1 })

		mu.Lock()
		defer mu.Unlock()
		assert.Len(t, seen, firings*shards+orders)
		for run, times := range seen {
			assert.Equal(t, 1, times, run)
		}
	})
}

func TestScheduleIsAnUpsert(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs, ctx := d.join(t), newCalls(), t.Context()
		h := cs.handler(m)

		schedule(t, h, "weekly", trigger.After(168*time.Hour))
		require.NoError(t, m.Pause(ctx, "weekly"))
		before := m.task("weekly")
		schedule(t, h, "weekly", trigger.After(168*time.Hour), durable.Shards(1))
		assert.Equal(t, before, m.task("weekly"), "the same call changes nothing")

		require.NoError(t, h.Schedule(ctx, "weekly", now, "new", durable.Timeout(time.Hour)))
		assert.Equal(t, durable.Paused, m.task("weekly").Status, "a pause outlasts a change")
		require.NoError(t, m.Resume(ctx, "weekly"))
		c := cs.next(t)
		assert.Equal(t, "new", c.args, "the last call wins")
		c.end(nil)

		at := trigger.At(time.Date(1969, 7, 20, 20, 17, 0, 0, time.UTC))
		for key, when := range map[string]trigger.Trigger{"at": at, "after": now} {
			schedule(t, h, key, when)
			cs.next(t).end(nil)
			m.await(key, durable.Finished)
		}
		assert.False(t, m.cancel("at"))
		schedule(t, h, "at", at)
		assert.Equal(t, durable.Finished, m.task("at").Status, "a finished At is remembered")
		schedule(t, h, "after", now)
		assert.Equal(t, "after", cs.next(t).Key, "a finished After starts anew")
	})
}

func TestScheduleWhileRunning(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs := d.join(t), newCalls()
		h := cs.handler(m, durable.Retry(scheduler.RetryPolicy{Attempts: 5}))
		require.NoError(t, h.Schedule(t.Context(), "k", now, "old"))
		old := cs.next(t)
		require.NoError(t, h.Schedule(t.Context(), "k", now, "new"))
		flush(t, h, cs) // the new firing waits
		old.end(errors.New("not retried"))

		c := cs.next(t)
		assert.Equal(t, "new", c.args)
		assert.Equal(t, 1, c.Attempt)
		assert.Greater(t, c.Fence, old.Fence)
		c.end(nil)
		m.await("k", durable.Finished)
		assert.Equal(t, "failure success", m.outcomes("k"))
	})
}

func TestCancel(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs := d.join(t), newCalls()
		h := cs.handler(m, durable.Retry(scheduler.RetryPolicy{Attempts: 5}))
		assert.False(t, m.cancel("unknown"))

		schedule(t, h, "waiting", trigger.After(time.Hour))
		assert.True(t, m.cancel("waiting"))
		assert.False(t, m.cancel("waiting"))

		for key, when := range map[string]trigger.Trigger{"one-shot": now, "repeating": trigger.FixedDelay(time.Millisecond)} {
			schedule(t, h, key, when)
			c := cs.next(t)
			assert.Equal(t, key == "repeating", m.cancel(key), key)
			assert.False(t, m.cancel(key))
			_, err := m.Task(t.Context(), key)
			require.ErrorIs(t, err, durable.ErrNotFound)
			require.NoError(t, c.ctx.Err(), "Cancel does not interrupt")
			c.end(errors.New("not retried"))
			eventually(t, "it is recorded", func() bool { return m.outcomes(key) == "failure" })
			flush(t, h, cs)

			schedule(t, h, key, now)
			again := cs.next(t)
			assert.Greater(t, again.Fence, c.Fence, "fences outlive the row")
			again.end(nil)
		}
	})
}

func TestCancelRacesWithTheClaim(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		var ran sync.Map
		runner, other := d.join(t), d.join(t)
		h := handle(runner, "work", func(ctx context.Context, _ string) error {
			run, _ := durable.RunFrom(ctx)
			ran.Store(run.Key, true)
			return nil
		})
		prevented := make(map[string]bool)
		for i := range 30 {
			key := fmt.Sprint(i)
			schedule(t, h, key, trigger.After(time.Duration(i)*200*time.Microsecond))
			prevented[key] = other.cancel(key)
		}
		require.NoError(t, runner.Shutdown(t.Context()))
		for key := range prevented {
			_, did := ran.Load(key)
			assert.False(t, did && prevented[key], "%s ran although Cancel returned true", key)
		}
	})
}

func TestTransactions(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		for _, connections := range []int{0, 1} {
			db, err := sql.Open(d.driver(), d.DSN) // with the driver's defaults
			require.NoError(t, err)
			t.Cleanup(func() { db.Close() })
			db.SetMaxOpenConns(connections)
			m, cs, ctx := d.joinWith(t, setup{db: db}), newCalls(), t.Context()
			h := cs.handler(m)

			inTx := func(end func(*sql.Tx) error) {
				tx, err := db.BeginTx(ctx, nil)
				require.NoError(t, err)
				prevented, err := m.CancelTx(ctx, tx, "old")
				require.NoError(t, err)
				assert.True(t, prevented)
				for range 2 { // a duplicate key must not spoil the transaction
					require.NoError(t, h.ScheduleTx(ctx, tx, "new", now, ""))
				}
				require.NoError(t, end(tx))
			}
			schedule(t, h, "old", trigger.After(time.Hour))
			inTx((*sql.Tx).Rollback)
			flush(t, h, cs)
			assert.Equal(t, durable.Waiting, m.task("old").Status)

			inTx((*sql.Tx).Commit)
			c := cs.next(t)
			assert.Equal(t, "new", c.Key)
			c.end(nil)
			assert.False(t, m.cancel("old"))
			require.NoError(t, m.Shutdown(ctx))
			assert.Empty(t, m.log.String())
		}
	})
}

func TestScheduleBesideItsOwnTransactionNamesTheWayOut(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "sqlite")
	users := d.open(t)
	impatient, err := sql.Open("sqlite", "file:"+d.DSN+"?_busy_timeout=1&_txlock=immediate")
	require.NoError(t, err)
	t.Cleanup(func() { impatient.Close() })
	h := handle(d.joinWith(t, setup{db: impatient}), "work", nothing)

	tx, err := users.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	assert.ErrorContains(t, h.Schedule(t.Context(), "k", now, ""), "inside a transaction, use ScheduleTx")
	require.NoError(t, tx.Rollback())
}

func TestScheduleOutwaitsWritersThatKeepCommitting(t *testing.T) {
	t.Parallel()
	d, ctx := newDatabase(t, "sqlite"), t.Context()
	other, err := d.open(t).Conn(ctx)
	require.NoError(t, err)
	defer other.Close()
	impatient, err := sql.Open("sqlite", "file:"+d.DSN+"?_busy_timeout=200")
	require.NoError(t, err)
	t.Cleanup(func() { impatient.Close() })
	h := handle(d.joinWith(t, setup{db: impatient}), "work", nothing)

	_, err = other.ExecContext(ctx, "PRAGMA synchronous = OFF; CREATE TABLE orders (id); BEGIN IMMEDIATE")
	require.NoError(t, err)
	scheduled := make(chan error, 1)
	go func() { scheduled <- h.Schedule(ctx, "k", trigger.After(time.Hour), "") }()
	for end := time.Now().Add(2500 * time.Millisecond); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		_, err = other.ExecContext(ctx, "INSERT INTO orders VALUES (1); COMMIT; BEGIN IMMEDIATE")
		require.NoError(t, err)
	}
	_, err = other.ExecContext(ctx, "COMMIT")
	require.NoError(t, err)
	assert.NoError(t, <-scheduled)
}

func TestLockedRowBlocksNoOther(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		m, cs, ctx := d.join(t), newCalls(), t.Context()
		h := cs.handler(m)
		schedule(t, h, "running", now)
		running := cs.next(t)
		elsewhere, _ := producer(t, d)
		later := handle(elsewhere, "later", nothing)
		schedule(t, later, "due", now)

		tx, err := m.db.BeginTx(ctx, nil)
		require.NoError(t, err)
		prevented, err := m.CancelTx(ctx, tx, "missing") // next to "other"
		require.NoError(t, err)
		assert.False(t, prevented)
		require.NoError(t, h.ScheduleTx(ctx, tx, "running", now, ""))
		require.NoError(t, later.ScheduleTx(ctx, tx, "due", now, ""))
		handle(m, "later", nothing)
		running.end(nil)
		schedule(t, h, "other", now)
		other := cs.next(t)
		assert.Equal(t, "other", other.Key)
		other.end(nil)
		m.await("other", durable.Finished)

		assert.Equal(t, durable.Waiting, m.task("due").Status)
		require.NoError(t, tx.Commit())
		m.await("due", durable.Finished)
		m.await("running", durable.Finished)
		assert.Equal(t, "success", m.outcomes("running"))
		var rows int
		require.NoError(t, m.db.QueryRow("SELECT COUNT(*) FROM tickwheel_tasks").Scan(&rows))
		assert.Equal(t, 3, rows, "the missing key left no row")
		assert.Empty(t, m.outcomes("missing"))
	})
}

func TestRemovingMostRowsWaitsForNoOther(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		const tasks = 30
		m, h := producer(t, d)
		for i := range tasks + 1 {
			schedule(t, h, fmt.Sprint(i), now)
		}
		m.exec("UPDATE tickwheel_tasks SET retain_since = 1 WHERE task_key <> '2'")
		tx, err := m.db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		require.NoError(t, h.ScheduleTx(t.Context(), tx, "2", now, ""))

		d.join(t) // a node prunes when it starts
		eventually(t, "the rest are pruned", func() bool { return m.count("") == 1 })
		require.NoError(t, tx.Commit())
	})
}

func TestKeysAndNamesAreExact(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, cs := d.join(t), newCalls()
		h := cs.handler(m)
		keys := []string{"a", "A", "a ", " a", "á", "a\u0301", "1", "01", "😀", "😁", "%", `\`, "'", "?", "NULL", `{"a",b}`, strings.Repeat("k", 1024)}
		for _, key := range keys {
			require.NoError(t, h.Schedule(t.Context(), key, now, key))
		}
		for range keys {
			c := cs.next(t)
			assert.Equal(t, c.args, c.Key)
			c.end(nil)
		}
		for _, key := range keys {
			m.await(key, durable.Finished)
			assert.Equal(t, "success", m.outcomes(key))
		}

		producer := d.join(t)
		producer.sched.Pause()
		for _, name := range []string{"Work", "work "} {
			schedule(t, handle(producer, name, nothing), name, now)
		}
		flush(t, h, cs)
		assert.Equal(t, 2, m.count(durable.Waiting))
	})
}

func TestLargestTask(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m := d.joinWith(t, setup{Config: durable.Config{Node: strings.Repeat("n", 255)}})
		args := strings.Repeat("x", 1<<20-len(`""`))
		h := handle(m, strings.Repeat("h", 255), func(_ context.Context, got string) error {
			assert.Equal(t, len(args), len(got))
			return errors.New("\x00\xff" + strings.Repeat("é", 1<<16))
		})
		require.NoError(t, h.Schedule(t.Context(), "big", now, args))
		message := m.await("big", durable.Failed).LastError
		assert.True(t, strings.HasPrefix(message, "??éé"))
		assert.LessOrEqual(t, len(message), 8<<10)

		last := time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
		schedule(t, h, "far", trigger.At(last))
		assert.Equal(t, last, m.task("far").Next)
	})
}

type opaque struct{ trigger.Trigger }

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "sqlite")
	m, ctx := d.join(t), t.Context()
	h := handle(m, "work", func(context.Context, any) error { return nil })
	open := func(s *scheduler.Scheduler, store durable.Store, cfg durable.Config) error {
		_, err := durable.Open(ctx, s, store, cfg)
		return err
	}
	with := func(o durable.Option) error { return h.Schedule(ctx, "k", now, nil, o) }
	named := func(n *durable.Node, name string, fn func(context.Context, string) error, opts ...durable.Option) error {
		_, err := durable.Handle(n, name, fn, opts...)
		return err
	}
	oneWay := handle(m, "one way", func(context.Context, fmt.Stringer) error { return nil })
	days := make([]time.Time, 7000)
	for i := range days {
		days[i] = time.Date(2030, 1, i, 0, 0, 0, 0, time.UTC)
	}
	_, cancelErr := m.CancelTx(ctx, nil, "k")
	for _, c := range []struct {
		err  error
		want string
	}{
		{open(nil, d.store(m.db), durable.Config{}), "nil"},
		{open(m.sched, durable.Store{}, durable.Config{}), "nil"},
		{open(m.sched, durable.Postgres(nil), durable.Config{}), "nil"},
		{open(m.sched, d.store(m.db), durable.Config{Lease: 15}), "Lease 15ns is outside"},
		{open(m.sched, d.store(m.db), durable.Config{Retention: -1}), "Retention"},
		{open(m.sched, d.store(m.db), durable.Config{Node: strings.Repeat("n", 256)}), "limit is 255"},
		{named(nil, "h", nothing), "nil"},
		{named(m.Node, "h", nil), "nil"},
		{named(m.Node, "", nothing), "name is empty"},
		{named(m.Node, strings.Repeat("h", 256), nothing), "limit is 255"},
		{named(m.Node, "work", nothing), "already has that handler"},
		{named(m.Node, "h", nothing, durable.Shards(0)), "Shards"},
		{h.Schedule(ctx, "", now, nil), "key is empty"},
		{h.Schedule(ctx, strings.Repeat("k", 1025), now, nil), "limit is 1024"},
		{h.Schedule(ctx, "a\x00", now, nil), "NUL"},
		{h.Schedule(ctx, "\xff", now, nil), "UTF-8"},
		{h.Schedule(ctx, "k", nil, nil), "nil"},
		{h.Schedule(ctx, "k", trigger.FixedRate(0), nil), "not positive"},
		{h.Schedule(ctx, "k", opaque{now}, nil), "no text form"},
		{h.Schedule(ctx, "k", trigger.Limit(opaque{now}, 1), nil), "no text form"},
		{h.Schedule(ctx, "k", trigger.Except(now, trigger.Dates(days...)), nil), "limit is 16384"},
		{h.Schedule(ctx, "k", now, make(chan int)), "arguments"},
		{oneWay.Schedule(ctx, "k", now, time.Second), "do not decode"},
		{h.Schedule(ctx, "k", now, strings.Repeat("x", 1<<20)), "limit is 1048576"},
		{h.ScheduleTx(ctx, nil, "k", now, nil), "transaction is nil"},
		{cancelErr, "transaction is nil"},
		{m.Reschedule(ctx, "k", nil), "nil"},
		{with(durable.Shards(1025)), "outside 1-1024"},
		{with(durable.Timeout(-1)), "Timeout"},
		{with(durable.Grace(-1)), "Grace"},
		{with(durable.Retry(scheduler.RetryPolicy{})), "Attempts"},
		{with(durable.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: -1})), "Delay"},
		{with(durable.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: 2, MaxDelay: 1})), "MaxDelay"},
		{with(durable.OnOverlap(9)), "OnOverlap"},
		{with(durable.OnMisfire(9)), "OnMisfire"},
	} {
		if assert.ErrorContains(t, c.err, c.want) {
			assert.Less(t, len(c.err.Error()), 300)
		}
	}
	assert.Zero(t, m.count(""))
	require.NoError(t, with(durable.Option{}))
	_, ok := durable.RunFrom(ctx)
	assert.False(t, ok)
}
