package pool

// keptCapacity is the capacity below which a fifo does not shrink.
const keptCapacity = 4096

// fifo is a ring of functions that grows and shrinks with its contents, so a large
// Queue costs memory only while it is used. Its capacity is a power of two.
type fifo struct {
	ring      []func()
	head, len int
}

func (q *fifo) push(fn func()) {
	if q.len == len(q.ring) {
		q.resize(max(2*q.len, 16))
	}
	q.ring[(q.head+q.len)&(len(q.ring)-1)] = fn
	q.len++
}

// pop returns the oldest function, or nil.
func (q *fifo) pop() func() {
	if q.len == 0 {
		return nil
	}
	fn := q.ring[q.head]
	q.ring[q.head] = nil
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.len--
	if len(q.ring) > keptCapacity && q.len < len(q.ring)/16 {
		q.resize(max(len(q.ring)/8, keptCapacity))
	}
	return fn
}

// resize moves the functions to the start of a new ring.
func (q *fifo) resize(capacity int) {
	ring := make([]func(), capacity)
	n := copy(ring[:q.len], q.ring[q.head:])
	copy(ring[n:q.len], q.ring)
	q.ring = ring
	q.head = 0
}
