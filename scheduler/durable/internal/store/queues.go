package store

import (
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// This file finds rows by the queue in which they wait.

// Head is the first row of a queue in one table.
type Head struct {
	state.Position
	Table Table
}

// Table is one of the tables whose rows wait in queues.
type Table string

// The tables that have queues.
const (
	Tasks Table = "tasks"
	Runs  Table = "runs"
)

// Each of these leaps through the index from one queue to the next, so its cost follows the
// number of queues and not their length. The last row has the database's time.
var selectHeads = statement{
	postgres: `
		WITH RECURSIVE tasks AS (
			(SELECT queue, wake_at FROM tickwheel_tasks WHERE wake_at > 0 ORDER BY queue, wake_at LIMIT 1)
			UNION ALL
			SELECT head.* FROM tasks, LATERAL (
				SELECT queue, wake_at FROM tickwheel_tasks WHERE wake_at > 0 AND queue > tasks.queue ORDER BY queue, wake_at LIMIT 1
			) head
		), runs AS (
			(SELECT queue, wake_at FROM tickwheel_runs WHERE wake_at > 0 ORDER BY queue, wake_at LIMIT 1)
			UNION ALL
			SELECT head.* FROM runs, LATERAL (
				SELECT queue, wake_at FROM tickwheel_runs WHERE wake_at > 0 AND queue > runs.queue ORDER BY queue, wake_at LIMIT 1
			) head
		)
		SELECT 'tasks', queue, wake_at FROM tasks
		UNION ALL SELECT 'runs', queue, wake_at FROM runs
		UNION ALL SELECT 'now', '', (extract(epoch FROM statement_timestamp()) * 1000000)::bigint`,
	mysql: `
		SELECT 'tasks', queue, MIN(wake_at) FROM tickwheel_tasks FORCE INDEX (tickwheel_tasks_queue) WHERE queue > '' GROUP BY queue
		UNION ALL SELECT 'runs', queue, MIN(wake_at) FROM tickwheel_runs FORCE INDEX (tickwheel_runs_queue) WHERE queue > '' GROUP BY queue
		UNION ALL SELECT 'now', '', TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))`,
	sqlite: `
		WITH RECURSIVE tasks (name) AS (
			SELECT MIN(queue) FROM tickwheel_tasks WHERE wake_at > 0
			UNION ALL
			SELECT (SELECT MIN(queue) FROM tickwheel_tasks WHERE wake_at > 0 AND queue > name) FROM tasks WHERE name NOT NULL
		), runs (name) AS (
			SELECT MIN(queue) FROM tickwheel_runs WHERE wake_at > 0
			UNION ALL
			SELECT (SELECT MIN(queue) FROM tickwheel_runs WHERE wake_at > 0 AND queue > name) FROM runs WHERE name NOT NULL
		)
		SELECT 'tasks', name, (SELECT MIN(wake_at) FROM tickwheel_tasks WHERE wake_at > 0 AND queue = name) FROM tasks WHERE name NOT NULL
		UNION ALL
		SELECT 'runs', name, (SELECT MIN(wake_at) FROM tickwheel_runs WHERE wake_at > 0 AND queue = name) FROM runs WHERE name NOT NULL`,
}

// Heads returns the head of every queue that has rows, and the database's time. It is an
// idle node's one query, and takes no lock.
func (s *Session) Heads() (heads []Head, now state.Instant, err error) {
	err = s.each(&selectHeads, func(row scanner) error {
		var head Head
		err := row.Scan((*string)(&head.Table), &head.Queue, (*int64)(&head.Wake))
		if head.Table == "now" {
			now = head.Wake
		} else {
			heads = append(heads, head)
		}
		return err
	})
	if s.dialect == sqlite {
		now = hostNow()
	}
	return heads, now, err
}

// The term wake_at > 0 lets a query use the partial index.
var lockDueTasks = statement{
	postgres: `
		SELECT ctid::text, task_key, handler, trigger_text, options, args, task_state, queue, wake_at, status
		FROM tickwheel_tasks WHERE queue = $1 AND wake_at > 0 AND wake_at <= $2
		ORDER BY wake_at LIMIT $3 FOR UPDATE SKIP LOCKED`,
	mysql: `
		SELECT '', task_key, handler, trigger_text, options, args, task_state, queue, wake_at, status
		FROM tickwheel_tasks FORCE INDEX (tickwheel_tasks_queue) WHERE queue = $1 AND wake_at > 0 AND wake_at <= $2
		ORDER BY wake_at LIMIT $3 FOR UPDATE SKIP LOCKED`,
	sqlite: `
		SELECT '', task_key, handler, trigger_text, options, args, task_state, queue, wake_at, status
		FROM tickwheel_tasks WHERE queue = $1 AND wake_at > 0 AND wake_at <= $2
		ORDER BY wake_at LIMIT $3`,
}

// LockDueTasks returns the first tasks of a queue that wake by the given instant. It passes
// over those that another transaction has locked.
func (s *Session) LockDueTasks(queue string, by state.Instant, limit int) ([]state.TaskRow, error) {
	return queryInto(make([]state.TaskRow, 0, limit), s, &lockDueTasks, scanTask, queue, int64(by), int64(limit))
}

var lockDueRuns = statement{
	sql: `
		SELECT r.task_key, r.shard, r.run_state, r.queue, r.wake_at
		FROM tickwheel_runs r JOIN tickwheel_tasks t ON t.task_key = r.task_key
		WHERE r.queue = $1 AND r.wake_at > 0 AND r.wake_at <= $2
		ORDER BY r.wake_at LIMIT $3 FOR UPDATE SKIP LOCKED`,
	mysql: `
		SELECT r.task_key, r.shard, r.run_state, r.queue, r.wake_at
		FROM tickwheel_runs r FORCE INDEX (tickwheel_runs_queue)
		STRAIGHT_JOIN tickwheel_tasks t FORCE INDEX (PRIMARY) ON t.task_key = r.task_key
		WHERE r.queue = $1 AND r.wake_at > 0 AND r.wake_at <= $2
		ORDER BY r.wake_at LIMIT $3 FOR UPDATE SKIP LOCKED`,
}

// LockDueRuns is LockDueTasks for runs. It locks their tasks too.
func (s *Session) LockDueRuns(queue string, by state.Instant, limit int) ([]state.RunRow, error) {
	return query(s, &lockDueRuns, scanRun, queue, int64(by), int64(limit))
}

var selectQueued = statement{sql: `
	SELECT task_key FROM (SELECT task_key FROM tickwheel_tasks WHERE queue IN ($1, ...) AND wake_at > 0 LIMIT $2) tasks
	UNION SELECT task_key FROM (SELECT task_key FROM tickwheel_runs WHERE queue IN ($1, ...) AND wake_at > 0 LIMIT $2) runs`,
}

// QueuedKeys returns the keys of tasks that have a row in one of the queues. It reads at most
// limit rows of each table.
func (s *Session) QueuedKeys(queues []string, limit int) ([]string, error) {
	return query(s, &selectQueued, scanValue[string], queues, int64(limit))
}
