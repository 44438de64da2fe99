package state

import (
	"cmp"
	"time"
)

// Instant is microseconds since 1970 on the database's clock. Zero is none.
type Instant int64

// InstantOf rounds up, so that nothing is due early.
func InstantOf(t time.Time) Instant {
	return cmp.Or(Instant(t.Add(time.Microsecond-1).UnixMicro()), 1)
}

// Add rounds up as well.
func (i Instant) Add(d time.Duration) Instant {
	if d%time.Microsecond > 0 {
		i++
	}
	return i + Instant(d/time.Microsecond)
}

// In returns the instant as a time in the given zone, and none as the zero time.
func (i Instant) In(zone *time.Location) time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).In(zone)
}

// earlier returns the earlier of two instants, either of which may be none.
func earlier(a, b Instant) Instant { return min(cmp.Or(a, b), cmp.Or(b, a)) }
