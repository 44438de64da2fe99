package durable_test

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// survives checks that a node works off tasks across an outage, and says little.
func survives(t *testing.T, direct, nodes database, outage func()) {
	const tasks = 20
	m, h := producer(t, direct)
	node := startChild(t, childSpec{nodes, "node", 2 * shortLease, work, math.MaxInt, false})
	for i := range tasks {
		schedule(t, h, fmt.Sprint(i), trigger.After(time.Duration(i)*20*ms), persistent)
	}
	node.next("start")
	began := time.Now()
	outage()
	eventually(t, "the database is back", func() bool {
		return h.Schedule(t.Context(), "afterwards", trigger.At(began), "", persistent) == nil
	})
	eventually(t, "all have finished", func() bool {
		n, _ := m.CountTasks(t.Context(), durable.TaskQuery{Status: durable.Finished})
		return n == tasks+1
	})
	node.stop()
	assert.LessOrEqual(t, strings.Count(node.log.String(), "the database failed"), 1+int(time.Since(began).Minutes()))
}

func TestConnectionsAreCut(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		proxied, p := d.behindProxy(t)
		survives(t, d, proxied, func() {
			p.down.Store(true)
			p.cut()
			eventually(t, "the node has tried often", func() bool { return p.refused.Load() >= 8 })
			p.down.Store(false)
		})
	})
}

// This test is not parallel, so no other is using the servers.
func TestDatabaseRestarts(t *testing.T) {
	for _, kind := range kinds[1:] {
		t.Run(kind, func(t *testing.T) {
			d := newDatabase(t, kind)
			script := serverScript(t, kind)
			survives(t, d, d, func() { require.NoError(t, exec.Command(script, "restart").Run()) })
		})
	}
}

// serverScript returns the script that controls a server, and skips the test unless the
// server is there for the tests alone.
func serverScript(t *testing.T, kind string) string {
	variable := "TICKWHEEL_" + strings.ToUpper(kind) + "_RESTART"
	if os.Getenv(variable) == "" {
		t.Skipf("%s is not set", variable)
	}
	return os.Getenv(variable)
}

// runsEachOnceAfter checks that one-shots with a single attempt outlast a time in which no
// COMMIT of their node is answered. That time ends when fault returns.
func runsEachOnceAfter(t *testing.T, direct, nodes database, fault func(takeWork func())) {
	const tasks = 20
	p, h := producer(t, direct)
	for i := range tasks {
		schedule(t, h, fmt.Sprint(i), now, durable.Retry(scheduler.RetryPolicy{Attempts: 1}))
	}
	m := nodes.joinWith(t, setup{Config: durable.Config{Lease: shortLease}})
	var runs atomic.Int64
	fault(func() {
		handle(m, "work", func(context.Context, string) error {
			runs.Add(1)
			return nil
		})
	})
	eventually(t, "all have ended", func() bool { return p.count(durable.Finished)+p.count(durable.Failed) == tasks })
	assert.Zero(t, p.count(durable.Failed))
	assert.GreaterOrEqual(t, runs.Load(), int64(tasks))
}

func TestRunThatNeverBeganOutlastsLostReplies(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		proxied, p := d.behindProxy(t)
		runsEachOnceAfter(t, d, proxied, func(takeWork func()) {
			p.losesReplies.Store(true)
			takeWork()
			eventually(t, "many replies are lost", func() bool { return p.lost.Load() >= 20 })
			p.losesReplies.Store(false)
		})
	})
}

// Without its standby, the server commits and then does not answer. This test is not
// parallel, as the setting is the whole server's.
func TestRunThatNeverBeganOutlastsAnAbsentStandby(t *testing.T) {
	d := newDatabase(t, "postgres")
	serverScript(t, d.Kind)
	admin := d.open(t)
	standby := func(name string) {
		_, err := admin.Exec("ALTER SYSTEM SET synchronous_standby_names = '" + name + "'")
		require.NoError(t, err)
		_, err = admin.Exec("SELECT pg_reload_conf()")
		require.NoError(t, err)
		eventually(t, "the setting applies", func() bool {
			var setting string
			require.NoError(t, admin.QueryRow("SHOW synchronous_standby_names").Scan(&setting))
			return setting == name
		})
	}
	runsEachOnceAfter(t, d, d, func(takeWork func()) {
		standby("absent")
		defer standby("")
		takeWork()
		waits := map[time.Time]bool{}
		eventually(t, "many commits have waited in vain", func() bool {
			var began sql.NullTime
			require.NoError(t, admin.QueryRow("SELECT MAX(xact_start) FROM pg_stat_activity WHERE wait_event = 'SyncRep'").Scan(&began))
			waits[began.Time] = true
			return len(waits) > 8
		})
	})
}

func TestLeaseTooShortForTheLatencyIsNamed(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		_, h := producer(t, d)
		schedule(t, h, "k", now)
		proxied, p := d.behindProxy(t)
		m := proxied.joinWith(t, setup{Config: durable.Config{Lease: shortLease}})
		p.latency.Store(int64(shortLease / 16))
		defer p.latency.Store(0)
		handle(m, "work", nothing)
		m.awaitLog("too slow for Config.Lease")
	})
}

func TestSilentNodeDoesNotKeepItsLocks(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		_, h := producer(t, d)
		schedule(t, h, "k", now)
		proxied, p := d.behindProxy(t)
		p.trap.Store(true)
		silent := startChild(t, childSpec{proxied, "silent", shortLease, work, 0, false})
		receive(t, p.trapped)
		silent.kill()

		cs := newCalls()
		cs.handler(d.join(t))
		assert.Equal(t, "k", cs.next(t).Key)
	})
}

func TestConnectionsAreLeftAsFound(t *testing.T) {
	onServers(t, func(t *testing.T, d database) {
		db := d.open(t)
		db.SetMaxOpenConns(1)
		query := map[string]string{
			"postgres": "SELECT current_setting('enable_seqscan') || current_setting('idle_in_transaction_session_timeout')",
			"mysql":    "SELECT @@wait_timeout",
		}[d.Kind]
		var before, after string
		require.NoError(t, db.QueryRow(query).Scan(&before))
		m := d.joinWith(t, setup{db: db})
		require.ErrorIs(t, m.Pause(t.Context(), "unknown"), durable.ErrNotFound) // rolls back
		require.NoError(t, db.QueryRow(query).Scan(&after))
		assert.Equal(t, before, after)
	})
}
