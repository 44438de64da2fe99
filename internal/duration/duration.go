// Package duration parses the durations in struct tags and in trigger text.
package duration

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	iso8601       = regexp.MustCompile(`^p(?:(\d+)d)?(?:t((?:\d+h)?(?:\d+m)?(?:\d+(?:[.,]\d+)?s)?))?$`)
	spaceInNumber = regexp.MustCompile(`[\d.] [\d.]`)
)

// Parse reads Go's form (1h30m) or that of ISO 8601 (PT1H30M, P2D), in any letter
// case and with any spaces around the units. A day is 24 hours, as in Java. It
// reports false for anything else, and for more than a Duration holds.
func Parse(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if spaceInNumber.MatchString(text) {
		return 0, false // Without its space, "1 5s" would be read as 15s.
	}
	text = strings.ReplaceAll(text, " ", "")
	parts := iso8601.FindStringSubmatch(text)
	if parts == nil {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	return fromISO8601(parts[1], parts[2])
}

// fromISO8601 adds a number of days to a time part such as 1h30m. One of the two may be empty.
func fromISO8601(days, timePart string) (time.Duration, bool) {
	if days == "" && timePart == "" {
		return 0, false
	}
	rest, err := time.ParseDuration("0s" + strings.Replace(timePart, ",", ".", 1))
	if err != nil {
		return 0, false
	}
	const day = 24 * time.Hour
	n, err := strconv.ParseInt("0"+days, 10, 64)
	if err != nil || time.Duration(n) > (math.MaxInt64-rest)/day {
		return 0, false
	}
	return time.Duration(n)*day + rest, true
}
