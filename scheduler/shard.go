package scheduler

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickwheel/tickwheel/internal/wheel"
)

const (
	// shardCount is a power of two.
	shardCount = 8

	// chunk is how many tasks a tick moves before it lets go of a shard's lock.
	chunk = 256
)

// shard holds some of a scheduler's tasks, each in the list that its place
// names. Its lock guards the shard and those tasks.
type shard struct {
	// These two are written under mu, and read without it to choose a shard.
	wake   atomic.Int64 // from when a tick has work here, in elapsed time
	oldest atomic.Int64 // the key of the task that a worker would take, or wheel.Never
	_      [64]byte     // keeps them off the cache line of the lock

	mu        sync.Mutex
	scheduler *Scheduler
	closed    bool
	tasks     int   // live ones
	queued    int   // in due or urgent
	running   int   // attempts
	asking    int   // questions to triggers
	skew      int64 // wall-clock time less elapsed time, as of the last step

	due     wheel.Queue // waiting for a worker
	urgent  wheel.Queue // the same, but not held by Scheduler.Pause
	aside   wheel.List
	elapsed wheel.Wheel
	wall    wheel.Wheel // turns with the wall clock, so a step moves no task
}

func newShards(s *Scheduler) []shard {
	n := shardCount
	if s.workers.Limit() == 1 {
		n = 1 // ties are first come, first served only within a shard
	}
	shards := make([]shard, n)
	for i := range shards {
		shards[i].scheduler = s
		shards[i].wake.Store(wheel.Never)
		shards[i].oldest.Store(wheel.Never)
	}
	return shards
}

// tick queues what is due in every shard, and returns when there will be more to do.
func (s *Scheduler) tick() int64 {
	for {
		now := s.clock.now()
		elapsed, next := s.clock.key(now), int64(wheel.Never)
		for i := range s.shards {
			sh := &s.shards[i]
			if sh.wake.Load() <= elapsed {
				sh.mu.Lock()
				sh.advance(now)
				sh.mu.Unlock()
			}
			next = min(next, sh.wake.Load())
		}
		if next > elapsed {
			return next
		}
	}
}

// advance does one chunk of the work that the wheels have up to now.
func (sh *shard) advance(now time.Time) {
	clock := &sh.scheduler.clock
	elapsed, wall := clock.key(now), clock.wallKey(now)
	sh.noteSkew(now)
	sh.elapsed.Cascade(elapsed, chunk)
	sh.wall.Cascade(wall, chunk)
	for range chunk {
		e := sh.elapsed.Due(elapsed)
		if w := sh.wall.Due(wall); w != nil && (e == nil || sh.unskew(w.When) < e.When) {
			e, w.When = w, sh.unskew(w.When)
		}
		if e == nil {
			break
		}
		t := taskOf(e)
		sh.enqueue(t, &sh.due, e.When)
		if t.record != nil && t.spec.overlap == OverlapReplace {
			t.settle(now) // its interrupt must not wait for a worker
		}
	}
	sh.wake.Store(min(sh.elapsed.Next(), sh.wakeForWall(sh.wall.Next(), now)))
}

// wakeForWall turns a wall-clock instant into elapsed time, stopping at the
// next re-check. Re-checks lie on a grid so that all shards share them.
func (sh *shard) wakeForWall(at int64, now time.Time) int64 {
	if at == wheel.Never {
		return at
	}
	clock := &sh.scheduler.clock
	elapsed, wall := clock.key(now), clock.wallKey(now)
	untilRecheck := int64(recheckEvery) - elapsed%int64(recheckEvery)
	return elapsed + min(max(at, wall), wall+untilRecheck) - wall
}

// noteSkew ignores noise, so that tasks due at one wall-clock instant get one key in the queue.
func (sh *shard) noteSkew(now time.Time) {
	clock := &sh.scheduler.clock
	if skew := clock.wallKey(now) - clock.key(now); time.Duration(skew-sh.skew).Abs() >= stepSize {
		sh.skew = skew
	}
}

// unskew turns a wall-clock key that has passed into an elapsed one, without overflow.
func (sh *shard) unskew(key int64) int64 { return max(key, math.MinInt64/2) - sh.skew }

