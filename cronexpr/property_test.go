package cronexpr_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tickwheel/tickwheel/cronexpr"
)

// drawField returns the text of a numeric field and, worked out independently of the
// parser, which values it matches.
func drawField(t *rapid.T, label string, lo, hi int) (string, map[int]bool) {
	var items []string
	matches := map[int]bool{}
	for range rapid.IntRange(1, 2).Draw(t, label+" items") {
		first := rapid.IntRange(lo, hi).Draw(t, label+" first")
		last := rapid.IntRange(lo, hi).Draw(t, label+" last")
		step := rapid.IntRange(1, (hi-lo)/2).Draw(t, label+" step")
		switch rapid.IntRange(0, 3).Draw(t, label+" form") {
		case 0:
			items, last = append(items, fmt.Sprint(first)), first
		case 1:
			items = append(items, fmt.Sprintf("%d-%d/%d", first, last, step))
		case 2:
			items, last = append(items, fmt.Sprintf("%d/%d", first, step)), hi
		default:
			items, first, last, step = append(items, "*"), lo, hi, 1
		}
		for v, i := first, 0; ; v, i = v+1, i+1 {
			if v > hi {
				v = lo
			}
			if i%step == 0 {
				matches[v] = true
			}
			if v == last {
				break
			}
		}
	}
	return strings.Join(items, ","), matches
}

// requireSameFirings checks Next and Prev from each firing and from instants between them.
func requireSameFirings(t *rapid.T, s *cronexpr.Schedule, firings []time.Time) {
	for i := 1; i < len(firings); i++ {
		if next, prev := s.Next(firings[i-1]), s.Prev(firings[i]); !next.Equal(firings[i]) || !prev.Equal(firings[i-1]) {
			t.Fatalf("%q fires at %v and %v, but Next gives %v and Prev %v", s, firings[i-1], firings[i], next, prev)
		}
	}
	if len(firings) < 2 {
		return
	}
	span := firings[len(firings)-1].Sub(firings[0])
	for i := range 50 {
		at := firings[0].Add(span / 50 * time.Duration(i)).Add(time.Nanosecond)
		n, _ := slices.BinarySearchFunc(firings, at, time.Time.Compare)
		if !firings[n].Equal(at) {
			require.Equal(t, firings[n], s.Next(at), "%q after %v", s, at)
			require.Equal(t, firings[n-1], s.Prev(at), "%q before %v", s, at)
		}
	}
}

var clockChangeDays = []struct{ zone, date string }{
	{"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"},
	{"America/Sao_Paulo", "2018-02-18"}, {"America/Sao_Paulo", "2018-11-04"},
	{"Africa/Cairo", "2025-04-25"}, {"Africa/Cairo", "2025-10-31"},
	{"Pacific/Apia", "2011-12-30"}, {"Pacific/Apia", "2012-04-01"},
	{"Pacific/Kwajalein", "1969-09-30"}, {"Pacific/Kwajalein", "1993-08-21"},
	{"Antarctica/Troll", "2025-10-26"}, {"America/St_Johns", "2010-11-07"},
	{"America/New_York", "2040-12-31"}, {"America/New_York", "2044-11-06"},
}

func TestClockChangesAgreeWithAScanOfEveryMinute(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		minute, minutes := drawField(t, "minute", 0, 59)
		hour, hours := drawField(t, "hour", 0, 23)
		second := rapid.SampledFrom([]int{0, 59}).Draw(t, "second")
		s := cronexpr.MustParse(fmt.Sprintf("%d %s %s * * ?", second, minute, hour))
		for _, day := range rapid.Permutation(clockChangeDays).Draw(t, "days")[:4] {
			middle := instant(t, day.date+"T00:00:00Z").In(zone(t, day.zone))
			requireSameFirings(t, s, scanMinutes(middle, hours, minutes, second))
		}
	})
}

