package scheduler

import (
	"cmp"
	"container/heap"
	"time"
)

// runList holds the runs of a task that are under way, in the order in which they started.
// A run is represented by its current attempt, which is executing or waits to be retried.
// No operation costs more than O(log n), however large Concurrency is.
type runList struct {
	oldest, newest *attempt
	count          int
	retries        retryHeap // the attempts that wait; retries[0] is the earliest
}

func (l *runList) add(a *attempt) {
	l.link(l.newest, a)
	l.link(a, nil)
	l.count++
}

func (l *runList) remove(a *attempt) {
	l.link(a.older, a.newer)
	a.older, a.newer = nil, nil
	l.count--
}

func (l *runList) replace(old, next *attempt) {
	l.link(old.older, next)
	l.link(next, old.newer)
	old.older, old.newer = nil, nil
}

// link makes two attempts neighbours. Nil stands for an end of the list.
func (l *runList) link(older, newer *attempt) {
	if older == nil {
		l.oldest = newer
	} else {
		older.newer = newer
	}
	if newer == nil {
		l.newest = older
	} else {
		newer.older = older
	}
}

func (l *runList) startWaiting(r retry) {
	r.attempt.waiting = true
	heap.Push(&l.retries, r)
}

// bringForward ends the wait of a retry by the given time.
func (l *runList) bringForward(a *attempt, to time.Time) {
	if r := &l.retries[a.retryIndex]; r.at.After(to) {
		r.at = to
		heap.Fix(&l.retries, int(a.retryIndex))
	}
}

func (l *runList) stopWaiting(a *attempt) {
	a.waiting = false
	heap.Remove(&l.retries, int(a.retryIndex))
	if len(l.retries) == 0 {
		l.retries = nil
	}
}

// retry is an attempt that waits for its time.
type retry struct {
	attempt *attempt
	at      time.Time
	cause   error // of the attempt before it
}

// retryHeap implements heap.Interface. It keeps each attempt's retryIndex up to date.
type retryHeap []retry

func (h retryHeap) Len() int { return len(h) }

func (h retryHeap) Less(i, j int) bool {
	return cmp.Or(h[i].at.Compare(h[j].at), h[i].attempt.due.Compare(h[j].attempt.due)) < 0
}

func (h retryHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].attempt.retryIndex, h[j].attempt.retryIndex = int32(i), int32(j)
}

func (h *retryHeap) Push(x any) {
	r := x.(retry)
	r.attempt.retryIndex = int32(len(*h))
	*h = append(*h, r)
}

func (h *retryHeap) Pop() any {
	last := len(*h) - 1
	(*h)[last] = retry{}
	*h = (*h)[:last]
	return nil
}
