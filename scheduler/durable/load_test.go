package durable_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// countWrites makes the database count the updates of task rows, and returns a function that reads the count.
func (m *member) countWrites(d database) func() int {
	m.exec("CREATE TABLE writes (n INTEGER)")
	switch d.Kind {
	case "postgres":
		m.exec("CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO writes VALUES (1); RETURN NULL; END'")
		m.exec("CREATE TRIGGER count_write AFTER UPDATE ON tickwheel_tasks FOR EACH ROW EXECUTE FUNCTION count_write()")
	default:
		m.exec("CREATE TRIGGER count_write AFTER UPDATE ON tickwheel_tasks FOR EACH ROW BEGIN INSERT INTO writes VALUES (1); END")
	}
	return func() (n int) {
		require.NoError(m.t, m.db.QueryRow("SELECT COUNT(*) FROM writes").Scan(&n))
		return n
	}
}

func TestScheduleThatChangesNothingWaitsForNoLock(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m, h := producer(t, d)
		hourly := trigger.Cron("0 0 * * * *")
		schedule(t, h, "k", hourly)
		tx, err := d.open(t).Begin()
		require.NoError(t, err)
		defer tx.Rollback() //nolint:errcheck // The transaction only holds the lock.
		_, err = tx.Exec("UPDATE tickwheel_tasks SET handler = handler")
		require.NoError(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		require.NoError(t, h.Schedule(ctx, "k", hourly, ""))
		assert.Equal(t, durable.Waiting, m.task("k").Status)
	})
}

func TestTaskFiresWhileCallersRepeatItsSchedule(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		_, h := producer(t, d)
		every, replay := trigger.FixedRate(100*ms), durable.OnMisfire(scheduler.MisfireRunAll)
		wait := durable.OnOverlap(scheduler.OverlapWait)
		schedule(t, h, "k", every, replay, wait)
		var callers sync.WaitGroup
		var enough atomic.Bool
		defer callers.Wait()
		defer enough.Store(true)
		for range 4 {
			callers.Go(func() {
				for !enough.Load() {
					assert.NoError(t, h.Schedule(t.Context(), "k", every, "", replay, wait))
				}
			})
		}

		cs := newCalls()
		cs.handler(d.join(t))
		var previous time.Time
		for i := range 20 {
			c := cs.next(t)
			assert.Equal(t, 1, c.Attempt)
			if i > 0 {
				assert.Equal(t, 100*ms, c.Due.Sub(previous))
			}
			previous = c.Due
			c.end(nil)
		}
	})
}

func TestLargeArgumentsTravelOnce(t *testing.T) {
	aloneOn(t, kinds[1:], func(t *testing.T, d database) {
		const tasks, size = 12, 1<<20 - 2 // JSON adds two quotation marks.
		p, h := producer(t, d)
		for i := range tasks {
			require.NoError(t, h.Schedule(t.Context(), fmt.Sprint(i), now, strings.Repeat("x", size)))
		}
		writes := p.countWrites(d)
		proxied, wire := d.behindProxy(t)
		cs := newCalls()
		cs.handler(proxied.joinWith(t, setup{Config: durable.Config{Lease: 15 * shortLease}}))
		var executing []call
		for range tasks {
			executing = append(executing, cs.next(t))
		}
		eventually(t, "the leases are renewed", func() bool { return writes() >= 2*tasks })
		for _, c := range executing {
			assert.Len(t, c.args, size)
			c.end(nil)
		}
		eventually(t, "all have finished", func() bool { return p.count(durable.Finished) == tasks })
		assert.Empty(t, cs, "none was repeated")
		assert.Less(t, wire.carried.Load(), int64(tasks*size*11/10))
	})
}

func TestFullPoolCausesNoWrites(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		const tasks, workers = 40, 4
		m := d.joinWith(t, setup{sched: scheduler.Config{Workers: workers}})
		writes := m.countWrites(d)
		release := make(chan struct{})
		for range 2 * workers {
			_, err := m.sched.After(0, func(context.Context) error {
				<-release
				return nil
			})
			require.NoError(t, err)
		}
		eventually(t, "the pool is full", func() bool { return m.sched.Stats().Running == workers })
		h := handle(m, "work", nothing)
		for i := range tasks {
			schedule(t, h, fmt.Sprint(i), now)
		}
		time.Sleep(time.Second) // The node polls several times.
		assert.Zero(t, writes())

		close(release)
		eventually(t, "all have finished", func() bool { return m.count(durable.Finished) == tasks })
		assert.LessOrEqual(t, writes(), 2*tasks, "one claim and one result each")
	})
}
