package scheduler

import (
	"context"
	"time"
)

// Future is the result of a [Call].
type Future[T any] struct {
	task  *Task
	value T // written by the task's attempts, and read once it has been released
}

// Call runs fn once after delay, as [Scheduler.After] would, and keeps its result.
func Call[T any](s *Scheduler, delay time.Duration, fn func(context.Context) (T, error), opts ...Option) (*Future[T], error) {
	if fn == nil {
		return nil, errNilJob
	}
	f := new(Future[T])
	task, err := s.After(delay, func(ctx context.Context) (err error) {
		f.value, err = fn(ctx)
		return err
	}, opts...)
	if err != nil {
		return nil, err
	}
	f.task = task
	return f, nil
}

// Get waits as [Task.Wait] does, and returns its error with the value that fn
// last returned. It may be called any number of times.
func (f *Future[T]) Get(ctx context.Context) (T, error) {
	released, err := f.task.wait(ctx)
	if !released {
		var zero T
		return zero, err
	}
	return f.value, err
}

// Done returns a channel that is closed once Get would not wait.
func (f *Future[T]) Done() <-chan struct{} { return f.task.done() }

// Cancel is [Task.Cancel]: true means that fn was never called and never will be.
func (f *Future[T]) Cancel() bool { return f.task.Cancel() }