// file puts t in q if at has come, and otherwise in the wheel that at follows.
func (sh *shard) file(t *Task, q *wheel.Queue, at, now time.Time) {
	clock := &sh.scheduler.clock
	key, followsWall := clock.key(at), clock.followsWall(at)

	if !at.After(now) {
		queueKey := key
		if followsWall {
			sh.noteSkew(now)
			queueKey = sh.unskew(key)
		}
		// While a tick is owed for tasks that are due no later, a newcomer lines up behind them.
		if t.place == placeQueue || q == &sh.urgent || queueKey < sh.wake.Load() {
			sh.enqueue(t, q, queueKey)
			return
		}
	}
	if followsWall {
		sh.wakeBy(sh.wakeForWall(sh.wait(t, &sh.wall, key), now))
	} else {
		sh.wakeBy(sh.wait(t, &sh.elapsed, key))
	}
}

// wait puts t in w, and returns when w needs a tick for it.
func (sh *shard) wait(t *Task, w *wheel.Wheel, key int64) int64 {
	place := placeWheel
	if w == &sh.wall {
		place = placeWallWheel
	}
	if t.place == place && t.entry.When == key {
		return wheel.Never // it keeps its turn among ties
	}
	sh.unlink(t)
	t.place, t.entry.When = place, key
	return w.Add(&t.entry)
}

func (sh *shard) wakeBy(at int64) {
	if at < sh.wake.Load() {
		sh.wake.Store(at)
		sh.scheduler.alarm.BringForward(at)
	}
}

func (sh *shard) enqueue(t *Task, q *wheel.Queue, key int64) {
	urgent := q == &sh.urgent
	if t.place == placeQueue && t.urgent == urgent && t.entry.When == key {
		return // it keeps its turn among ties
	}
	sh.unlink(t)
	t.place, t.urgent, t.entry.When = placeQueue, urgent, key
	q.Push(&t.entry)
	sh.queued++
	if key < sh.oldest.Load() && (urgent || !sh.scheduler.paused.Load()) {
		sh.oldest.Store(key)
	}
	if sh.oldest.Load() != wheel.Never {
		sh.scheduler.workers.Wake()
	}
}

func (sh *shard) setAside(t *Task) {
	if t.place != placeAside {
		sh.unlink(t)
		t.place = placeAside
		sh.aside.Push(&t.entry)
	}
}

func (sh *shard) unlink(t *Task) {
	switch t.place {
	case placeWheel, placeWallWheel, placeAside:
		t.entry.Unlink()
	case placeQueue:
		t.entry.Unlink()
		sh.queued--
		sh.publish()
	}
	t.place = placeNowhere
}

// front returns the task that a worker should take next, or nil.
func (sh *shard) front() *wheel.Entry {
	urgent := sh.urgent.Front()
	if due := sh.due.Front(); due != nil && (urgent == nil || due.When <= urgent.When) && !sh.scheduler.paused.Load() {
		return due
	}
	return urgent
}

func (sh *shard) publish() {
	oldest := int64(wheel.Never)
	if e := sh.front(); e != nil {
		oldest = e.When
	}
	if oldest != sh.oldest.Load() { // a store costs every other worker a cache miss
		sh.oldest.Store(oldest)
	}
}

// resumeReplacing makes the interrupts that a pause held back, since they must not wait for a worker.
func (sh *shard) resumeReplacing() {
	if sh.running == 0 {
		return
	}
	var replacing []*Task
	sh.due.Each(func(e *wheel.Entry) {
		if t := taskOf(e); t.record != nil && t.spec.overlap == OverlapReplace {
			replacing = append(replacing, t)
		}
	})
	for _, t := range replacing {
		t.settle(sh.scheduler.clock.now())
	}
}

// all appends the shard's tasks, with those that have ended but still run.
func (sh *shard) all(tasks []*Task) []*Task {
	add := func(e *wheel.Entry) { tasks = append(tasks, taskOf(e)) }
	sh.due.Each(add)
	sh.urgent.Each(add)
	sh.aside.Each(add)
	sh.elapsed.Each(add)
	sh.wall.Each(add)
	return tasks
}

func (sh *shard) liveTasks(tasks []*Task) []*Task {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	tasks = sh.all(tasks)
	if len(tasks) == sh.tasks {
		return tasks
	}
	return slices.DeleteFunc(tasks, func(t *Task) bool { return t.ending != notEnded })
}
