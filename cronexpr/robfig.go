package cronexpr

import (
	"strings"

	"github.com/robfig/cron/v3"
)

// robfigStar is the bit that robfig/cron sets in a field written as * or ?.
const robfigStar = 1 << 63

var robfigParser = cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// readRobfig takes the meaning from robfig/cron's own parser. The shared
// grammar goes first, because its errors name the field, and because that
// parser lets through empty list items and junk such as *-5.
func readRobfig(f fields) (calendar, *Error) {
	line := strings.ReplaceAll(f.sixFields(), "?", "*")
	if _, err := Robfig.read(fieldsOf(strings.Fields(line)), robfigWeek); err != nil {
		return calendar{}, err
	}
	parsed, err := robfigParser.Parse(line)
	if err != nil {
		return calendar{}, errorf("robfig: %v", err)
	}
	// robfigParser accepts no descriptors such as @every, so it returns no other type.
	spec := parsed.(*cron.SpecSchedule)
	return calendar{
		seconds: set(spec.Second &^ robfigStar),
		minutes: set(spec.Minute &^ robfigStar),
		hours:   set(spec.Hour &^ robfigStar),
		months:  set(spec.Month &^ robfigStar),
		rule: dayRule{
			monthDays: monthDays{days: set(spec.Dom &^ robfigStar)},
			weekdays:  weekdays{every: set(spec.Dow &^ robfigStar)},
			either:    (spec.Dom|spec.Dow)&robfigStar == 0,
		},
	}, nil
}

// isStar reports whether robfig/cron takes a day field as unrestricted.
func isStar(text string) bool {
	for item := range strings.SplitSeq(text, ",") {
		bounds, step, stepped := strings.Cut(item, "/")
		if n, _ := number(step); (bounds == "*" || bounds == "?") && (!stepped || n == 1) {
			return true
		}
	}
	return false
}
