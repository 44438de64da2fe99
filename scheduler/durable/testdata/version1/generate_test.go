package durable_test

// This file belongs in a checkout of the release with schema version 1; see README.md.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

var year2000 = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func TestGenerate(t *testing.T) {
	for _, kind := range kinds {
		d := newDatabase(t, kind)
		if kind == "postgres" { // This lets a function of the schema replace the server's clock.
			d = d.edit(t, func(u *url.URL) {
				query := u.Query()
				query.Set("search_path", query.Get("search_path")+",pg_catalog")
				u.RawQuery = query.Encode()
			}, nil)
		}
		for _, part := range []func(*testing.T, database){runWithClockAhead, runAndDump} {
			if kind == "sqlite" {
				synctest.Test(t, func(t *testing.T) { part(t, d) })
			} else {
				t.Run(kind, func(t *testing.T) { part(t, d) })
			}
		}
	}
}

// joinAt starts a node on a database whose clock shows the given time, and returns a function that sets the clock.
func joinAt(t *testing.T, d database, start time.Time) (*member, func(time.Time)) {
	db := d.open(t)
	db.SetMaxOpenConns(1)
	set := func(to time.Time) {
		var err error
		switch d.Kind {
		case "sqlite":
			time.Sleep(time.Until(to))
		case "mysql":
			_, err = db.Exec(fmt.Sprint("SET timestamp = ", to.Unix()))
		case "postgres":
			_, err = db.Exec(fmt.Sprintf("CREATE OR REPLACE FUNCTION statement_timestamp() RETURNS timestamptz LANGUAGE sql AS 'SELECT to_timestamp(%d)'", to.Unix()))
		}
		require.NoError(t, err)
	}
	set(start)
	return d.joinWith(t, setup{db: db, Config: durable.Config{Node: "old", Retention: 250 * 365 * 24 * time.Hour}}), set
}

func runWithClockAhead(t *testing.T, d database) {
	m, _ := joinAt(t, d, year2000.AddDate(37, 0, 0))
	schedule(t, handle(m, "work", nothing), "clock ahead", now)
	m.await("clock ahead", durable.Finished)
}

// act does what the letter of the arguments says for its shard: succeed, fail with a retry, fail for good, or hang.
func act(ctx context.Context, args string) error {
	run, _ := durable.RunFrom(ctx)
	switch args[run.Shard] {
	case 'r':
		return errors.New("try again")
	case 'f':
		return scheduler.Permanent(errors.New("card declined 拒绝"))
	case 'h':
		<-hanging
	}
	return nil
}

var hanging chan struct{}

