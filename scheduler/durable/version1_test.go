package durable_test

import (
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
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

// version1Epoch is when the tasks in testdata/version1 were scheduled.
var version1Epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// keepVersion1 keeps nodes from pruning what ended so long ago.
var keepVersion1 = durable.Config{Retention: 250 * 365 * 24 * time.Hour}

// A version1Fixture is a database that the release with schema version 1 wrote, and what
// that release said of it. See testdata/version1/README.md.
type version1Fixture struct {
	rows    map[string][]version1Row // by table
	tasks   []durable.TaskInfo
	history []durable.Record
}

// A version1Row has a value for each column's name.
type version1Row map[string]any

func readVersion1(t *testing.T, kind string) *version1Fixture {
	f := &version1Fixture{rows: map[string][]version1Row{}}
	lines := json.NewDecoder(strings.NewReader(readFile(t, "testdata/version1/"+kind+".jsonl")))
	lines.UseNumber()
	for lines.More() {
		var line struct {
			Row struct {
				Table  string
				Values version1Row
			}
			Task   *durable.TaskInfo
			Record *durable.Record
		}
		require.NoError(t, lines.Decode(&line))
		switch {
		case line.Task != nil:
			f.tasks = append(f.tasks, *line.Task)
		case line.Record != nil:
			f.history = append(f.history, *line.Record)
		default:
			line.Row.Values.decode(t)
			f.rows[line.Row.Table] = append(f.rows[line.Row.Table], line.Row.Values)
		}
	}
	for _, row := range f.rows["tickwheel_history"] {
		delete(row, "id") // The database gives out the same IDs again, and later ones follow them.
	}
	return f
}

func (row version1Row) decode(t *testing.T) {
	for column, value := range row {
		var err error
		if number, ok := value.(json.Number); ok {
			row[column], err = number.Int64()
		} else if column == "state" {
			row[column], err = base64.StdEncoding.DecodeString(value.(string))
		}
		require.NoError(t, err)
	}
}

// copyOf returns the row of one of the fixture's tasks, under another key.
func (f *version1Fixture) copyOf(key, newKey string) version1Row {
	rows := f.rows["tickwheel_tasks"]
	row := maps.Clone(rows[slices.IndexFunc(rows, func(row version1Row) bool { return row["task_key"] == key })])
	row["task_key"] = newKey
	return row
}

// restore fills an empty database with the fixture.
func (f *version1Fixture) restore(t *testing.T, d database, db *sql.DB) {
	runSchemaFile(t, db, d.Kind+"_1.sql")
	for table, rows := range f.rows {
		for batch := range slices.Chunk(rows, 50) {
			statement, args := insertVersion1(table, batch...)
			_, err := db.Exec(d.placeholders(statement), args...)
			require.NoError(t, err)
		}
	}
}

func restoreVersion1(t *testing.T, d database) *version1Fixture {
	f, db := readVersion1(t, d.Kind), d.open(t)
	defer db.Close()
	f.restore(t, d, db)
	return f
}

func insertVersion1(table string, rows ...version1Row) (statement string, args []any) {
	columns := slices.Sorted(maps.Keys(rows[0]))
	for _, row := range rows {
		for _, column := range columns {
			args = append(args, row[column])
		}
	}
	values := ", (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", table, strings.Join(columns, ", "), strings.Repeat(values, len(rows))[2:]), args
}

// placeholders numbers a statement's question marks, if the database needs that.
func (d database) placeholders(statement string) string {
	if d.Kind != "postgres" {
		return statement
	}
	n := 0
	return regexp.MustCompile(`\?`).ReplaceAllStringFunc(statement, func(string) string {
		n++
		return fmt.Sprint("$", n)
	})
}

