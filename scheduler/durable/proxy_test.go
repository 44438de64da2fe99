package durable_test

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A proxy stands between a node and its server.
type proxy struct {
	down    atomic.Bool  // it closes new connections
	refused atomic.Int64 // how many
	trap    atomic.Bool  // the next connection to commit a claim goes silent instead
	trapped chan struct{}

	losesReplies atomic.Bool  // each COMMIT reaches the server, and its client is cut off
	lost         atomic.Int64 // how many
	latency      atomic.Int64 // added in each direction, in nanoseconds
	carried      atomic.Int64 // bytes, in both directions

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
		if bytes.Contains(buffer[:n], []byte("COMMIT")) && !bytes.Contains(buffer[:n], []byte("COMMITTED")) && p.losesReplies.Load() {
			from.Close()
			p.lost.Add(1)
		}
		time.Sleep(time.Duration(p.latency.Load()))
		p.carried.Add(int64(n))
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
