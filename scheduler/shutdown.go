package scheduler

import "context"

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
	s.sweep(true, false)
	s.alarm.Stop()

	var err error
	if s.isExecuting(ctx) {
		err = s.await(ctx, s.workers.WaitOthers, 1)
	}
	if !s.isExecuting(ctx) { // also when a job left the call to a goroutine, and has returned
		err = s.await(ctx, s.workers.Wait, 0)
	}
	s.sweep(false, err != nil)
	return err
}

// isExecuting reports whether ctx belongs to an attempt of s that is under way.
func (s *Scheduler) isExecuting(ctx context.Context) bool {
	c, ok := ctx.Value(runKey{}).(runContext)
	if !ok {
		return false
	}
	run, executing := c.describe()
	return executing && run.Task.scheduler() == s
}

// await outlasts ctx if, the caller's own work aside, only exiting workers are left.
func (s *Scheduler) await(ctx context.Context, wait func(context.Context) error, own int) error {
	if err := wait(ctx); err == nil || s.load() > own {
		return err
	}
	return wait(context.WithoutCancel(ctx))
}

// sweep closes the shards, and ends the tasks that may not go on.
func (s *Scheduler) sweep(keepDue, interrupt bool) {
	// All at once, or the worker of an interrupted job could take a task from a shard not yet swept.
	for i := range s.shards {
		s.shards[i].mu.Lock()
		defer s.shards[i].mu.Unlock()
	}
	now := s.clock.now()
	for i := range s.shards {
		sh := &s.shards[i]
		sh.closed = true
		for sh.advance(now); sh.wake.Load() <= s.clock.key(now); {
			sh.advance(now)
		}
		for _, t := range sh.all(nil) {
			t.shutDown(sh, keepDue, now)
			if interrupt && !t.over() {
				t.expand()
				t.interruptAll(now)
			}
		}
		sh.advance(now) // finds the wheels empty, so that no tick is owed
	}
}

// load counts the work that is queued or has a worker.
func (s *Scheduler) load() (n int) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		n += sh.queued + sh.running + sh.asking
		sh.mu.Unlock()
	}
	return n
}
