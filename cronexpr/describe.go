package cronexpr

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Describe returns the schedule in English, such as "at 18:00 on Wednesday",
// and "never" for the zero Schedule. It is for people to read: the wording
// may change.
func (s *Schedule) Describe() string {
	if s.isZero() {
		return "never"
	}
	c := &s.calendar
	clock, listed := c.describeClock()
	parts := []string{clock}
	if days := c.describeDays(); days != "" {
		parts = append(parts, days)
	} else {
		if listed {
			parts = append(parts, "every day")
		}
		if c.months != allMonths {
			parts = append(parts, c.inMonths())
		}
	}
	if c.years != nil {
		parts = append(parts, "in "+describeYears(c.years))
	}
	if s.location != nil {
		parts = append(parts, "("+s.location.String()+")")
	}
	return strings.Join(parts, " ")
}

// describeDays describes the two day fields together with the month. It returns "" if
// every day matches.
func (c *calendar) describeDays() string {
	days, week := c.rule.monthDays, c.rule.weekdays
	anyDay, anyWeekday := days.days == allDays, week.every == allWeekdays
	switch {
	case anyDay && anyWeekday, c.rule.either && (anyDay || anyWeekday):
		return ""
	case anyDay:
		return c.onWeekdays()
	}
	onDays := "on " + days.describe() + " " + c.ofMonths()
	switch {
	case anyWeekday:
		return onDays
	case c.rule.either:
		return onDays + " and " + c.onWeekdays()
	default:
		return onDays + " if it falls on " + join(append(week.describeEvery(), week.describeCounted()...), "or")
	}
}

func (c *calendar) onWeekdays() string {
	var parts []string
	if every := c.rule.weekdays.describeEvery(); len(every) > 0 {
		part := "on " + join(every, "and")
		if c.months != allMonths {
			part += " " + c.inMonths()
		}
		parts = append(parts, part)
	}
	if counted := c.rule.weekdays.describeCounted(); len(counted) > 0 {
		parts = append(parts, "on "+join(counted, "and")+" "+c.ofMonths())
	}
	return join(parts, "and")
}

func (d monthDays) describe() string {
	var items []string
	days := d.days.values()
	if step := longStep(days); step > 0 {
		items = append(items, fmt.Sprintf("every %s day from the %s through the %s",
			ordinal(step), ordinal(d.days.first()), ordinal(d.days.last())))
	} else if len(days) > 0 {
		items = phrases(spansOf(days), ordinal)
		alone := d.nearest|d.fromEnd|d.nearestFromEnd == 0
		for i := range items {
			if i == 0 || !alone { // "the 1st and 15th", but "the 1st, the 15th and the last day"
				items[i] = "the " + items[i]
			}
		}
	}
	for _, day := range d.nearest.values() {
		items = append(items, "the weekday nearest the "+ordinal(day))
	}
	for _, back := range d.fromEnd.values() {
		items = append(items, describeFromEnd(back))
	}
	for _, back := range d.nearestFromEnd.values() {
		if back == 0 {
			items = append(items, "the last weekday")
		} else {
			items = append(items, "the weekday nearest "+describeFromEnd(back))
		}
	}
	return join(items, "and")
}

func describeFromEnd(back int) string {
	switch back {
	case 0:
		return "the last day"
	case 1:
		return "the day before the last day"
	default:
		return "the " + ordinal(back) + " day before the last day"
	}
}

func (w weekdays) describeEvery() []string {
	mondayFirst := w.every.from(1) | w.every.below(1)<<7
	return phrases(cyclicSpans(mondayFirst.values(), 7), weekdayName)
}

func (w weekdays) describeCounted() []string {
	var items []string
	add := func(which string, days set) {
		for _, day := range days.values() {
			items = append(items, "the "+which+" "+weekdayName(day))
		}
	}
	for i, which := range [...]string{"first", "second", "third", "fourth", "fifth"} {
		add(which, w.nth[i])
	}
	add("last", w.last)
	return items
}

func weekdayName(day int) string { return time.Weekday(day % 7).String() }

func monthName(m int) string { return time.Month((m-1)%12 + 1).String() }

func (c *calendar) inMonths() string {
	return "in " + join(phrases(cyclicSpans(c.months.values(), 12), monthName), "and")
}

// ofMonths names the months after a day of the month. It avoids "the 1st of May through
// July", which would read as a range of days.
func (c *calendar) ofMonths() string {
	if c.months == allMonths {
		return "of every month"
	}
	months := c.months.values()
	if spans := cyclicSpans(months, 12); len(spans) == 1 && len(months) > 2 {
		return "of every month from " + phrases(spans, monthName)[0]
	}
	var names []string
	for _, m := range months {
		names = append(names, monthName(m))
	}
	return "of " + join(names, "and")
}

func describeYears(years []int) string {
	if step := longStep(years); step > 0 {
		return fmt.Sprintf("every %s year from %d through %d", ordinal(step), years[0], years[len(years)-1])
	}
	return join(phrases(spansOf(years), strconv.Itoa), "and")
}
