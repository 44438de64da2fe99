package cronexpr

import (
	"math"
	"time"
)

// maxShift exceeds the difference between any two offsets of one zone. Zones
// that crossed the date line have skipped, and repeated, a whole day.
const maxShift = 2 * secondsPerDay

// A period is a stretch of Unix time in which a zone's offset does not change.
// The next period may have the same offset.
type period struct {
	start, end int64 // end is excluded
	offset     int64
}

// periodFrom returns the period that starts at t.
func periodFrom(t int64, zone *time.Location) period {
	local := time.Unix(t, 0).In(zone)
	_, offset := local.Zone()
	p := period{start: t, end: math.MaxInt64, offset: int64(offset)}
	if _, end := local.ZoneBounds(); !end.IsZero() {
		p.end = end.Unix()
	}
	if p.end <= t {
		// Past a zone's last stored transition, ZoneBounds ends every year
		// after 365 days, so 31 December of a leap year is beyond its own end.
		date, _ := splitWall(t)
		p.end = (date + 1) * secondsPerDay
	}
	return p
}

// periodAround returns the period that holds t, reaching back to about the
// previous transition.
func periodAround(t int64, zone *time.Location) period {
	from := int64(-2 * maxUnixTime)
	if start, _ := time.Unix(t, 0).In(zone).ZoneBounds(); !start.IsZero() {
		from = min(start.Unix(), t)
	}
	// In the year of the last stored transition, ZoneBounds may give a start
	// before that transition. Walking forward finds it.
	p := periodFrom(from, zone)
	for p.end <= t {
		p = periodFrom(p.end, zone)
	}
	return p
}

// latestWall returns the latest wall time that the zone's clocks have shown up to t, and
// a period that holds t. In the second pass of a repeated hour, that wall time is the
// end of the first pass.
func latestWall(t int64, zone *time.Location) (int64, period) {
	wall := int64(math.MinInt64)
	p := periodFrom(t-maxShift, zone)
	for p.end <= t {
		wall = max(wall, p.end-1+p.offset)
		p = periodFrom(p.end, zone)
	}
	return max(wall, t+p.offset), p
}

// firstInstantOf returns the first instant at which the zone's clocks show wall or jump
// past it. The search starts at p, so that instant must not be before p.
func firstInstantOf(wall int64, p period, zone *time.Location) int64 {
	for wall-p.offset >= p.end {
		p = periodFrom(max(p.end, wall-p.offset-maxShift), zone)
	}
	return max(wall-p.offset, p.start)
}
