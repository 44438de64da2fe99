// Package alarm is the one timer behind a set of timing wheels.
package alarm

import (
	"math"
	"sync"
	"time"
)

// Never is the instant of an alarm that is not set.
const Never = math.MaxInt64

// Alarm calls its owner's tick function, never twice at once, and tick says when it wants
// to be called next. Instants are nanoseconds of elapsed time, as the owner counts them.
// An alarm has no goroutine between ticks.
type Alarm struct {
	elapsed func() int64
	tick    func() (next int64)
	calls   sync.WaitGroup // the calls of fire that the timer has yet to make or has under way

	mu      sync.Mutex // guards the fields below; the owner may hold its own locks when it takes this one
	timer   *time.Timer
	at      int64
	ticking bool
	stopped bool
}

// New returns an alarm that is not set. The function elapsed reads the owner's clock.
func New(elapsed func() int64, tick func() (next int64)) *Alarm {
	a := &Alarm{elapsed: elapsed, tick: tick, at: Never}
	a.timer = time.AfterFunc(Never, a.fire)
	a.timer.Stop()
	return a
}

// BringForward makes sure that tick is called at the given instant or sooner.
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
	a.mu.Unlock()
	a.calls.Wait()
}

func (a *Alarm) arm() {
	if a.ticking || a.stopped || a.at == Never {
		return
	}
	a.calls.Add(1)
	if a.timer.Reset(time.Duration(max(a.at, 0) - a.elapsed())) {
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
	a.ticking, a.at = true, Never
	a.mu.Unlock()
	next := a.tick()
	a.mu.Lock()
	a.ticking, a.at = false, min(a.at, next)
	a.arm()
}
