package trigger

import (
	"fmt"
	"sync/atomic"
	"time"
)

// Union excludes whatever any of the calendars excludes.
func Union(calendars ...Calendar) Calendar {
	parts := make([]Calendar, len(calendars))
	for i, c := range calendars {
		if err := checkCalendar(c); err != nil {
			return invalidCalendar{err}
		}
		switch c.(type) {
		case *calendar, *union:
			parts[i] = c
		default:
			parts[i] = &calendar{others: []Calendar{c}}
		}
	}
	u := &union{}
	u.parts.Store(&parts)
	return u
}

// union merges its parts into one calendar when it is first used. If Union merged
// them, a loop that adds one date at a time would copy all earlier dates each time.
type union struct {
	// Each part is a *calendar or a *union. Once merged, the parts are replaced by
	// the result. Goroutines that race to merge them store equal results.
	parts atomic.Pointer[[]Calendar]
}

func (u *union) NextIncluded(t time.Time) (time.Time, bool) { return u.merged().NextIncluded(t) }
func (u *union) String() string                             { return fmt.Sprint(u.merged()) }

// merged returns a *calendar, or an invalidCalendar if u excludes every instant.
func (u *union) merged() Calendar {
	if parts := *u.parts.Load(); len(parts) == 1 {
		if c, ok := parts[0].(*calendar); ok {
			return c.checked()
		}
	}
	all := &calendar{}
	u.addTo(all, map[*union]bool{})
	all.sort()
	u.parts.Store(&[]Calendar{all})
	return all.checked()
}

// addTo adds u's parts to all. A union that occurs many times is added once, unless
// it holds a user's calendar, which the text lists as often as it occurs.
func (u *union) addTo(all *calendar, skip map[*union]bool) {
	if skip[u] {
		return
	}
	othersBefore := len(all.others)
	for _, part := range *u.parts.Load() {
		switch part := part.(type) {
		case *calendar:
			all.add(part)
		case *union:
			part.addTo(all, skip)
		}
	}
	skip[u] = len(all.others) == othersBefore
}