// runSchemaFile does what an administrator's client does: it sends each statement by itself, on one connection.
func runSchemaFile(t *testing.T, db *sql.DB, name string) {
	conn, err := db.Conn(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	for _, statement := range schemaStatements(t, name) {
		_, err := conn.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
}

func schemaStatements(t *testing.T, name string) []string {
	return strings.Split(strings.TrimSuffix(readFile(t, "schema/"+name), ";\n"), ";\n")
}

// requireWhole checks that a node says of the tasks and the history what the release that wrote them said.
func (f *version1Fixture) requireWhole(t *testing.T, node *durable.Node) {
	t.Helper()
	var tasks []durable.TaskInfo
	for _, status := range []durable.Status{"", durable.Finished} {
		page, err := node.Tasks(t.Context(), durable.TaskQuery{Status: status})
		require.NoError(t, err)
		tasks = append(tasks, page...)
	}
	require.Equal(t, f.tasks, tasks)
	history, err := node.History(t.Context(), durable.HistoryQuery{})
	require.NoError(t, err)
	slices.Reverse(history)
	require.Equal(t, f.history, history)
}

// version1Runs describes the attempts of the fixture's handler.
type version1Runs chan string

// handle gives m that handler, which succeeds, and checks that each fence is above the task's earlier ones.
func (f *version1Fixture) handle(m *member) (*durable.Handler[string], version1Runs) {
	fences := map[string]int64{}
	for _, record := range f.history {
		fences[record.Key] = max(fences[record.Key], record.Fence)
	}
	runs := make(version1Runs, 100)
	return handle(m, "work", func(ctx context.Context, args string) error {
		run, _ := durable.RunFrom(ctx)
		assert.Greater(m.t, run.Fence, fences[run.Key], "the fence of %s", run.Key)
		if args == strings.Repeat("large", 14000) {
			args = "all 70,000 bytes"
		}
		due := "now"
		if time.Since(run.Due).Abs() > patience {
			due = run.Due.Format("2006-01-02 15:04:05 MST")
		}
		runs <- fmt.Sprintf("%.24s: %q due %s shard %d/%d attempt %d", run.Key, args, due, run.Shard, run.Shards, run.Attempt)
		return nil
	}), runs
}

func (runs version1Runs) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for range want {
		got = append(got, receive(t, runs))
	}
	require.ElementsMatch(t, want, got)
}

// requireCarriesOn runs what is due in the fixture, and checks that nothing else runs.
func (f *version1Fixture) requireCarriesOn(t *testing.T, m *member) (*durable.Handler[string], version1Runs) {
	t.Helper()
	h, runs := f.handle(m)
	runs.want(t,
		`waiting: "订单 'a' \\ \x00" due 2000-01-01 01:00:00 UTC shard 0/1 attempt 1`,
		`Waiting : "s" due 2000-01-01 01:00:00 UTC shard 0/1 attempt 1`,
		strings.Repeat("键", 24)+`: "s" due 2000-01-01 01:00:00 UTC shard 0/1 attempt 1`,
		`large: "all 70,000 bytes" due 2000-01-01 01:00:00 UTC shard 0/1 attempt 1`,
		`paused and requested: "s" due 2000-01-01 00:01:00 UTC shard 0/1 attempt 1`,
		`rescheduled: "s" due 2000-01-01 02:00:00 UTC shard 0/1 attempt 1`,
		`retrying: "r" due 2000-01-01 00:00:00 UTC shard 0/1 attempt 2`,
		`leased: "h" due 2000-01-01 00:00:00 UTC shard 0/1 attempt 2`,
		`leased and replaced: "s" due 2000-01-01 01:00:00 UTC shard 0/1 attempt 1`,
		`failed and replaced: "h" due 2000-01-01 00:00:00 UTC shard 0/1 attempt 2`,
		`fixed delay: "h" due 2000-01-01 00:00:00 UTC shard 0/1 attempt 2`,
		`sharded: "sfrhs" due 2000-01-01 00:00:00 UTC shard 2/5 attempt 2`,
		`sharded: "sfrhs" due 2000-01-01 00:00:00 UTC shard 3/5 attempt 2`,
	)
	eventually(t, "only the retries that must wait are unfinished", func() bool {
		unfinished, err := m.Runs(t.Context(), 0)
		require.NoError(t, err)
		return len(unfinished) == 2 && unfinished[0].Key == "retrying and paused" && unfinished[1].Key == "retrying for long"
	})
	require.Empty(t, runs)
	return h, runs
}

func TestVersion1CarriesOn(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		f := restoreVersion1(t, d)
		m := d.joinWith(t, setup{Config: keepVersion1})
		f.requireWhole(t, m.Node)
		assert.Contains(t, m.log.String(), `moving tasks to schema version 2" node=`+m.Name()+" tasks=22")

		_, runs := f.requireCarriesOn(t, m)
		assert.Equal(t, "lost success", m.outcomes("leased"))
		assert.Equal(t, "lost interrupted", m.outcomes("leased and canceled"))
		assert.Equal(t, "lost interrupted", m.outcomes("leased and interrupted"))
		assert.Equal(t, "lost interrupted success", m.outcomes("leased and replaced"))
		assert.Equal(t, "card declined 拒绝", m.await("sharded", durable.Failed).LastError)
		assert.WithinDuration(t, time.Now().Add(24*time.Hour), m.task("fixed delay").Next, patience)
		eventually(t, "the settlement has missed its years", func() bool { return strings.HasSuffix(m.outcomes("settlement"), " missed") })

		require.NoError(t, m.Resume(t.Context(), "paused"))
		require.NoError(t, m.Resume(t.Context(), "retrying and paused"))
		require.NoError(t, m.RunNow(t.Context(), "clock ahead")) // Its fence is ahead of the clock.
		runs.want(t,
			`paused: "s" due 2000-01-01 01:00:00 UTC shard 0/1 attempt 1`,
			`retrying and paused: "r" due 2000-01-01 00:00:00 UTC shard 0/1 attempt 2`,
			`clock ahead: "" due now shard 0/1 attempt 1`,
		)
	})
}

