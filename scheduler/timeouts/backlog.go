package timeouts

import "sync/atomic"

// maxQueued is how many tasks of one table may wait for a worker before keys wait in its backlog.
const maxQueued = 8192

// backlog turns keys that have left the table into tasks, in order, as fast as the workers
// take them. An int64 costs 16 bytes here and about 100 as a task, so a million that are due
// at once wait in 16 MB.
//
// Only the alarm's tick adds and starts keys, and Table.stop once the alarm has stopped, so
// there is no lock.
type backlog[K comparable] struct {
	start func(key K, due int64)
	keys  []dueKey[K]

	_      [64]byte     // keeps what workers write off the cache lines that Set reads
	queued atomic.Int64 // the table's tasks that wait for a worker
}

type dueKey[K comparable] struct {
	key K
	due int64
}

func (b *backlog[K]) add(key K, due int64) {
	if len(b.keys) == 0 && b.hasRoom() {
		b.start(key, due)
		return
	}
	b.keys = append(b.keys, dueKey[K]{key, due})
	b.startWhileRoom()
}

func (b *backlog[K]) hasRoom() bool { return b.queued.Load() < maxQueued }

// countQueued reports whether the count has just fallen to half of maxQueued, which is the
// time to call startWhileRoom. The workers then have the other half to go on with.
func (b *backlog[K]) countQueued(change int) (refill bool) {
	return b.queued.Add(int64(change)) == maxQueued/2 && change < 0
}

func (b *backlog[K]) startWhileRoom() {
	for len(b.keys) > 0 && b.hasRoom() {
		b.startFirst()
	}
}

func (b *backlog[K]) startAll() {
	for len(b.keys) > 0 {
		b.startFirst()
	}
}

func (b *backlog[K]) startFirst() {
	b.start(b.keys[0].key, b.keys[0].due)
	clear(b.keys[:1])
	b.keys = b.keys[1:]
	if len(b.keys) == 0 {
		b.keys = nil // An empty slice would keep its array.
	}
}
