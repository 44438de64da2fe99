package trigger

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// noExclusions is the text of a calendar that excludes nothing.
const noExclusions = "none"

// String lists what c excludes, such as "SAT,12-25,2027-02-08,22:00-06:00".
func (c *calendar) String() string {
	var items []string
	for _, d := range c.weekdays {
		items = append(items, strings.ToUpper(d.String()[:3]))
	}
	for _, d := range c.yearly {
		items = append(items, fmt.Sprintf("%02d-%02d", d/100, d%100))
	}
	for _, d := range c.dates {
		items = append(items, fmt.Sprintf("%04d-%02d-%02d", d/10000, d/100%100, d%100))
	}
	for _, w := range joinedAtMidnight(c.windows) {
		items = append(items, w.String())
	}
	for _, other := range c.others {
		items = append(items, opaque(other))
	}
	if len(items) == 0 {
		return noExclusions
	}
	return strings.Join(items, ",")
}

// joinedAtMidnight joins the two halves of a window that crosses midnight.
func joinedAtMidnight(windows []window) []window {
	last := len(windows) - 1
	if last < 1 || windows[0].from != 0 || windows[last].to != fullDay {
		return windows
	}
	return slices.Concat(windows[1:last], []window{{windows[last].from, windows[0].to}})
}

func (w window) String() string { return formatClock(w.from) + "-" + formatClock(w.to) }

func formatClock(d time.Duration) string {
	text := fmt.Sprintf("%02d:%02d:%02d", d/time.Hour, d/time.Minute%60, d/time.Second%60)
	return strings.TrimSuffix(text, ":00")
}

func parseCalendar(text string) (Calendar, error) {
	if strings.EqualFold(text, noExclusions) {
		return Union(), nil
	}
	var parts []Calendar
	for item := range strings.SplitSeq(text, ",") {
		part, ok := parseExclusion(strings.TrimSpace(item))
		if !ok {
			return nil, fmt.Errorf("%q is not a weekday (SAT), a date (2027-02-08), "+
				"a yearly date (12-25) or a daily window (22:00-06:00)", strings.TrimSpace(item))
		}
		parts = append(parts, part)
	}
	return Union(parts...), nil
}

func parseExclusion(item string) (Calendar, bool) {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if strings.EqualFold(item, d.String()) || strings.EqualFold(item, d.String()[:3]) {
			return Weekdays(d), true
		}
	}
	if t, err := time.Parse("2006-1-2", item); err == nil {
		// Dates is given noon, because midnight on 0001-01-01 is the zero time, which it
		// refuses.
		return Dates(t.Add(12 * time.Hour)), true
	}
	// A yearly date needs two digits in each part. Otherwise "1-5", typed for Monday to
	// Friday, would be read as 5 January.
	if t, err := time.Parse("01-02", item); err == nil {
		return Yearly(t.Month(), t.Day()), true
	}
	fromText, toText, _ := strings.Cut(item, "-")
	from, fromOK := parseClock(strings.TrimSpace(fromText))
	to, toOK := parseClock(strings.TrimSpace(toText))
	return DailyWindow(from, to), fromOK && toOK
}

func parseClock(text string) (time.Duration, bool) {
	if text == "24:00" || text == "24:00:00" {
		return fullDay, true
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return timeOfDay(t), true
		}
	}
	return 0, false
}
