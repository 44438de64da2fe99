package scheduler

import (
	"math"
	"time"

	"github.com/tickwheel/tickwheel/internal/wheel"
)

// This file puts a task in a wheel, and moves it to the queue when its time has come.
//
// A partition has one wheel that turns with elapsed time, and one that turns with the wall
// clock. A jump of the wall clock therefore moves no task.

// tickBatch is how many tasks a tick moves before it releases a partition's lock.
const tickBatch = 256

// enqueueAt makes t reach the queue at the given time, or at once if that has passed.
func (p *partition) enqueueAt(t *Task, at, now time.Time) {
	if !at.After(now) {
		// If the wheels hold tasks that are due no later, t goes through them too, so that
		// it does not overtake those.
		if instant := p.queueInstant(at, now); t.place == placeQueue || instant < p.nextTick.Load() {
			p.enqueue(t, placeQueue, instant)
			return
		}
	}
	clock := &p.scheduler.clock
	if clock.followsWall(at) {
		p.addToWallWheel(t, clock.instant(at), now)
	} else {
		p.addToElapsedWheel(t, clock.instant(at))
	}
}

func (p *partition) addToElapsedWheel(t *Task, instant int64) {
	if p.relink(t, placeElapsedWheel, instant) {
		p.tickBy(p.elapsedWheel.Add(&t.entry))
	}
}

func (p *partition) addToWallWheel(t *Task, instant int64, now time.Time) {
	if p.relink(t, placeWallWheel, instant) {
		p.tickBy(p.tickForWall(p.wallWheel.Add(&t.entry), now))
	}
}

// postpone gives a task that waits in a wheel a later instant on the same clock, without moving it.
// It reports false if the task must be moved instead.
func (p *partition) postpone(t *Task, instant int64) bool {
	switch {
	case p.scheduler.keepsOrder():
		return false // A postponed task could fall behind one that got the same instant later.
	case t.place == placeElapsedWheel:
		return p.elapsedWheel.Postpone(&t.entry, instant)
	case t.place == placeWallWheel:
		return p.wallWheel.Postpone(&t.entry, instant)
	}
	return false
}

// tickBy makes sure that the partition gets a tick at the given instant or sooner.
func (p *partition) tickBy(instant int64) {
	if instant < p.nextTick.Load() {
		p.nextTick.Store(instant)
		p.scheduler.alarm.BringForward(instant)
	}
}

// tick is what the scheduler's alarm calls. It queues the tasks that are due in every
// partition, and returns the instant at which there will be more to do.
func (s *Scheduler) tick() int64 {
	for {
		now := s.clock.now()
		elapsed, next := s.clock.instant(now), int64(wheel.Never)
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
	elapsed, wall := clock.instant(now), clock.wallInstant(now)
	p.updateSkew(now)
	p.hasRecentWall = false
	p.elapsedWheel.Cascade(elapsed, tickBatch)
	p.wallWheel.Cascade(wall, tickBatch)
	for range tickBatch {
		t, instant := p.earliestDue(elapsed, wall)
		if t == nil {
			break
		}
		p.enqueue(t, placeQueue, instant)
		t.applyOverlap(now)
	}
	p.nextTick.Store(min(p.elapsedWheel.Next(), p.tickForWall(p.wallWheel.Next(), now)))
}

// earliestDue returns the earliest task of either wheel that is due, with its instant in the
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

// tickForWall returns the elapsed instant at which a tick should look for a wall-clock instant. That
// is never after the next multiple of recheckEvery, at which all partitions look together.
func (p *partition) tickForWall(instant int64, now time.Time) int64 {
	if instant == wheel.Never {
		return instant
	}
	clock := &p.scheduler.clock
	elapsed, wall := clock.instant(now), clock.wallInstant(now)
	recheck := wall + int64(recheckEvery) - elapsed%int64(recheckEvery)
	wait := min(max(instant, wall), recheck) - wall
	return elapsed + wait
}

// queueInstant returns the instant of a time that has passed. A queue is ordered by elapsed time,
// whichever clock its tasks follow.
func (p *partition) queueInstant(at, now time.Time) int64 {
	clock := &p.scheduler.clock
	if !clock.followsWall(at) {
		return clock.instant(at)
	}
	p.updateSkew(now)
	return p.wallToElapsed(clock.instant(at))
}

// updateSkew ignores noise, so that tasks due at one wall-clock instant get one instant in the queue.
func (p *partition) updateSkew(now time.Time) {
	clock := &p.scheduler.clock
	if skew := clock.wallInstant(now) - clock.instant(now); time.Duration(skew-p.skew).Abs() >= minClockJump {
		p.skew = skew
	}
}

// wallToElapsed converts a wall-clock instant that has passed, and clamps it so that it cannot overflow.
func (p *partition) wallToElapsed(instant int64) int64 { return max(instant, math.MinInt64/2) - p.skew }
