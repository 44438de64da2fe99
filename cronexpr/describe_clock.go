package cronexpr

import (
	"fmt"
	"slices"
	"strconv"
)

// maxListed is the most times of day, or spans of hours, to name one by one.
const maxListed = 4

// describeClock describes the second, minute and hour fields. listed reports that
// it names each time of day, as in "at 09:00 and 17:00".
func (c *calendar) describeClock() (text string, listed bool) {
	perHour := c.minutes.len() * c.seconds.len()
	if perHour*c.hours.len() <= maxListed {
		return c.listTimes(), true
	}
	if perHour == 1 && c.hours != allHours {
		return c.describeHourly()
	}
	if interval := c.describeInterval(); interval != "" {
		switch spans := spansOf(c.hours.values()); {
		case c.hours == allHours:
			return interval, false
		case len(spans) <= maxListed:
			return interval + " " + c.describeHourSpans(spans), false
		default:
			return interval + " during " + describeUnits(c.hours, hourField), false
		}
	}

	text = describeUnits(c.minutes, minuteField)
	if cycleOf(c.minutes, minuteField) == 0 || c.hours != allHours {
		text += " of " + describeUnits(c.hours, hourField)
	}
	if step := cycleOf(c.seconds, secondField); step > 0 {
		return every(step, secondField) + " during " + text, false
	}
	if c.seconds != setOf(0) {
		text = describeUnits(c.seconds, secondField) + " of " + text
	}
	return "at " + text, false
}

// describeInterval returns a phrase such as "every 5 minutes" if the firings in each
// span of hours are evenly spaced, and otherwise "".
func (c *calendar) describeInterval() string {
	seconds, minutes := cycleOf(c.seconds, secondField), cycleOf(c.minutes, minuteField)
	switch {
	case seconds > 0 && minutes == 1:
		return every(seconds, secondField)
	case c.seconds == setOf(0) && minutes > 0:
		return every(minutes, minuteField)
	case c.seconds == setOf(0) && c.minutes == setOf(0):
		return every(1, hourField)
	case c.seconds.len() == 1 && c.hours.len() == 1 && stepOf(c.minutes.values()) > 0:
		return every(stepOf(c.minutes.values()), minuteField)
	default:
		return ""
	}
}

// describeHourly is describeClock for one firing in each of several hours.
func (c *calendar) describeHourly() (text string, listed bool) {
	hours := c.hours.values()
	if step := cycleOf(c.hours, hourField); step > 0 && c.minutes|c.seconds == setOf(0) {
		return every(step, hourField), false
	}
	if step := stepOf(hours); step > 0 {
		return every(step, hourField) + " " + c.describeHourSpans([]span{{c.hours.first(), c.hours.last()}}), false
	}
	spans := spansOf(hours)
	if slices.ContainsFunc(spans, func(s span) bool { return s.first == s.last }) {
		return c.listTimes(), true
	}
	return every(1, hourField) + " " + c.describeHourSpans(spans), false
}

func (c *calendar) listTimes() string {
	var times []string
	for _, h := range c.hours.values() {
		for _, m := range c.minutes.values() {
			for _, s := range c.seconds.values() {
				times = append(times, c.timeOfDay(h, m, s))
			}
		}
	}
	return "at " + join(times, "and")
}

// describeHourSpans gives the first and last firing in each span of hours. Spans are not
// joined across midnight, because the day fields apply to each side separately.
func (c *calendar) describeHourSpans(hours []span) string {
	var parts []string
	for _, r := range hours {
		parts = append(parts, fmt.Sprintf("from %s to %s",
			c.timeOfDay(r.first, c.minutes.first(), c.seconds.first()),
			c.timeOfDay(r.last, c.minutes.last(), c.seconds.last())))
	}
	return join(parts, "and")
}

func (c *calendar) timeOfDay(h, m, s int) string {
	if c.seconds == setOf(0) {
		return fmt.Sprintf("%02d:%02d", h, m)
	}
	return fmt.Sprintf("%02d:%02d:%02d", h, m, s)
}

// describeUnits names values of a clock field: "minute 5", "every 2nd hour".
func describeUnits(s set, f *field) string {
	values := s.values()
	switch step := longStep(values); {
	case len(values) == f.size():
		return every(1, f)
	case len(values) == 1:
		return fmt.Sprintf("%s %d", f.name, values[0])
	case step == 0:
		return f.name + "s " + join(phrases(spansOf(values), strconv.Itoa), "and")
	case cycleOf(s, f) > 0:
		return fmt.Sprintf("every %s %s", ordinal(step), f.name)
	default:
		return fmt.Sprintf("every %s %s from %d through %d", ordinal(step), f.name, s.first(), s.last())
	}
}

// cycleOf returns n if s is every nth value from 0 and n divides the field, so
// that the spacing holds into the next minute, hour or day. Otherwise it returns 0.
func cycleOf(s set, f *field) int {
	if step := stepOf(s.values()); s.has(0) && step*s.len() == f.size() {
		return step
	}
	return 0
}

func every(n int, f *field) string {
	if n == 1 {
		return "every " + f.name
	}
	return fmt.Sprintf("every %d %ss", n, f.name)
}
