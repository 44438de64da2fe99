package scheduler

import "slices"

// wrapping says whether a task's job includes the middleware.
type wrapping uint8

const (
	notWrapped   wrapping = iota
	beingWrapped          // by one attempt, for which any others wait
	wrapped
)

// wrappedJob returns the task's job inside the middleware. The first attempt applies the
// middleware, so that a pending task pays nothing for it. The caller holds no lock.
func (t *Task) wrappedJob() Job {
	p := t.lock()
	defer p.mu.Unlock()
	for t.wrapping == beingWrapped {
		p.jobWrapped.Wait()
	}
	if t.wrapping == notWrapped {
		t.wrapJob(p)
	}
	return t.job
}

// wrapJob releases the lock while it calls the middleware. If that fails, the job stays as
// it was, and the next attempt tries again.
func (t *Task) wrapJob(p *partition) {
	job, succeeded := t.job, false
	t.wrapping = beingWrapped
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		t.wrapping = notWrapped
		if succeeded {
			t.job, t.wrapping = job, wrapped
		}
		p.jobWrapped.Broadcast()
	}()
	for _, wrap := range slices.Backward(p.scheduler.middleware) {
		if job = wrap(job); job == nil {
			panic("scheduler: middleware returned a nil job")
		}
	}
	succeeded = true
}
