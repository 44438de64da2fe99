package state_test

import (
	"maps"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// tables stands in for the database. It holds the encoded rows of one task, so whatever a
// transition leaves out of its Changes is lost, as it would be on a server.
type tables struct {
	key      string
	task     *state.TaskRow // nil if there is none
	runs     map[int]state.RunRow
	failures map[state.Instant]state.FailureRow
	args     map[state.Args]string
	reader   *state.Reader
}

func newTables(key string) *tables {
	return &tables{
		key: key, runs: map[int]state.RunRow{}, failures: map[state.Instant]state.FailureRow{},
		args: map[state.Args]string{}, reader: state.NewReader(time.UTC),
	}
}

// read returns the task with all its runs, as a caller or an operator reads it. Without a
// row it returns a new task.
func (db *tables) read(now state.Instant) *state.Task {
	if db.task == nil {
		return db.reader.NewTask(db.key, now)
	}
	t := db.reader.Task(db.task, now)
	t.AddRuns(db.runRows())
	return t
}

// readWith returns the task with as few runs as a node may read: the given ones, unless it needs all.
func (db *tables) readWith(runs []state.RunRow, now state.Instant) *state.Task {
	t := db.reader.Task(db.task, now)
	if t.NeedsAllRuns() {
		runs = db.runRows()
	}
	t.AddRuns(runs)
	return t
}

// runRows returns the rows of the runs in the order of their shards.
func (db *tables) runRows() []state.RunRow {
	return slices.SortedFunc(maps.Values(db.runs), func(a, b state.RunRow) int { return a.Shard - b.Shard })
}

// positionOf returns the position of the row that holds a shard's run.
func (db *tables) positionOf(shard int) state.Position {
	if row, found := db.runs[shard]; found {
		return row.Position
	}
	return db.task.Position
}

// json returns the arguments that a handler would be given.
func (db *tables) json(args state.Args) string {
	if args.IsReference() {
		return db.args[args]
	}
	return string(args)
}

// save writes what the store would write for the task, and returns the new records of the history.
func (db *tables) save(t *state.Task) []state.HistoryRow {
	var c state.Changes
	c.Add(t)
	for _, row := range c.Defined {
		db.task = &row
	}
	for _, row := range c.Updated {
		row.Definition = db.task.Definition
		db.task = &row
	}
	for _, row := range c.Moved {
		db.task.Position = row.Position
	}
	for _, row := range c.EndedRuns {
		delete(db.runs, row.Shard)
	}
	for _, row := range c.Runs {
		db.runs[row.Shard] = row
	}
	for _, row := range c.Args {
		db.args[row.Reference] = row.JSON
	}
	for _, kept := range c.UnusedArgs {
		maps.DeleteFunc(db.args, func(ref state.Args, _ string) bool {
			return ref != kept.Reference && ref != db.task.Definition.Args
		})
	}
	for _, row := range c.Failures {
		db.failures[row.Due] = row
	}
	for _, row := range c.Repaired {
		delete(db.failures, row.Due)
	}
	if len(c.Purged) > 0 {
		clear(db.runs)
		clear(db.args)
		clear(db.failures)
	}
	if len(c.Removed) > 0 {
		db.task = nil
	}
	return c.History
}