func TestVersion1FailuresCanBeRetried(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		f := restoreVersion1(t, d)
		m := d.joinWith(t, setup{Config: keepVersion1})
		_, runs := f.requireCarriesOn(t, m)
		require.ErrorIs(t, m.RetryFailed(t.Context(), "failed and replaced", time.Time{}), durable.ErrNotFound, "its due time has succeeded since")
		for _, key := range []string{"failed", "sharded", "settlement"} {
			require.NoError(t, m.RetryFailed(t.Context(), key, time.Time{}))
		}
		runs.want(t,
			`failed: "f" due 2000-01-01 00:00:00 UTC shard 0/1 attempt 1`,
			`sharded: "sfrhs" due 2000-01-01 00:00:00 UTC shard 1/5 attempt 1`,
			`settlement: "sfsf" due 2000-01-01 08:00:30 CST shard 1/4 attempt 1`,
			`settlement: "sfsf" due 2000-01-01 08:00:30 CST shard 3/4 attempt 1`,
		)
		m.await("sharded", durable.Finished)
		m.await("settlement", durable.Waiting)
		assert.Empty(t, runs)
	})
}

// A service makes the same calls at every start, and may have moved some of them to Declare.
func TestVersion1TasksKeepTheirDefinitions(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		f := restoreVersion1(t, d)
		m := d.joinWith(t, setup{Config: keepVersion1})
		m.sched.Pause()
		h, _ := f.handle(m)
		yearly, err := trigger.Parse("TZ=Asia/Shanghai 30 0 8 1 1 ?")
		require.NoError(t, err)
		atStart, retry := trigger.At(version1Epoch), durable.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: time.Hour})
		for _, define := range []func(context.Context, string, trigger.Trigger, string, ...durable.Option) error{h.Schedule, h.Declare} {
			require.NoError(t, define(t.Context(), "finished", atStart, "s"))
			require.NoError(t, define(t.Context(), "large", trigger.After(time.Hour), strings.Repeat("large", 14000)))
			require.NoError(t, define(t.Context(), "fixed delay", trigger.FixedDelay(24*time.Hour), "h"))
			require.NoError(t, define(t.Context(), "sharded", atStart, "sfrhs", durable.Shards(5), retry))
			require.NoError(t, define(t.Context(), "settlement", yearly, "sfsf", durable.Shards(4), durable.Timeout(time.Hour),
				durable.OnOverlap(scheduler.OverlapSkip), durable.OnMisfire(scheduler.MisfireSkip), durable.Grace(time.Minute)))
			f.requireWhole(t, m.Node)
		}
	})
}

func TestDamagedVersion1TaskFailsAlone(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		f := readVersion1(t, d.Kind)
		whole := f.copyOf("sharded", "")["state"].([]byte)
		for size := range whole {
			row := f.copyOf("sharded", fmt.Sprint("cut to ", size))
			row["state"] = whole[:size]
			f.rows["tickwheel_tasks"] = append(f.rows["tickwheel_tasks"], row)
		}
		f.restore(t, d, d.open(t))
		m := d.joinWith(t, setup{Config: keepVersion1})
		assert.Equal(t, len(whole)+1, m.count(durable.Failed))
		assert.Contains(t, m.task("cut to 100").LastError, "does not decode")
		f.requireCarriesOn(t, m)
	})
}
