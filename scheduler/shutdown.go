package scheduler

import (
	"context"
	"time"
)

// Shutdown stops the scheduler for good. It refuses new tasks, lets running jobs
// and the one-shots that are already due finish with their contexts intact, and
// ends all else with ErrShutdown: later firings, retries, and whatever is paused.
//
// If ctx ends first, Shutdown cancels the contexts of the running jobs, starts
// nothing more, and returns the error of ctx. With nothing running or due it
// returns nil whatever ctx says. It may be called again.
//
// A job that calls Shutdown must pass its own context, or one derived from it;
// Shutdown then waits for every other run. Otherwise nil means that the
// scheduler has no goroutine left.
func (s *Scheduler) Shutdown(ctx context.Context) error {
	s.shutdownHooks.Call(ctx)
	s.closePartitions(func(p *partition, t *Task, now time.Time) { t.shutDown(p, !p.paused, now) })
	s.alarm.Stop()

	var err error
	if s.isExecuting(ctx) {
		err = s.waitForWorkers(ctx, s.workers.WaitOthers, 1)
	}
	// This is no else, because a job may have left the call to a goroutine and returned meanwhile.
	if !s.isExecuting(ctx) {
		err = s.waitForWorkers(ctx, s.workers.Wait, 0)
	}

	s.closePartitions(func(p *partition, t *Task, now time.Time) {
		t.shutDown(p, false, now)
		if err != nil && !t.released() {
			t.expand().apply((*taskState).interruptAll)
		}
	})
	s.failureLog.Flush()
	return err
}

// closePartitions makes the partitions refuse new tasks, and calls shutDown for each task.
// It holds all the locks at once, or else the worker of an interrupted job could start a
// task of a partition that is still open.
func (s *Scheduler) closePartitions(shutDown func(p *partition, t *Task, now time.Time)) {
	s.lockAll()
	defer s.unlockAll()
	now := s.clock.now()
	for i := range s.partitions {
		p := &s.partitions[i]
		p.closed = true
		p.turnWheelsFully(now) // Whatever is due is now in the queue.
		for _, t := range p.appendTasks(nil) {
			shutDown(p, t, now)
		}
		p.turnWheelsFully(now) // The wheels are now empty, so no task is sent through them again.
	}
}

func (p *partition) turnWheelsFully(now time.Time) {
	p.turnWheels(now)
	for p.nextTick.Load() <= p.scheduler.clock.instant(now) {
		p.turnWheels(now)
	}
}

// isExecuting reports whether ctx belongs to an attempt of s that is executing.
func (s *Scheduler) isExecuting(ctx context.Context) bool {
	c, ok := ctx.Value(runKey{}).(runContext)
	if !ok {
		return false
	}
	run, executing := c.describe()
	return executing && run.Task.scheduler() == s
}

// waitForWorkers calls wait. If ctx ends when no work is left but the caller's own, the
// remaining workers are about to exit, and it waits for them all the same.
func (s *Scheduler) waitForWorkers(ctx context.Context, wait func(context.Context) error, ownWork int) error {
	if err := wait(ctx); err == nil || s.workLeft() > ownWork {
		return err
	}
	return wait(context.WithoutCancel(ctx))
}

// workLeft counts the tasks that are queued, and the workers that are in user code.
func (s *Scheduler) workLeft() (n int) {
	for i := range s.partitions {
		p := &s.partitions[i]
		p.mu.Lock()
		n += p.queued + p.inUserCode
		p.mu.Unlock()
	}
	return n
}
