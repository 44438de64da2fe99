package durable_test

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable"
)

// An oldNode uses the tables as the release with schema version 1 does: its transactions
// name the same columns, and lock the tables in the same order. Its rows are the fixture's.
type oldNode struct {
	database
	*version1Fixture
	db *sql.DB
}

func (n *oldNode) transact(steps ...func(*sql.Tx) error) error {
	tx, err := n.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after Commit.
	for _, step := range steps {
		if err := step(tx); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (n *oldNode) exec(statement string, args ...any) func(*sql.Tx) error {
	return func(tx *sql.Tx) error {
		_, err := tx.Exec(n.placeholders(statement), args...)
		return err
	}
}

func (n *oldNode) insert(table string, row version1Row) func(*sql.Tx) error {
	statement, args := insertVersion1(table, row)
	return n.exec(statement, args...)
}

// lock is the first statement of every claim, report and operator's call.
func (n *oldNode) lock(key string) func(*sql.Tx) error {
	statement := "SELECT task_key, handler, trigger_text, options, args, state FROM tickwheel_tasks WHERE task_key = ?"
	if n.Kind != "sqlite" {
		statement += " FOR UPDATE"
	}
	return n.exec(statement, key)
}

func (n *oldNode) schedule(key string) error {
	return n.transact(n.insert("tickwheel_tasks", n.copyOf("waiting", key)), n.lock(key))
}

// run claims a task and records its success.
func (n *oldNode) run(key string) error {
	row := n.copyOf("finished", key)
	return n.transact(n.lock(key),
		n.exec("UPDATE tickwheel_tasks SET state = ?, status = ?, wake_at = ?, ended_at = ? WHERE task_key = ?",
			row["state"], row["status"], row["wake_at"], row["ended_at"], key),
		n.insert("tickwheel_history", n.rows["tickwheel_history"][0]))
}

func (n *oldNode) prune() error {
	return n.transact(
		n.exec("DELETE FROM tickwheel_history WHERE id BETWEEN 0 AND 0 AND ended_at < 1"),
		n.exec("SELECT task_key FROM tickwheel_tasks WHERE ended_at > 0 AND ended_at < 1"),
		n.exec("DELETE FROM tickwheel_nodes WHERE expires_at < 1"))
}

// join is the last step of Open.
func (n *oldNode) join() error {
	return n.transact(n.exec("DELETE FROM tickwheel_nodes WHERE id = 'old'"),
		n.exec("INSERT INTO tickwheel_nodes (id, name, handlers, started_at, seen_at, expires_at) VALUES ('old', 'old', '[]', 1, 1, 1)"))
}

// The old node gets a turn before every statement of the migration. A call that has to wait
// for a lock goes on beside it.
func TestOldNodeLosesAndRepeatsNothing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		f := readVersion1(t, d.Kind)
		old := &oldNode{d, f, d.open(t)}
		old.db.SetMaxOpenConns(4)
		(&version1Fixture{rows: map[string][]version1Row{"tickwheel_schema": f.rows["tickwheel_schema"]}}).restore(t, d, old.db)
		require.NoError(t, old.join())
		require.NoError(t, old.prune())

		var mu sync.Mutex
		fired := map[string]int{} // has the key of every task that was accepted
		count := func(key string, firings int) {
			mu.Lock()
			defer mu.Unlock()
			fired[key] += firings
		}
		var calls sync.WaitGroup
		var accepted, refused atomic.Int64
		turn := func(i int) {
			key := fmt.Sprint("task ", i)
			if old.schedule(key) != nil {
				refused.Add(1)
				return
			}
			accepted.Add(1)
			count(key, 0)
			if i%2 == 0 && old.run(key) == nil {
				count(key, 1)
			}
		}
		turn(0)
		turn(1)
		require.Equal(t, map[string]int{"task 0": 1, "task 1": 0}, fired)

		turns := 1
		db := d.openWatched(t, func(statement string) error {
			if turns < 0 { // The node's own loops have started.
				return nil
			}
			turns++
			i, done := turns, make(chan struct{})
			calls.Go(func() {
				defer close(done)
				turn(i)
			})
			select {
			case <-done:
			case <-time.After(20 * time.Millisecond):
			}
			if joinsCluster(statement) {
				turns = -1
			}
			return nil
		})
		require.NoError(t, d.openBriefly(t.Context(), db, nil))
		calls.Wait()
		t.Logf("the old node accepted %d tasks and refused %d", accepted.Load(), refused.Load())

		assert.Error(t, old.schedule("late"))
		assert.Error(t, old.transact(old.lock("task 1")))
		assert.Error(t, old.prune())
		assert.Error(t, old.join())

		m := d.joinWith(t, setup{Config: keepVersion1})
		handle(m, "work", func(ctx context.Context, _ string) error {
			run, _ := durable.RunFrom(ctx)
			count(run.Key, 1)
			return nil
		})
		eventually(t, "no task is left", func() bool { return m.count("") == 0 })
		assert.EqualValues(t, accepted.Load(), m.count(durable.Finished))
		for key, firings := range fired {
			assert.Equal(t, 1, firings, key)
		}
	})
}

// ScheduleTx of an old node returns before the application commits.
func TestMigrationWaitsForOldNodesTransaction(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		old := &oldNode{d, restoreVersion1(t, d), d.open(t)}
		opened := make(chan error, 1)
		require.NoError(t, old.transact(old.insert("tickwheel_tasks", old.copyOf("waiting", "in a transaction")), func(*sql.Tx) error {
			db := d.open(t)
			go func() { opened <- d.openBriefly(t.Context(), db, nil) }()
			time.Sleep(500 * time.Millisecond)
			assert.Empty(t, opened)
			return nil
		}))
		require.NoError(t, receive(t, opened))
		assert.Equal(t, durable.Waiting, d.join(t).task("in a transaction").Status)
	})
}
