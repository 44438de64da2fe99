package policy

import "time"

// Firing is a due time that has come, with what the policies need to know of its task.
type Firing struct {
	Due time.Time
	Now time.Time

	// Busy says that as many runs of the task are under way as it allows. A run that
	// waits for a retry is under way.
	Busy bool

	// BusyUntil is when the task last stopped being busy. It makes a firing that fell due
	// during a run an overlap, however late an engine gets to it. A run that ends during
	// a pause does not count, because the misfire policy decides about a pause.
	BusyUntil time.Time

	// ReplayUntil is when the task last started a run or was resumed. A due time that had
	// passed unserved by then is a misfire, which MisfireRunAll replays.
	ReplayUntil time.Time
}

// Action is what becomes of a firing.
type Action int

// The actions. After Wait and Replace the firing stays due, and is decided again later.
const (
	Start   Action = iota + 1 // start a run for it
	Wait                      // leave it until a run has ended
	Replace                   // interrupt the oldest run, and leave it until that has ended
	Skip                      // drop it, and report it as skipped
	Miss                      // drop it, and report it as missed
)

// Decide returns what becomes of a firing. For Start, Skip and Miss, after is the
// trigger's next State.After: every due time up to it has been dealt with.
func (p *Policy) Decide(f *Firing) (action Action, after time.Time) {
	overlap := p.overlapFor(f)
	switch {
	case f.Busy && overlap == OverlapReplace:
		return Replace, time.Time{}
	case f.Busy && overlap == OverlapSkip:
		return Skip, f.Now
	case f.Busy: // Waiting is the default, so that no policy starts more runs than the task allows.
		return Wait, time.Time{}
	case f.Due.Before(f.BusyUntil) && overlap == OverlapSkip:
		return Skip, f.BusyUntil.Add(-1)
	case p.Misfire == MisfireSkip && f.Now.Sub(f.Due) > p.Grace:
		return Miss, f.Now.Add(-p.Grace - 1)
	}
	return Start, f.Due
}

// overlapFor returns the overlap policy that applies to f. A replay always waits, so
// that it is never skipped and replaces nothing.
func (p *Policy) overlapFor(f *Firing) Overlap {
	if p.Misfire == MisfireRunAll && !f.Due.After(f.ReplayUntil) {
		return OverlapWait
	}
	return p.Overlap
}

// CatchUp decides about the further due times that had already passed when a run started
// at now for the given due time. It returns the trigger's next State.After, and whether
// those due times are a gap, which is reported as missed.
func (p *Policy) CatchUp(due, now time.Time) (after time.Time, gap bool) {
	switch {
	case p.Misfire == MisfireRunAll:
		return due, true // Each is replayed.
	case p.Misfire == MisfireSkip && p.Overlap == OverlapWait:
		return due, false // They are within Grace, so each waits as an overlap does.
	}
	return now, true // The run that started stands for them all.
}

// RunNowGoesFirst reports whether a run that was requested at the given time starts before
// a firing that is due. The earlier goes first, unless the requested run would get the
// firing skipped or be replaced by it. Under MisfireRunAll it would not, because its start
// makes the firing a replay.
func (p *Policy) RunNowGoesFirst(requested time.Time, f *Firing) bool {
	firingWouldWait := p.Overlap == OverlapWait || p.Misfire == MisfireRunAll
	return firingWouldWait && requested.Before(f.Due)
}

// ReplacesRetry reports whether the next firing f will interrupt its task's oldest run by
// the time that run's retry is to start. The engines then fail the run at once,
// instead of announcing a retry that will not happen.
func (p *Policy) ReplacesRetry(retryAt time.Time, paused bool, f *Firing) bool {
	if paused && p.Misfire == MisfireRunAll {
		return false // The firing is a replay if it falls due before the pause ends.
	}
	return f.Busy && !f.Due.After(retryAt) && p.overlapFor(f) == OverlapReplace
}
