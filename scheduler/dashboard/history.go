package dashboard

import (
	"slices"
	"sync"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
)

// These are the outcomes as JSON spells them. A cluster's history uses the same words,
// and a few more.
const (
	succeeded = "success"
	failed    = "failure"
	retried   = "retry"
	skipped   = "skipped"
	missed    = "missed"
)

var allOutcomes = []string{
	succeeded, failed, retried, skipped, missed,
	string(durable.OutcomeLost), string(durable.OutcomeInterrupted), string(durable.OutcomeReleased),
}

var outcomes = map[scheduler.EventKind]string{
	scheduler.EventSuccess: succeeded,
	scheduler.EventFailure: failed,
	scheduler.EventRetry:   retried,
	scheduler.EventSkipped: skipped,
	scheduler.EventMissed:  missed,
}

// A historyRecord describes an attempt, a dropped firing or the failure of a trigger. It
// holds only text and numbers, so that it keeps neither a task nor an error alive.
type historyRecord struct {
	id                   int64
	name, group, outcome string
	namedOneShot         bool
	due, ended           time.Time
	attempt              int // 0 unless it is an attempt
	duration             time.Duration
	message, stack       string
}

// endedTaskOf reports whether r is a trigger failure that ended the task of the later
// record. The scheduler calls a trigger as a run starts, so that run is recorded after
// the failure and would otherwise hide it.
func (r *historyRecord) endedTaskOf(later historyRecord) bool {
	return r.outcome == failed && r.attempt == 0 && !later.due.After(r.due)
}

// A source is a set of records that gets one fair share of the history, usually the
// records of one task. The one-shots of a group are one source, because a stream of them
// with different names would otherwise push out all other records. Successes are a
// separate source, so that they do not push out the same task's rare failure.
type source struct {
	name, group         string
	named, unsuccessful bool
}

func (r *historyRecord) source() source {
	s := source{group: r.group, named: r.name != "", unsuccessful: r.outcome != succeeded}
	if !r.namedOneShot {
		s.name = r.name
	}
	return s
}

// history keeps limit records: the latest of every source, then the second
// latest of every source, and so on while there is room. It grows to twice the
// limit between trims, which makes the cost per event constant.
type history struct {
	limit int

	mu      sync.Mutex      // guards the fields below
	records []historyRecord // oldest first
	lastID  int64
}

func (h *history) observe(e scheduler.Event, now time.Time) {
	if e.Kind == scheduler.EventStart {
		return
	}
	r := historyRecord{name: e.Task.Name(), group: e.Task.Group(), outcome: outcomes[e.Kind], due: e.Due, ended: now}
	r.namedOneShot = r.name != "" && e.Task.Info().OneShot
	if e.Kind != scheduler.EventSkipped && e.Kind != scheduler.EventMissed {
		r.attempt, r.duration = e.Attempt, e.Elapsed
		r.message, r.stack = messageAndStack(e.Err)
	}
	h.add(r)
}

func (h *history) add(r historyRecord) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	r.id = h.lastID
	h.records = append(h.records, r)
	if len(h.records)/2 >= h.limit {
		h.trim()
	}
}

// trim cuts the records down to the limit. The caller holds mu.
func (h *history) trim() {
	excess := len(h.records) - h.limit
	if excess <= 0 {
		return
	}
	ranks, perRank := h.ranks(), make([]int, len(h.records))
	for _, rank := range ranks {
		perRank[rank]++
	}
	// All records with a rank above cut are dropped. The rest of the excess is taken from
	// the oldest records whose rank is cut.
	cut := len(perRank) - 1
	for ; perRank[cut] < excess; cut-- {
		excess -= perRank[cut]
	}
	kept := h.records[:0]
	for i, rank := range ranks {
		if rank == cut && excess > 0 {
			excess--
		} else if rank <= cut {
			kept = append(kept, h.records[i])
		}
	}
	clear(h.records[len(kept):])
	h.records = kept
}

// ranks returns, for each record, the number of later ones from its source.
func (h *history) ranks() []int {
	ranks := make([]int, len(h.records))
	seen := map[source]int{}
	for i := len(h.records) - 1; i >= 0; i-- {
		s := h.records[i].source()
		if s.name == "" && len(seen) >= h.limit/2 && seen[s] == 0 {
			// There are too many sources, so further groups of one-shots count as one.
			// Otherwise one-shots that each have their own group would push out all else.
			s.group = ""
		}
		ranks[i] = seen[s]
		seen[s] = ranks[i] + 1
	}
	return ranks
}

// find returns the records that q selects, newest first.
func (h *history) find(q query) []historyRecord {
	h.mu.Lock()
	h.trim()
	records := slices.Clone(h.records)
	h.mu.Unlock()

	slices.Reverse(records)
	return slices.DeleteFunc(records, func(r historyRecord) bool {
		return !q.matches(r.name, r.group) || q.outcome != "" && r.outcome != q.outcome
	})
}
