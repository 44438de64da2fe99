package dashboard

import (
	"fmt"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/cronexpr"
)

// phrases puts the parts of a trigger's text form into words.
var phrases = map[string]string{
	"@rate":           "every %s",
	"@every":          "every %s",
	"@delay":          "%s after each run ends",
	"@delayFromStart": "%s after each run starts",
	"@after":          "once, after %s",
	"@at":             "once, at %s",
	"startAfter":      "starting after %s",
	"startAt":         "starting at %s",
	"until":           "until %s",
	"limit":           "%s× at most",
	"except":          "except %s",
	"jitter":          "up to %s later",
}

// describe puts a trigger's text form into words. What it does not know, such as
// the type name of a custom trigger, it leaves as it is.
func describe(text string) string {
	parts := strings.Split(text, "; ")
	for i, part := range parts {
		separator := "="
		if i == 0 {
			separator = " "
		}
		keyword, value, _ := strings.Cut(part, separator)
		if phrase, ok := phrases[keyword]; ok {
			parts[i] = strings.Replace(fmt.Sprintf(phrase, formatDuration(value)), "every 1 ", "every ", 1)
		} else if schedule, err := cronexpr.Parse(part); err == nil {
			parts[i] = schedule.Describe()
		}
	}
	return strings.Join(parts, ", ")
}

var units = []struct {
	name string
	size time.Duration
}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}}

// formatDuration writes a duration of whole seconds in the largest unit that divides it,
// and leaves any other value as it is.
func formatDuration(value string) string {
	d, err := time.ParseDuration(value)
	if err != nil || d == 0 {
		return value
	}
	for _, unit := range units {
		if d == unit.size {
			return "1 " + unit.name
		} else if d%unit.size == 0 {
			return fmt.Sprintf("%d %ss", d/unit.size, unit.name)
		}
	}
	return value
}
