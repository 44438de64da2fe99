package trigger

import (
	"fmt"
	"time"

	"github.com/tickwheel/tickwheel/internal/traits"
)

// wrapper is a trigger refined by one clause.
type wrapper struct {
	inner  Trigger
	clause clause
}

// A clause changes the question put to a trigger, or its answer.
type clause interface {
	apply(inner Trigger, q query) (time.Time, bool)
	String() string // name=value
}

// wrap puts the inner trigger's mistake before the clause's own.
func wrap(name string, t Trigger, c clause, problem error) Trigger {
	if bad, ok := t.(invalid); ok {
		return bad
	}
	if isNil(t) {
		return invalidf("%s: the trigger is nil", name)
	}
	if problem != nil {
		return invalidf("%s: %w", name, problem)
	}
	return &wrapper{t, c}
}

func (w *wrapper) Next(s State) (time.Time, bool) {
	return answer(w.clause.apply(w.inner, query{State: s}))
}

func (w *wrapper) String() string {
	switch w.inner.(type) {
	case *wrapper, after, at, rate, every, delayFromEnd, delayFromStart, *schedule:
		return fmt.Sprintf("%v; %v", w.inner, w.clause)
	}
	return fmt.Sprintf("%s; %v", opaque(w.inner), w.clause)
}

func (w *wrapper) OneShot() (traits.OneShot, bool) {
	single := w.clause == limit(1)
	if inner, ok := w.inner.(traits.OneShotTrigger); ok && !single {
		_, single = inner.OneShot()
	}
	return traits.OneShot{Kind: traits.Wrapped}, single
}

// query is a State on its way through wrappers, with what outer ones have to
// tell inner ones.
type query struct {
	State
	// attached is the Start that a StartAt replaced, and zero if none did. A Start
	// set by StartAt may itself be a firing of a schedule.
	attached time.Time
	// jumps is the allowance that nested Excepts share, so that their costs add up
	// rather than multiply.
	jumps *allowance
}

func (q query) ask(t Trigger) (time.Time, bool) {
	switch t := t.(type) {
	case *wrapper:
		return t.clause.apply(t.inner, q)
	case *schedule:
		if !q.attached.IsZero() {
			return t.nextInclusive(q.State)
		}
	}
	return t.Next(q.State)
}

// zoneOf returns the zone that t names, or nil.
func zoneOf(t Trigger) *time.Location {
	switch t := t.(type) {
	case *wrapper:
		return zoneOf(t.inner)
	case *schedule:
		return t.zone
	}
	return nil
}
