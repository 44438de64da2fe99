package scheduler

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/internal/traits"
	"github.com/tickwheel/tickwheel/internal/wheel"
	"github.com/tickwheel/tickwheel/trigger"
)

// Job is the work of a task. Its context carries the [Run], and ends on a
// Timeout, an Interrupt, an expired Shutdown, or when the job returns.
type Job func(ctx context.Context) error

// Schedule runs job whenever t is due. After an error nothing is scheduled.
// A trigger that has no due time at all gives a task that has already ended.
func (s *Scheduler) Schedule(t trigger.Trigger, job Job, opts ...Option) (*Task, error) {
	return s.admit(s.prepare(t, job, opts))
}

// After runs job once, d from now; a negative d is zero. Unless it has a Name,
// the task is one allocation of 64 bytes.
func (s *Scheduler) After(d time.Duration, job Job, opts ...Option) (*Task, error) {
	d = max(d, 0)
	key := s.clock.elapsed() + int64(d)
	if len(opts) > 0 || job == nil || key < 0 {
		return s.admit(s.prepareShot(traits.OneShot{Kind: traits.After, Delay: d}, job, opts))
	}
	return s.admit(&Task{entry: wheel.Entry{When: key}, job: job, spec: s.plain, shot: int64(d)}, nil)
}

// prepare makes a task that the scheduler does not know yet.
func (s *Scheduler) prepare(t trigger.Trigger, job Job, opts []Option) (*Task, error) {
	if err := trigger.Validate(t); err != nil {
		return nil, err
	}
	if shot, ok := shotOf(t); ok && shot.Kind != traits.Wrapped {
		return s.prepareShot(shot, job, opts)
	}
	task, name, err := s.newTask(job, opts, nil)
	if err != nil {
		return nil, err
	}
	return task, task.start(name, t)
}

// prepareShot is prepare for a bare After or At, which needs no record.
func (s *Scheduler) prepareShot(shot traits.OneShot, job Job, opts []Option) (*Task, error) {
	var zone *time.Location
	if shot.Kind == traits.At {
		zone = shot.At.Location()
	}
	task, name, err := s.newTask(job, opts, zone)
	if err != nil {
		return nil, err
	}
	if shot.Kind == traits.At {
		if task.shot = s.clock.key(shot.At); task.shot == math.MaxInt64 || task.shot == math.MinInt64 {
			return task, task.start(name, trigger.At(shot.At))
		}
	} else {
		task.shot, task.entry.When = int64(shot.Delay), s.clock.elapsed()+int64(shot.Delay)
		if task.entry.When < 0 {
			return task, task.start(name, trigger.After(shot.Delay))
		}
	}
	if name != "" {
		task.expand().name = name
	}
	return task, nil
}

func (s *Scheduler) newTask(job Job, opts []Option, zone *time.Location) (*Task, string, error) {
	if job == nil {
		return nil, "", errNilJob
	}
	name, policy, err := applyOptions(opts)
	if err != nil {
		return nil, "", err
	}
	return &Task{job: job, spec: s.specs.share(spec{scheduler: s, zone: zone, policy: policy})}, name, nil
}

// start gives a new task a record, and its first due time from trig.
func (t *Task) start(name string, trig trigger.Trigger) error {
	course, err := t.scheduler().newCourse(name, trig)
	t.record = &record{name: name, course: course}
	return err
}

func (s *Scheduler) admit(t *Task, err error) (*Task, error) {
	if err == nil {
		err = s.admitAll([]*Task{t})
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// admitAll makes all of the prepared tasks live, or none.
func (s *Scheduler) admitAll(tasks []*Task) error {
	if len(tasks) == 0 {
		return nil
	}
	index := tasks[0].page() & uint8(len(s.shards)-1)
	for _, t := range tasks {
		t.shardIndex = index
	}
	sh := &s.shards[index]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.closed {
		return ErrShutdown
	}
	if slices.ContainsFunc(tasks, s.registry.concerns) {
		if err := s.registry.add(tasks); err != nil {
			return err
		}
	}
	sh.tasks += len(tasks)
	for _, t := range tasks {
		switch {
		case t.record != nil:
			t.settle(s.clock.now())
		case t.spec.zone != nil || t.shot == 0: // it may be due already
			sh.file(t, &sh.due, t.shotDue(), s.clock.now())
		default:
			sh.wakeBy(sh.wait(t, &sh.elapsed, t.entry.When))
		}
	}
	return nil
}

func shotOf(t trigger.Trigger) (traits.OneShot, bool) {
	if t, ok := t.(traits.OneShotTrigger); ok {
		return t.OneShot()
	}
	return traits.OneShot{}, false
}

func triggerText(t trigger.Trigger) string {
	if t, ok := t.(fmt.Stringer); ok {
		return t.String()
	}
	return fmt.Sprintf("%T", t)
}
