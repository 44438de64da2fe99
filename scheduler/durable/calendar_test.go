package durable_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

var daily = trigger.Cron("0 0 1 * * ?")

// A calendar is a cluster through virtual days, from 1 January 2000. Its times are written
// as the day of that month and the time in UTC, such as "2 01:00".
type calendar struct {
	*testing.T
	db *sql.DB

	mu   sync.Mutex
	runs []string
	fail func(durable.Run) error // decides the result of each attempt, if set
}

const dayAndTime = "2 15:04"

func overDays(t *testing.T, test func(*calendar)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(&calendar{T: t, db: memory.open(t)}) })
}

// start starts a replica.
func (c *calendar) start() *member { return c.startWith(durable.Config{}) }

func (c *calendar) startWith(cfg durable.Config) *member {
	cfg.Lease = 3 * time.Hour
	return seldomPolled.joinWith(c.T, setup{db: c.db, Config: cfg})
}

func (m *member) stop() {
	require.NoError(m.t, m.Shutdown(context.Background()))
	require.NoError(m.t, m.sched.Shutdown(context.Background()))
}

// job notes each attempt as "key due", with "#shard" if there are several, and "@start" if it is late.
func (c *calendar) job(ctx context.Context) error {
	run, _ := durable.RunFrom(ctx)
	note := run.Key + " " + run.Due.UTC().Format(dayAndTime)
	if run.Shards > 1 {
		note += fmt.Sprint("#", run.Shard)
	}
	if time.Since(run.Due) >= time.Minute {
		note += " @" + time.Now().UTC().Format(dayAndTime)
	}
	c.mu.Lock()
	c.runs = append(c.runs, note)
	fail := c.fail
	c.mu.Unlock()
	if fail != nil {
		return fail(run)
	}
	return nil
}

func (c *calendar) failWith(fail func(durable.Run) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail = fail
}

func (c *calendar) handler(m *member, opts ...durable.Option) *durable.Handler[string] {
	return handle(m, "work", func(ctx context.Context, _ string) error { return c.job(ctx) }, opts...)
}

// declaring starts a replica that declares one task.
func (c *calendar) declaring(key string, when trigger.Trigger, opts ...durable.Option) *member {
	m := c.start()
	require.NoError(c, m.Declare(c.Context(), key, when, c.job, opts...))
	return m
}

// scheduling starts a replica that schedules one task.
func (c *calendar) scheduling(key string, when trigger.Trigger, opts ...durable.Option) *member {
	m := c.start()
	schedule(c.T, c.handler(m), key, when, opts...)
	return m
}

// at reads a time such as "2 01:00".
func at(text string) time.Time {
	t, err := time.Parse("2006-01-2 15:04", "2000-01-"+text)
	check(err)
	return t
}

func (c *calendar) until(text string) {
	time.Sleep(time.Until(at(text)))
	synctest.Wait()
}

// want lets time pass, and checks the attempts since the last check. Shards may start in any order.
func (c *calendar) want(until string, runs ...string) {
	c.Helper()
	c.until(until)
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(runs, func(run string) bool { return strings.Contains(run, "#") }) {
		assert.ElementsMatch(c, runs, c.runs)
	} else {
		assert.Equal(c, runs, c.runs)
	}
	c.runs = nil
}
