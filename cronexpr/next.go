package cronexpr

import "time"

// maxUnixTime bounds searches to about a billion years either side of 1970, where a year
// still fits a 32-bit int and no sum of seconds overflows.
const maxUnixTime = 1 << 55

// Next returns the first firing strictly later than after, or the zero Time if
// there is none. The expression is read in its own zone if it names one, and
// otherwise in after's location; the result is always in after's location.
// Next does not allocate, and makes a Schedule a robfig/cron Schedule.
func (s *Schedule) Next(after time.Time) time.Time {
	t := after.Unix()
	if s.isZero() || t > maxUnixTime {
		return time.Time{}
	}
	t = max(t, -maxUnixTime)

	var ok bool
	if s.followsElapsedTime() {
		t, ok = s.nextElapsed(t+1, s.zoneFor(after))
	} else {
		t, ok = s.nextOnce(t, s.zoneFor(after))
	}
	if !ok {
		return time.Time{}
	}
	return time.Unix(t, 0).In(after.Location())
}

// Prev returns the last firing strictly earlier than before, or the zero Time
// if there is none. It walks the same firings as [Schedule.Next], and treats
// zones in the same way.
func (s *Schedule) Prev(before time.Time) time.Time {
	t := before.Unix()
	if s.isZero() || t < -maxUnixTime {
		return time.Time{}
	}
	if before.Nanosecond() == 0 {
		t--
	}
	t = min(t, maxUnixTime)

	var ok bool
	if s.followsElapsedTime() {
		t, ok = s.prevElapsed(t, s.zoneFor(before))
	} else {
		t, ok = s.prevOnce(t, s.zoneFor(before))
	}
	if !ok {
		return time.Time{}
	}
	return time.Unix(t, 0).In(before.Location())
}

func (s *Schedule) followsElapsedTime() bool { return s.calendar.hours == allHours }

func (s *Schedule) zoneFor(t time.Time) *time.Location {
	if s.location != nil {
		return s.location
	}
	return t.Location()
}

// nextOnce returns the first firing after t, where each matching wall time
// fires when the clocks first reach it. That one rule covers both a repeated
// hour and a gap.
func (s *Schedule) nextOnce(t int64, zone *time.Location) (int64, bool) {
	shown, p := latestWall(t, zone)
	wall, ok := s.calendar.next(shown + 1)
	if !ok {
		return 0, false
	}
	return firstInstantOf(wall, p, zone), true
}

// prevOnce returns the last firing at or before t by the rule of nextOnce.
func (s *Schedule) prevOnce(t int64, zone *time.Location) (int64, bool) {
	shown, p := latestWall(t, zone)
	wall, ok := s.calendar.prev(shown)
	if !ok {
		return 0, false
	}
	return firstInstantOf(wall, periodFrom(wall-p.offset-maxShift, zone), zone), true
}

// nextElapsed returns the first instant at or after t whose wall time matches.
func (s *Schedule) nextElapsed(t int64, zone *time.Location) (int64, bool) {
	for {
		p := periodFrom(t, zone)
		wall, ok := s.calendar.next(t + p.offset)
		switch {
		case ok && wall-p.offset < p.end:
			return wall - p.offset, true
		case p.end < t+maxShift:
			t = p.end // the clocks may go back to a match that t has passed
		case ok:
			t = max(p.end, wall-p.offset-maxShift)
		default:
			return 0, false
		}
	}
}

// prevElapsed returns the last instant at or before t whose wall time matches.
func (s *Schedule) prevElapsed(t int64, zone *time.Location) (int64, bool) {
	for {
		p := periodAround(t, zone)
		wall, ok := s.calendar.prev(t + p.offset)
		switch {
		case ok && wall-p.offset >= p.start:
			return wall - p.offset, true
		case p.start > t-maxShift:
			t = p.start - 1 // the clocks may have come back from a later match
		case ok:
			t = min(p.start-1, wall-p.offset+maxShift)
		default:
			return 0, false
		}
	}
}