// scanMinutes watches the clock for three days and applies the clock-change rule.
func scanMinutes(middle time.Time, hours, minutes map[int]bool, second int) []time.Time {
	matches := func(wall time.Time) bool { return hours[wall.Hour()] && minutes[wall.Minute()] }
	elapsed := len(hours) == 24
	start, end := middle.Add(-36*time.Hour), middle.Add(36*time.Hour)

	var firings []time.Time
	shown := wallClock(start)
	for at := start; at.Before(end); at = at.Add(time.Minute) {
		wall, lost := wallClock(at), false
		isNew := wall.After(shown)
		for wall.After(shown) {
			shown = shown.Add(time.Minute)
			lost = lost || shown.Before(wall) && matches(shown)
		}
		if lost && !elapsed {
			firings = append(firings, at)
		}
		if matches(wall) && (isNew || elapsed) {
			firings = append(firings, at.Add(time.Duration(second)*time.Second))
		}
	}
	return slices.CompactFunc(firings, time.Time.Equal)
}

func wallClock(at time.Time) time.Time {
	_, offset := at.Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// drawDays returns both day fields and which dates they match.
func drawDays(t *rapid.T) (day, weekday string, matches func(time.Time) bool) {
	n := rapid.IntRange(1, 28).Draw(t, "n")
	wanted := time.Weekday(rapid.IntRange(0, 6).Draw(t, "weekday"))
	name := wanted.String()
	left := func(d time.Time) int { return d.AddDate(0, 1, -d.Day()+1).AddDate(0, 0, -1).Day() - d.Day() }
	// nearest reports whether d is the workday of its month closest to day target.
	nearest := func(d time.Time, target int) bool {
		for _, shift := range []int{0, -1, 1, -2, 2} {
			c := d.AddDate(0, 0, target+shift-d.Day())
			if c.Month() == d.Month() && c.Weekday() != time.Saturday && c.Weekday() != time.Sunday {
				return c.Equal(d)
			}
		}
		return false
	}
	switch rapid.IntRange(0, 5).Draw(t, "form") {
	case 0:
		text, days := drawField(t, "day", 1, 31)
		return text + ",L", "?", func(d time.Time) bool { return days[d.Day()] || left(d) == 0 }
	case 1:
		return fmt.Sprintf("L-%d", n-1), "?", func(d time.Time) bool { return left(d) == n-1 }
	case 2:
		return fmt.Sprintf("%dW", n), "?", func(d time.Time) bool { return nearest(d, n) }
	case 3:
		return fmt.Sprintf("L-%dW", n-1), "?", func(d time.Time) bool { return nearest(d, d.Day()+left(d)-n+1) }
	case 4:
		return "?", name + "L", func(d time.Time) bool { return d.Weekday() == wanted && left(d) < 7 }
	default:
		return "?", fmt.Sprintf("%s#%d", name, n%5+1), func(d time.Time) bool {
			return d.Weekday() == wanted && (d.Day()-1)/7 == n%5
		}
	}
}

func TestDatesAgreeWithAScanOfEveryDay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		day, weekday, matches := drawDays(t)
		month, months := drawField(t, "month", 1, 12)
		year := rapid.SampledFrom([]int{-1, 1899, 1969, 1999, 2026, 2099, 9998}).Draw(t, "year")

		var firings []time.Time
		for d := time.Date(year, 1, 1, 12, 0, 0, 0, time.UTC); d.Year() < year+3; d = d.Add(24 * time.Hour) {
			if months[int(d.Month())] && matches(d) {
				firings = append(firings, d)
			}
		}
		requireSameFirings(t, cronexpr.MustParse(fmt.Sprintf("0 0 12 %s %s %s", day, month, weekday)), firings)
	})
}

func TestStringReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		second, _ := drawField(t, "second", 0, 59)
		day, weekday, _ := drawDays(t)
		if day == "?" {
			weekday, _ = drawField(t, "weekday number", 1, 7)
		}
		prefix := rapid.SampledFrom([]string{"", "TZ=Africa/Cairo ", " cron_tz=utc\t"}).Draw(t, "zone")
		s, err := cronexpr.Quartz.Parse(fmt.Sprintf("%s%s  0 3 %s * %s\n", prefix, second, strings.ToLower(day), weekday))
		require.NoError(t, err)
		again, err := cronexpr.Parse(s.String())
		require.NoError(t, err)
		require.Equal(t, s, again)
	})
}
