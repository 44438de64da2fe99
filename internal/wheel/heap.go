package wheel

// maxFreeLists bounds the empty lists that a heap keeps for reuse.
const maxFreeLists = 256

// heap is a min-heap of entries, ordered by When and then by the order in which they were added.
//
// Entries that are added consecutively with the same When share a bucket, so a million
// simultaneous timers are one element. A bucket emptied by Unlink stays until it
// reaches the top, which keeps Unlink O(1).
type heap struct {
	buckets   []bucket
	newest    bucket // the bucket that was pushed last
	pushed    uint64 // how many buckets have been pushed
	freeLists []*List
}

type bucket struct {
	when     int64
	sequence uint64
	entries  *List
}

func (b bucket) before(other bucket) bool {
	return b.when < other.when || b.when == other.when && b.sequence < other.sequence
}

func (h *heap) add(e *Entry) {
	if h.newest.entries == nil || h.newest.when != e.When {
		h.first() // This pops the empty buckets at the top, so that their lists can be reused.
		h.pushed++
		h.newest = bucket{when: e.When, sequence: h.pushed, entries: h.emptyList()}
		h.push(h.newest)
	}
	h.newest.entries.Push(e)
}

// first returns the earliest entry, or nil.
func (h *heap) first() *Entry {
	for len(h.buckets) > 0 {
		entries := h.buckets[0].entries
		if e := entries.Front(); e != nil {
			return e
		}
		h.pop()
		h.recycle(entries)
	}
	if cap(h.buckets) > 4*maxFreeLists {
		h.buckets = nil // The heap is empty, so give back the memory of a large one.
	}
	return nil
}

func (h *heap) each(fn func(*Entry)) {
	for _, b := range h.buckets {
		b.entries.Each(fn)
	}
}

func (h *heap) emptyList() *List {
	if len(h.freeLists) == 0 {
		return new(List)
	}
	l := h.freeLists[len(h.freeLists)-1]
	h.freeLists = h.freeLists[:len(h.freeLists)-1]
	return l
}

func (h *heap) recycle(l *List) {
	if l == h.newest.entries {
		h.newest = bucket{}
	}
	if len(h.freeLists) < maxFreeLists {
		h.freeLists = append(h.freeLists, l)
	}
}

// push and pop are written out because container/heap would box every bucket.
func (h *heap) push(b bucket) {
	i := len(h.buckets)
	h.buckets = append(h.buckets, b)
	for i > 0 && b.before(h.buckets[(i-1)/2]) {
		h.buckets[i] = h.buckets[(i-1)/2]
		i = (i - 1) / 2
	}
	h.buckets[i] = b
}

func (h *heap) pop() {
	n := len(h.buckets) - 1
	last, i := h.buckets[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && h.buckets[child+1].before(h.buckets[child]) {
			child++
		}
		if !h.buckets[child].before(last) {
			break
		}
		h.buckets[i], i = h.buckets[child], child
	}
	h.buckets[i] = last
	h.buckets[n] = bucket{}
	h.buckets = h.buckets[:n]
}
