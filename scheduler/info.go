package scheduler

import (
	"time"

	"github.com/tickwheel/tickwheel/trigger"
)

// Info describes a task at one instant.
type Info struct {
	Name    string
	Group   string
	Trigger string // its text form, or else the name of its type
	OneShot bool

	// Next is the due time of the next firing, or else of a retry. It is in the
	// past while that waits, and zero if there is none or the trigger has yet to say.
	Next   time.Time
	Paused bool // by Task.Pause

	Running  int       // attempts that are executing
	Runs     int       // runs started, with those of RunNow and without retries
	Failures int       // runs whose last attempt failed
	LastRun  time.Time // when the latest run started; an unnamed one-shot may give its due time
	LastErr  error     // of the attempt that ended last, or of a trigger that failed
}

// Name returns the task's [Name], which may be empty. Unlike Info, it allocates nothing.
func (t *Task) Name() string {
	p := t.lock()
	defer p.mu.Unlock()
	return t.name()
}

// Group returns the task's [Group], which may be empty. Unlike Info, it allocates nothing.
func (t *Task) Group() string { return t.spec().group }

// Info returns the task's current state.
func (t *Task) Info() Info {
	info := Info{Group: t.Group()}
	p := t.lock()
	trig := t.describe(&info)
	p.mu.Unlock()
	if trig != nil {
		info.Trigger = triggerText(trig)
	}
	return info
}

// describe fills in info. It returns the trigger instead of its text, because a trigger's
// String method is user code, and must be called after the lock is released.
func (s *taskState) describe(info *Info) trigger.Trigger {
	info.Name, info.OneShot, info.Paused = s.name, s.trigger.oneShot, s.paused
	info.Running = s.runs.count - len(s.runs.retries)
	info.Runs, info.Failures = s.runCount, s.failures
	info.LastRun, info.LastErr = s.lastRun, s.lastErr
	if s.triggerErr != nil {
		info.LastErr = s.triggerErr
	}
	if s.trigger.hasNext {
		info.Next = s.trigger.next
	} else if len(s.runs.retries) > 0 {
		info.Next = s.runs.retries[0].at
	}
	info.Next = s.task.scheduler().clock.onWallNow(info.Next)
	return s.trigger.trigger
}
