package durable_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// storedTask returns the columns of a task's row that hold what users gave it and how far it has got.
func (m *member) storedTask(key string) (columns [4]string) {
	m.t.Helper()
	row := m.db.QueryRow("SELECT trigger_text, options, args, task_state FROM tickwheel_tasks WHERE task_key = '" + key + "'")
	require.NoError(m.t, row.Scan(&columns[0], &columns[1], &columns[2], &columns[3]))
	return columns
}

func (m *member) keys(query durable.TaskQuery) (keys []string) {
	m.t.Helper()
	tasks, err := m.Tasks(m.t.Context(), query)
	require.NoError(m.t, err)
	for _, task := range tasks {
		keys = append(keys, task.Key)
	}
	return keys
}

func (m *member) awaitLog(text string) {
	m.t.Helper()
	eventually(m.t, "the log says "+text, func() bool { return strings.Contains(m.log.String(), text) })
}

func TestRowThatANodeCannotReadIsLeftWhole(t *testing.T) {
	edits := map[string]string{
		"newer clause":  "trigger_text = '@after 0s; phase=full-moon'",
		"missing zone":  "trigger_text = 'TZ=Mars/Olympus_Mons * * * * * *'",
		"newer option":  `options = REPLACE(options, '{', '{"colour":"red",')`,
		"newer policy":  `options = REPLACE(options, '"wait"', '"merge"')`,
		"newer state":   `task_state = REPLACE(task_state, '{', '{"mood":1,')`,
		"damaged state": "task_state = 'x'",
		"empty state":   "task_state = ''",
	}
	onEveryStore(t, func(t *testing.T, d database) {
		p, h := producer(t, d)
		before := map[string][4]string{}
		for key, set := range edits {
			schedule(t, h, key, now)
			p.exec("UPDATE tickwheel_tasks SET " + set + " WHERE task_key = '" + key + "'")
			before[key] = p.storedTask(key)
		}
		schedule(t, h, "sound", now)

		m, cs := d.join(t), newCalls()
		cs.handler(m)
		sound := cs.next(t)
		assert.Equal(t, "sound", sound.Key)
		sound.end(nil)
		eventually(t, "the others are listed", func() bool { return len(m.keys(durable.TaskQuery{Stranded: true})) == len(edits) })
		for key := range edits {
			m.awaitLog(`leaves it to others" node=` + m.Name() + ` key="` + key + `"`)
			assert.Equal(t, before[key], m.storedTask(key), key)
			assert.Equal(t, durable.Waiting, m.task(key).Status, key)
			assert.Empty(t, m.history(key), key)
		}
		assert.ErrorContains(t, m.Pause(t.Context(), "newer state"), "mood", "an operator must not erase the field")

		// To a node that is started later, and knows the clause, the task is like any other.
		p.exec("UPDATE tickwheel_tasks SET trigger_text = '@after 0s' WHERE task_key = 'newer clause'")
		cs.handler(d.join(t))
		c := cs.next(t)
		assert.Equal(t, "newer clause", c.Key)
		assert.Equal(t, 1, c.Attempt)
	})
}

func TestScheduleReplacesADamagedRow(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		p, h := producer(t, d)
		damage := map[string]string{"trigger": "trigger_text = '@whenever'", "options": `options = '{"shards":0}'`, "state": "task_state = 'x'"}
		for key, set := range damage {
			schedule(t, h, key, now)
			p.exec("UPDATE tickwheel_tasks SET " + set + " WHERE task_key = '" + key + "'")
		}
		m := d.join(t)
		h = handle(m, "work", nothing)
		for key := range damage {
			schedule(t, h, key, now)
			m.await(key, durable.Finished)
		}
	})
}

func TestArgumentsThatDoNotDecodeFailTheirRunAlone(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		p, h := producer(t, d)
		for _, key := range []string{"damaged", "another type", "sound"} {
			schedule(t, h, key, now, durable.Retry(scheduler.RetryPolicy{Attempts: 5}))
		}
		p.exec("UPDATE tickwheel_tasks SET args = '{' WHERE task_key = 'damaged'")
		p.exec("UPDATE tickwheel_tasks SET args = '7' WHERE task_key = 'another type'")

		m := d.join(t)
		handle(m, "work", nothing)
		m.await("sound", durable.Finished)
		for _, key := range []string{"damaged", "another type"} {
			assert.Contains(t, m.await(key, durable.Failed).LastError, "not decode")
			assert.Equal(t, "failure", m.outcomes(key))
		}
	})
}

func TestLaterAdditiveSchemaOpens(t *testing.T) {
	onEveryStore(t, func(t *testing.T, d database) {
		m := d.join(t)
		m.exec("ALTER TABLE tickwheel_tasks ADD COLUMN colour bigint NOT NULL DEFAULT 0")
		m.exec("ALTER TABLE tickwheel_history ADD COLUMN colour bigint NOT NULL DEFAULT 0")
		m.exec("INSERT INTO tickwheel_schema (version) VALUES (3)")
		later := d.join(t)
		schedule(t, handle(later, "work", nothing), "k", now)
		later.await("k", durable.Finished)
	})
}

// This test is not parallel, as it sets the environment of its children.
func TestNodeWithoutTheZoneLeavesTheTaskToOthers(t *testing.T) {
	// The process reads ZONEINFO only once, so from here on it cannot find the test's zone.
	_, err := time.LoadLocation("Asia/Shanghai")
	require.NoError(t, err)
	// This is a TZif file with one type of local time, no offset and no transitions.
	zone := "TZif" + strings.Repeat("\x00", 35) + "\x01\x00\x00\x00\x04" + strings.Repeat("\x00", 6) + "XYZ\x00"
	zones := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(zones, "Atlantis"), []byte(zone), 0o600))
	t.Setenv("ZONEINFO", zones)

	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			d := newDatabase(t, kind)
			p, h := producer(t, d)
			schedule(t, h, "k", trigger.Cron("TZ=Asia/Shanghai * * * * * *"))
			p.exec("UPDATE tickwheel_tasks SET trigger_text = 'TZ=Atlantis * * * * * *'")
			lacking, cs := d.join(t), newCalls()
			cs.handler(lacking)
			lacking.awaitLog("Atlantis")

			knowing := startChild(t, childSpec{d, "knowing", longLease, work, math.MaxInt, false})
			knowing.next("start")
			knowing.next("start")
			assert.Empty(t, cs)
			assert.NotContains(t, p.outcomes("k"), "failure")
		})
	}
}
