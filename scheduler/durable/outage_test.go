package durable_test

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// A proxy stands between a node and its server.
type proxy struct {
	down    atomic.Bool  // it closes new connections
	refused atomic.Int64 // how many
	trap    atomic.Bool  // the next connection to commit a claim goes silent instead
	trapped chan struct{}

	mu    sync.Mutex
	conns []net.Conn
}

func (d database) behindProxy(t *testing.T) (database, *proxy) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var server string
	d = d.edit(t,
		func(u *url.URL) { server, u.Host = u.Host, listener.Addr().String() },
		func(c *mysql.Config) { server, c.Addr = c.Addr, listener.Addr().String() })

	p := &proxy{trapped: make(chan struct{})}
	var accepting, piping sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if !assert.NoError(t, err) {
				return
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, upstream)
			p.mu.Unlock()
			if p.down.Load() {
				p.refused.Add(1)
				p.cut()
			}
			silent := new(atomic.Bool)
			piping.Go(func() { p.pipe(client, upstream, silent) })
			piping.Go(func() { p.pipe(upstream, client, silent) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		p.cut()
		piping.Wait()
	})
	return d, p
}

func (p *proxy) pipe(from, to net.Conn, silent *atomic.Bool) {
	claimed := false
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		claimed = claimed || bytes.Contains(buffer[:n], []byte("LIMIT ? FOR UPDATE")) || bytes.Contains(buffer[:n], []byte("LIMIT $3 FOR UPDATE"))
		if claimed && bytes.Contains(buffer[:n], []byte("COMMIT")) && p.trap.CompareAndSwap(true, false) {
			silent.Store(true)
			close(p.trapped)
		}
		if silent.Load() {
			return // and neither side learns of it
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			to.Close()
			return
		}
	}
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns = nil
}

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
			variable := "TICKWHEEL_" + strings.ToUpper(kind) + "_RESTART"
			if os.Getenv(variable) == "" {
				t.Skipf("%s is not set", variable)
			}
			survives(t, d, d, func() { require.NoError(t, exec.Command(os.Getenv(variable), "restart").Run()) })
		})
	}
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
