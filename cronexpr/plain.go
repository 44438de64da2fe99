package cronexpr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// readCrontab reads five fields. Either day field may match unless one is a star. Vixie
// cron looks for the star in a field's first character, and robfig/cron in each of its
// list items. Where that changes the days, the expression is an error.
func readCrontab(f fields, zone string) (calendar, *Error) {
	c, err := plain.read(f, crontabWeek)
	if err != nil {
		return c, err
	}
	startsWithStar := func(text string) bool { return text[0] == '*' || text[0] == '?' }
	eitherInVixie := !startsWithStar(f.day) && !startsWithStar(f.weekday)
	c.rule.either = !isStar(f.day) && !isStar(f.weekday)
	if c.rule.either == eitherInVixie || !c.rule.eitherMatters() {
		return c, nil
	}
	both, either := "Vixie cron", "robfig"
	if eitherInVixie {
		both, either = either, both
	}
	return c, ambiguousDays(f, c.rule, zone, both, either)
}

// readUnambiguous reads six fields that mean the same wherever they are accepted.
func readUnambiguous(f fields, zone string) (calendar, *Error) {
	if f.day == "?" && f.weekday == "L" {
		// Only Quartz accepts L alone as a weekday.
		return plain.read(f, quartzWeek)
	}
	c, err := plain.read(f, springWeek)
	if err != nil {
		return c, err
	}
	readings := weekdayReadings(f, c.rule.weekdays)
	if slices.ContainsFunc(readings, func(r reading) bool { return r.days != c.rule.weekdays }) {
		return c, ambiguousWeekdays(f, readings)
	}
	if !isStar(f.day) && !isStar(f.weekday) && c.rule.eitherMatters() {
		return c, ambiguousDays(f, c.rule, zone, "Spring", "robfig")
	}
	return c, nil
}

// eitherMatters reports whether "both match" and "either matches" are different days.
func (r dayRule) eitherMatters() bool {
	other := r
	other.either = !r.either
	return r.table() != other.table()
}

// A reading is the meaning that one dialect gives the weekday field.
type reading struct {
	dialect Dialect
	days    weekdays
}

func weekdayReadings(f fields, spring weekdays) []reading {
	var readings []reading
	if days, ok := quartzWeekdays(f.weekday); ok && f.day == "?" {
		readings = append(readings, reading{Quartz, days})
	}
	readings = append(readings, reading{Spring, spring})
	if days, err := Robfig.readWeekdays(robfigWeek, f.weekday); err == nil {
		readings = append(readings, reading{Robfig, days})
	}
	return readings
}

func ambiguousWeekdays(f fields, readings []reading) *Error {
	var meanings, prefixes []string
	offered := map[weekdays]bool{}
	for _, r := range readings {
		if offered[r.days] {
			continue
		}
		meanings = append(meanings, fmt.Sprintf("%s in %s", r.days, r.dialect.schedulerName()))
		if r.dialect.accepts(f) {
			offered[r.days] = true
			prefixes = append(prefixes, strconv.Quote(r.dialect.prefix()))
		}
	}
	advice := "write the name"
	if strings.ContainsAny(f.weekday, ",-/") {
		advice = "list the names"
	}
	if len(prefixes) > 0 {
		advice += ", or start with " + join(prefixes, "or")
	}
	return springWeek.errorf("%s is %s; %s", f.weekday, join(meanings, "and"), advice)
}

// ambiguousDays returns the error for day fields that schedulers combine differently. It
// names one scheduler that needs both fields to match and one that needs either, and
// shows how to write each meaning.
func ambiguousDays(f fields, rule dayRule, zone, both, either string) *Error {
	named := f
	named.weekday = rule.weekdays.String()
	advice := "for either, use two schedules"
	if !isStar(named.day) && Robfig.accepts(named) {
		advice = fmt.Sprintf("for either, write %q", zone+Robfig.prefix()+named.sixFields())
	}
	if Spring.accepts(named) {
		advice = fmt.Sprintf("for both, write %q; %s", zone+Spring.prefix()+named.sixFields(), advice)
	}
	return dayField.errorf("%s with weekday %s means that both must match in %s, and that either may in %s; %s",
		f.day, f.weekday, both, either, advice)
}

// accepts reports whether d parses the six fields, so that an error may suggest d's
// prefix.
func (d Dialect) accepts(f fields) bool {
	_, err := d.parse(f.sixFields())
	return err == nil
}
