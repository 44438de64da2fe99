package scheduler

import (
	"math"
	"time"

	"github.com/tickwheel/tickwheel/internal/wheel"
)

// This file puts a task in a wheel, and moves it to the queue when its time has come.
//
// A partition has one wheel that turns with elapsed time, and one that turns with the wall
// clock. A step of the wall clock therefore moves no task.

// tickBatch is how many tasks a tick moves before it releases a partition's lock.
const tickBatch = 256

// enqueueAt makes t reach the queue at the given time, or at once if that has passed.
func (p *partition) enqueueAt(t *Task, at, now time.Time) {
	if !at.After(now) {
		// If the wheels hold tasks that are due no later, t goes through them too, so that
		// it does not overtake those.
		if key := p.queueKey(at, now); t.place == placeQueue || key < p.nextTick.Load() {
			p.enqueue(t, placeQueue, key)
			return
		}
	}
	clock := &p.scheduler.clock
	if clock.followsWall(at) {
		p.addToWallWheel(t, clock.key(at), now)
	} else {
		p.addToElapsedWheel(t, clock.key(at))
	}
}

func (p *partition) addToElapsedWheel(t *Task, key int64) {
	if p.relink(t, placeElapsedWheel, key) {
		p.tickBy(p.elapsedWheel.Add(&t.entry))
	}
}

func (p *partition) addToWallWheel(t *Task, key int64, now time.Time) {
	if p.relink(t, placeWallWheel, key) {
		p.tickBy(p.tickForWall(p.wallWheel.Add(&t.entry), now))
	}
}

// postpone gives a task that waits in a wheel a later key on the same clock, without moving it.
// It reports false if the task must be moved instead.
func (p *partition) postpone(t *Task, key int64) bool {
	switch {
	case p.scheduler.keepsOrder():
		return false // A postponed task could fall behind one that got the same key later.
	case t.place == placeElapsedWheel:
		return p.elapsedWheel.Postpone(&t.entry, key)
	case t.place == placeWallWheel:
		return p.wallWheel.Postpone(&t.entry, key)
	}
	return false
}

// tickBy makes sure that the partition gets a tick at the given key or sooner.
func (p *partition) tickBy(key int64) {
	if key < p.nextTick.Load() {
		p.nextTick.Store(key)
		p.scheduler.alarm.BringForward(key)
	}
}

// tick is what the scheduler's alarm calls. It queues the tasks that are due in every
// partition, and returns the key at which there will be more to do.
func (s *Scheduler) tick() int64 {
	for {
		now := s.clock.now()
		elapsed, next := s.clock.key(now), int64(wheel.Never)
		for i := range s.partitions {
			p := &s.partitions[i]
			if p.nextTick.Load() <= elapsed {
				p.mu.Lock()
				p.turnWheels(now)
				p.mu.Unlock()
			}
			next = min(next, p.nextTick.Load())
		}
		if next > elapsed {
			return next
		}
	}
}

// turnWheels does one batch of the work that the wheels have up to now.
func (p *partition) turnWheels(now time.Time) {
	clock := &p.scheduler.clock
	elapsed, wall := clock.key(now), clock.wallKey(now)
	p.updateSkew(now)
	p.elapsedWheel.Cascade(elapsed, tickBatch)
	p.wallWheel.Cascade(wall, tickBatch)
	for range tickBatch {
		t, key := p.earliestDue(elapsed, wall)
		if t == nil {
			break
		}
		p.enqueue(t, placeQueue, key)
		t.replaceOldestRun(now)
	}
	p.nextTick.Store(min(p.elapsedWheel.Next(), p.tickForWall(p.wallWheel.Next(), now)))
}

// earliestDue returns the earliest task of either wheel that is due, with its key in the
// queue, or else nil.
func (p *partition) earliestDue(elapsed, wall int64) (*Task, int64) {
	e, w := p.elapsedWheel.Due(elapsed), p.wallWheel.Due(wall)
	switch {
	case w != nil && (e == nil || p.wallToElapsed(w.When) < e.When):
		return taskOf(w), p.wallToElapsed(w.When)
	case e != nil:
		return taskOf(e), e.When
	}
	return nil, 0
}

// tickForWall returns the elapsed key at which a tick should look for a wall-clock key. That
// is never after the next multiple of recheckEvery, at which all partitions look together.
func (p *partition) tickForWall(key int64, now time.Time) int64 {
	if key == wheel.Never {
		return key
	}
	clock := &p.scheduler.clock
	elapsed, wall := clock.key(now), clock.wallKey(now)
	recheck := wall + int64(recheckEvery) - elapsed%int64(recheckEvery)
	wait := min(max(key, wall), recheck) - wall
	return elapsed + wait
}

// queueKey returns the key of a time that has passed. A queue is ordered by elapsed time,
// whichever clock its tasks follow.
func (p *partition) queueKey(at, now time.Time) int64 {
	clock := &p.scheduler.clock
	if !clock.followsWall(at) {
		return clock.key(at)
	}
	p.updateSkew(now)
	return p.wallToElapsed(clock.key(at))
}

// updateSkew ignores noise, so that tasks due at one wall-clock instant get one key in the queue.
func (p *partition) updateSkew(now time.Time) {
	clock := &p.scheduler.clock
	if skew := clock.wallKey(now) - clock.key(now); time.Duration(skew-p.skew).Abs() >= minClockStep {
		p.skew = skew
	}
}

// wallToElapsed converts a wall-clock key that has passed, and clamps it so that it cannot overflow.
func (p *partition) wallToElapsed(key int64) int64 { return max(key, math.MinInt64/2) - p.skew }