func runAndDump(t *testing.T, d database) {
	m, setClock := joinAt(t, d, year2000)
	hanging = make(chan struct{})
	defer close(hanging)
	ctx, work, retired := t.Context(), handle(m, "work", act), handle(m, "retired", act)
	must := func(err error) { require.NoError(t, err) }
	parse := func(text string) trigger.Trigger {
		when, err := trigger.Parse(text)
		must(err)
		return when
	}
	retry := func(delay time.Duration) durable.Option {
		return durable.Retry(scheduler.RetryPolicy{Attempts: 2, Delay: delay})
	}
	const centuries = 200 * 365 * 24 * time.Hour
	atStart, later := trigger.At(year2000), trigger.After(time.Hour)
	settle := func() { time.Sleep(time.Second) }

	must(work.Schedule(ctx, "waiting", later, "订单 'a' \\ \x00"))
	must(work.Schedule(ctx, "waiting for long", trigger.After(centuries), "s"))
	must(work.Schedule(ctx, "Waiting ", later, "s"))
	must(work.Schedule(ctx, strings.Repeat("键", 341), later, "s"))
	must(work.Schedule(ctx, "large", later, strings.Repeat("large", 14000)))
	must(work.Schedule(ctx, "paused", parse("0 0 1 1 1 ?"), "s"))
	must(work.Schedule(ctx, "paused and requested", later, "s"))
	must(work.Schedule(ctx, "rescheduled", trigger.After(centuries), "s"))
	must(work.Schedule(ctx, "finished", atStart, "s"))
	must(work.Schedule(ctx, "failed", atStart, "f"))
	must(work.Schedule(ctx, "failed and replaced", atStart, "f"))
	must(work.Schedule(ctx, "retrying", atStart, "r", retry(time.Hour)))
	must(work.Schedule(ctx, "retrying for long", atStart, "r", retry(centuries)))
	must(work.Schedule(ctx, "retrying and paused", atStart, "r", retry(time.Hour)))
	must(work.Schedule(ctx, "leased", atStart, "h"))
	must(work.Schedule(ctx, "leased and canceled", atStart, "h"))
	must(work.Schedule(ctx, "leased and interrupted", atStart, "h"))
	must(retired.Schedule(ctx, "leased and replaced", atStart, "h"))
	must(work.Schedule(ctx, "fixed delay", trigger.FixedDelay(24*time.Hour), "h"))
	must(work.Schedule(ctx, "sharded", atStart, "sfrhs", durable.Shards(5), retry(time.Hour)))
	must(work.Schedule(ctx, "settlement", parse("TZ=Asia/Shanghai 30 0 8 1 1 ?"), "sfsf", durable.Shards(4),
		durable.Timeout(time.Hour), durable.OnOverlap(scheduler.OverlapSkip), durable.OnMisfire(scheduler.MisfireSkip), durable.Grace(time.Minute)))
	settle()
	setClock(year2000.Add(40 * time.Second))
	must(m.Pause(ctx, "paused"))
	must(m.Pause(ctx, "retrying and paused"))
	must(m.Pause(ctx, "paused and requested"))
	must(m.Reschedule(ctx, "rescheduled", trigger.At(year2000.Add(2*time.Hour))))
	must(m.Interrupt(ctx, "leased and interrupted"))
	m.cancel("leased and canceled")
	must(work.Schedule(ctx, "leased and replaced", trigger.At(year2000.Add(time.Hour)), "s"))
	must(work.Schedule(ctx, "failed and replaced", atStart, "h"))
	settle()
	m.sched.Pause()
	settle()
	setClock(year2000.Add(time.Minute))
	must(m.RunNow(ctx, "paused and requested"))
	dump(t, d, m)
}

// dump writes the tables, and what the release says of them, with a line for each row.
func dump(t *testing.T, d database, m *member) {
	var lines []string
	add := func(name string, value any) {
		line, err := json.Marshal(map[string]any{name: value})
		require.NoError(t, err)
		lines = append(lines, string(line)+"\n")
	}
	for _, table := range []string{"schema", "tasks", "history", "nodes"} {
		rows, err := m.db.Query("SELECT * FROM tickwheel_" + table + " ORDER BY 1")
		require.NoError(t, err)
		columns, err := rows.Columns()
		require.NoError(t, err)
		for rows.Next() {
			values, targets := make([]any, len(columns)), make([]any, len(columns))
			for i := range values {
				targets[i] = &values[i]
			}
			require.NoError(t, rows.Scan(targets...))
			row := map[string]any{}
			for i, value := range values {
				if text, ok := value.([]byte); ok && columns[i] != "state" {
					value = string(text)
				}
				row[columns[i]] = value
			}
			add("Row", map[string]any{"Table": "tickwheel_" + table, "Values": row})
		}
		require.NoError(t, rows.Err())
	}
	for _, status := range []durable.Status{"", durable.Finished} {
		tasks, err := m.Tasks(t.Context(), durable.TaskQuery{Status: status})
		require.NoError(t, err)
		for _, task := range tasks {
			add("Task", task)
		}
	}
	for _, record := range m.history("") {
		add("Record", record)
	}
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("FIXTURES"), d.Kind+".jsonl"), []byte(strings.Join(lines, "")), 0o644))
}
