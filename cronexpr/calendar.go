package cronexpr

import (
	"slices"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60

	allHours    set = 1<<24 - 1
	allDays     set = 1<<32 - 2
	allMonths   set = 1<<13 - 2
	allWeekdays set = 1<<7 - 1
)

// A calendar is the wall-clock times that an expression matches. It knows no
// zones: a wall time is the Unix time at which a UTC clock shows that reading,
// and a date is a wall time in whole days.
type calendar struct {
	seconds, minutes, hours, months set
	years                           []int // ascending; nil is every year
	rule                            dayRule
	days                            dayTable // rule.table()
}

// next returns the first match at or after wall.
func (c *calendar) next(wall int64) (int64, bool) {
	today, clock := splitWall(wall)
	clock, ok := c.nextClock(clock)
	from := today
	if !ok {
		from++
	}
	date, ok := c.nextDate(from)
	if date != today {
		clock = clockOf(c.hours.first(), c.minutes.first(), c.seconds.first())
	}
	return date*secondsPerDay + int64(clock), ok
}

// prev returns the last match at or before wall.
func (c *calendar) prev(wall int64) (int64, bool) {
	today, clock := splitWall(wall)
	clock, ok := c.prevClock(clock)
	from := today
	if !ok {
		from--
	}
	date, ok := c.prevDate(from)
	if date != today {
		clock = clockOf(c.hours.last(), c.minutes.last(), c.seconds.last())
	}
	return date*secondsPerDay + int64(clock), ok
}

func (c *calendar) nextClock(clock int) (int, bool) {
	h, m, s := clock/3600, clock/60%60, clock%60
	if c.hours.has(h) {
		if rest := c.seconds.from(s); rest != 0 && c.minutes.has(m) {
			return clockOf(h, m, rest.first()), true
		}
		if rest := c.minutes.from(m + 1); rest != 0 {
			return clockOf(h, rest.first(), c.seconds.first()), true
		}
	}
	rest := c.hours.from(h + 1)
	return clockOf(rest.first(), c.minutes.first(), c.seconds.first()), rest != 0
}

func (c *calendar) prevClock(clock int) (int, bool) {
	h, m, s := clock/3600, clock/60%60, clock%60
	if c.hours.has(h) {
		if rest := c.seconds.below(s + 1); rest != 0 && c.minutes.has(m) {
			return clockOf(h, m, rest.last()), true
		}
		if rest := c.minutes.below(m); rest != 0 {
			return clockOf(h, rest.last(), c.seconds.last()), true
		}
	}
	rest := c.hours.below(h)
	return clockOf(rest.last(), c.minutes.last(), c.seconds.last()), rest != 0
}

// nextDate returns the first matching date at or after date. Its loop needs no limit,
// because a calendar that has no year field and passed canFire matches at least once in
// 40 years.
func (c *calendar) nextDate(date int64) (int64, bool) {
	m, day := monthOf(date)
	for {
		if c.years != nil {
			i, found := slices.BinarySearch(c.years, m.year)
			if i == len(c.years) {
				return 0, false
			}
			if !found {
				m, day = monthAt(c.years[i], time.January), 1
			}
		}
		if rest := c.daysIn(m).from(day); rest != 0 {
			return m.date(rest.first()), true
		}
		m, day = m.next(), 1
	}
}

func (c *calendar) prevDate(date int64) (int64, bool) {
	m, day := monthOf(date)
	for {
		if c.years != nil {
			if i, found := slices.BinarySearch(c.years, m.year); !found {
				if i == 0 {
					return 0, false
				}
				m, day = monthAt(c.years[i-1], time.December), 31
			}
		}
		if rest := c.daysIn(m).below(day + 1); rest != 0 {
			return m.date(rest.last()), true
		}
		m, day = m.prev(), 31
	}
}

func (c *calendar) daysIn(m month) set {
	if !c.months.has(int(m.name)) {
		return 0
	}
	return c.days[m.length()-minMonthLength][m.firstWeekday()]
}

// canFire reports whether any date matches, in the past or the future.
func (c *calendar) canFire() bool {
	sample := *c
	if sample.years == nil {
		// These 28 years start every month, of every length, on every weekday.
		for year := 2000; year < 2028; year++ {
			sample.years = append(sample.years, year)
		}
	}
	_, ok := sample.nextDate(0)
	return ok
}

// clockOf returns a time of day as seconds since midnight.
func clockOf(h, m, s int) int { return h*3600 + m*60 + s }

func splitWall(wall int64) (date int64, clock int) {
	date, clock = wall/secondsPerDay, int(wall%secondsPerDay)
	if clock < 0 {
		return date - 1, clock + secondsPerDay
	}
	return date, clock
}
