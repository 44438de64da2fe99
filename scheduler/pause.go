package scheduler

import (
	"time"

	"github.com/tickwheel/tickwheel/internal/wheel"
)

// Pause holds every run that has not started, and every retry, until Resume.
// Attempts that are executing continue, and [Task.RunNow] still works.
func (s *Scheduler) Pause() {
	s.lockAll()
	defer s.unlockAll()
	for i := range s.partitions {
		p := &s.partitions[i]
		p.paused = true
		p.publishOldest()
	}
}

// Resume ends a Pause. Each task's misfire policy decides about the due times that passed.
// If the task is still busy, its overlap policy decides first.
func (s *Scheduler) Resume() {
	s.lockAll()
	defer s.unlockAll()
	now := s.clock.now()
	for i := range s.partitions {
		if p := &s.partitions[i]; p.paused {
			p.resume(now)
		}
	}
	if s.oldestPartition(&s.partitions[0]) != nil {
		s.workers.Wake()
	}
}

func (p *partition) resume(now time.Time) {
	p.paused, p.resumedAt = false, now
	p.publishOldest()
	if p.running == 0 {
		return
	}
	// The pause has held back the interrupts of OverlapReplace, which must not wait for a worker.
	var queued []*Task
	p.queue.Each(func(e *wheel.Entry) { queued = append(queued, taskOf(e)) })
	for _, t := range queued {
		t.applyOverlap(now)
	}
}
