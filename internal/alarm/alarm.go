// Package alarm is the one timer behind a set of timing wheels.
package alarm

import (
	"sync"
	"time"

	"github.com/tickwheel/tickwheel/internal/wheel"
)

// Never is the instant of an alarm that is not set. It is the wheel's, because a tick returns
// what its wheels say.
const Never = wheel.Never

const (
	// An alarm has a wakeup, and so needs a descriptor, only for a wait of up to longWait.
	// It makes a longer wait in two parts, the second of which lasts lastPart.
	longWait = time.Minute
	lastPart = time.Second

	// Waking a process costs far more than a tick does. After burstTicks ticks in quick succession,
	// a punctual alarm keeps its ticks spacing apart, and each serves all that has fallen due.
	spacing    = int64(500 * time.Microsecond)
	burstTicks = 8
)

// Alarm calls its owner's tick function, never twice at once, and tick says when it wants
// to be called next. Instants are nanoseconds of elapsed time, as the owner counts them.
// An alarm has no goroutine between ticks.
type Alarm struct {
	elapsed  func() int64
	tick     func() (next int64)
	punctual bool           // the timer runs in real time, on a system that has wakeups
	calls    sync.WaitGroup // the calls of fire that the timer has yet to make or has under way

	mu        sync.Mutex // guards the fields below; the owner may hold its own locks when it takes this one
	timer     *time.Timer
	wakeup    wakeup
	at        int64
	notBefore int64 // the earliest tick that spacing allows
	ticking   bool
	stopped   bool
}

// New returns an alarm that is not set. The function elapsed reads the owner's clock.
func New(elapsed func() int64, tick func() (next int64)) *Alarm {
	a := &Alarm{elapsed: elapsed, tick: tick, punctual: hasWakeups && !inBubble(), at: Never}
	a.timer = time.AfterFunc(Never, a.fire)
	a.timer.Stop()
	return a
}

// inBubble reports whether the caller is in a testing/synctest bubble, where a time has no monotonic reading.
// The alarm cannot ask its owner's clock, which a test may have given such a reading.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the monotonic reading.
}

// BringForward makes sure that tick is called at the given instant, unless the alarm is set
// for a sooner one. When ticks come densely, spacing may delay the call by half a millisecond.
func (a *Alarm) BringForward(at int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at < a.at {
		a.at = at
		a.arm()
	}
}

// Stop ends the alarm for good, and waits for a tick under way. It may be called again.
func (a *Alarm) Stop() {
	a.mu.Lock()
	a.stopped = true
	if a.timer.Stop() {
		a.calls.Done()
	}
	a.wakeup.clear()
	a.mu.Unlock()
	a.calls.Wait()
}

func (a *Alarm) arm() {
	if a.ticking || a.stopped {
		return
	}
	if a.at == Never {
		a.wakeup.clear()
		return
	}
	delay := time.Duration(max(a.at, a.notBefore) - a.elapsed())
	switch {
	case !a.punctual:
		a.resetTimer(delay)
	case delay > longWait:
		a.resetTimer(delay - lastPart)
		a.wakeup.clear()
	default:
		a.resetTimer(delay)
		a.wakeup.set(delay)
	}
}

func (a *Alarm) resetTimer(delay time.Duration) {
	a.calls.Add(1)
	if a.timer.Reset(delay) {
		a.calls.Done()
	}
}

func (a *Alarm) fire() {
	defer a.calls.Done()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ticking || a.stopped {
		return
	}
	now := a.elapsed()
	if a.punctual && now < a.at { // The first part of a long wait has ended.
		a.arm()
		return
	}
	a.ticking, a.at = true, Never
	a.wakeup.hold()
	a.mu.Unlock()
	next := a.tick()
	a.mu.Lock()
	a.ticking, a.at = false, min(a.at, next)
	if a.punctual && next > now { // A tick that left overdue work is continued at once.
		a.notBefore = max(a.notBefore, now-burstTicks*spacing) + spacing
	}
	a.arm()
}
