package durable

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

// minRateWait is the least that a node waits for a rate, so that a fast one is claimed in batches.
const minRateWait = 25 * time.Millisecond

// throttles holds the usage of the throttled jobs whose rows a claim has locked.
type throttles map[*share]*lockedUsage

type lockedUsage struct {
	state.Usage
	storedStart state.Instant
}

// lockThrottles locks the rows of the turns' throttled jobs, and reports whether another node had one.
func lockThrottles(s *store.Session, turns []*turn, nodeID string, now state.Instant) (locked throttles, outrun bool, err error) {
	handlers := map[string]*share{}
	for _, t := range turns {
		if t.throttle != (state.Throttle{}) {
			handlers[t.Handler] = t.share
		}
	}
	locked = throttles{}
	for isNew := true; isNew && len(handlers) > 0; {
		usages, err := s.LockThrottles(slices.Collect(maps.Keys(handlers)), nodeID, now)
		if err != nil {
			return nil, false, err
		}
		for name, usage := range usages {
			usage.Places += handlers[name].executing
			locked[handlers[name]] = &lockedUsage{usage, usage.LastStart}
			delete(handlers, name)
		}
		if len(handlers) == 0 {
			break
		}
		if isNew, err = s.CreateThrottles(slices.Collect(maps.Keys(handlers))); err != nil {
			return nil, false, err
		}
	}
	return locked, len(handlers) > 0, nil
}

// room returns how many attempts of a job its throttle lets the claim start.
func (ts throttles) room(job *share, now state.Instant) int {
	switch {
	case job.throttle == state.Throttle{}:
		return math.MaxInt
	case ts[job] == nil:
		return 0
	}
	return job.throttle.Room(ts[job].Usage, now)
}

func (ts throttles) start(job *share, attempts int, now state.Instant) {
	if usage := ts[job]; usage != nil {
		usage.Usage = job.throttle.Start(usage.Usage, attempts, now)
	}
}

func (ts throttles) save(s *store.Session) error {
	for job, usage := range ts {
		if usage.LastStart == usage.storedStart {
			continue
		}
		if err := s.SetLastStart(job.Handler, usage.LastStart); err != nil {
			return err
		}
	}
	return nil
}

// holdBack tells each job whose rate is spent when to claim again, and returns the earliest of those times.
func (ts throttles) holdBack(now state.Instant) state.Instant {
	earliest := state.Instant(math.MaxInt64)
	for job, usage := range ts {
		if next := job.throttle.NextStart(usage.Usage, now); next > now {
			job.heldUntil = max(next, now.Add(minRateWait))
			earliest = min(earliest, job.heldUntil)
		}
	}
	return earliest
}
