package trigger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestNextIncluded(t *testing.T) {
	const h = time.Hour
	night := trigger.DailyWindow(22*h, 6*h)
	saturdays := trigger.DatesFunc(func(day time.Time) bool { return day.Weekday() == time.Saturday })
	for _, row := range []struct {
		name             string
		calendar         trigger.Calendar
		zone, from, want string
	}{
		{"nothing excluded", trigger.Union(), "UTC", "2027-01-01T10:00:00Z", "2027-01-01T10:00:00Z"},
		{"dates in a row", trigger.Dates(start.Add(24*h), start), "Asia/Shanghai", "2027-01-01T00:00:00+08:00", "2027-01-03T00:00:00+08:00"},
		{"a date in its own zone", trigger.Dates(instant("2027-01-02T01:00:00+08:00")), "UTC", "2027-01-02T10:00:00Z", "2027-01-03T00:00:00Z"},
		{"yearly", trigger.Yearly(12, 31), "UTC", "2040-12-31T10:00:00Z", "2041-01-01T00:00:00Z"},
		{"29 February in a common year", trigger.Yearly(2, 29), "UTC", "2027-03-01T10:00:00Z", "2027-03-01T10:00:00Z"},
		{"just before a window", night, "UTC", "2027-01-01T21:59:59.999999999Z", "2027-01-01T21:59:59.999999999Z"},
		{"start of a window", night, "UTC", "2027-01-01T22:00:00Z", "2027-01-02T06:00:00Z"},
		{"end of a window", night, "UTC", "2027-01-01T06:00:00Z", "2027-01-01T06:00:00Z"},
		{"union", trigger.Union(night, saturdays, trigger.Weekdays(time.Sunday), trigger.Yearly(1, 4)), "UTC", "2027-01-01T23:00:00Z", "2027-01-05T06:00:00Z"},

		{"missing midnight", trigger.Weekdays(time.Saturday), "America/Sao_Paulo", "2018-11-03T12:00:00-03:00", "2018-11-04T01:00:00-02:00"},
		{"missing midnight, by function", saturdays, "America/Sao_Paulo", "2018-11-03T12:00:00-03:00", "2018-11-04T01:00:00-02:00"},
		{"last hour repeated", saturdays, "America/Sao_Paulo", "2019-02-16T23:30:00-02:00", "2019-02-17T00:00:00-03:00"},
		{"midnight repeated", saturdays, "America/Havana", "2025-11-01T12:00:00-04:00", "2025-11-02T00:00:00-04:00"},
		{"missing day", trigger.Weekdays(time.Thursday), "Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-31T00:00:00+14:00"},
		{"window ends in a gap", trigger.DailyWindow(h, 5*h/2), "Europe/Zurich", "2027-03-28T01:30:00+01:00", "2027-03-28T03:00:00+02:00"},
		{"window ends in the first pass", trigger.DailyWindow(h, 5*h/2), "Europe/Zurich", "2027-10-31T01:30:00+02:00", "2027-10-31T02:30:00+02:00"},
		{"window ends in the second pass", trigger.DailyWindow(h, 5*h/2), "Europe/Zurich", "2027-10-31T02:10:00+01:00", "2027-10-31T02:30:00+01:00"},
		{"clock falls back out of a window", trigger.DailyWindow(5*h/2, 4*h), "Europe/Zurich", "2027-10-31T02:40:00+02:00", "2027-10-31T02:00:00+01:00"},
		{"end of a far leap year", trigger.Yearly(12, 31), "Europe/Zurich", "2400-12-31T12:00:00+01:00", "2401-01-01T00:00:00+01:00"},
	} {
		got, ok := row.calendar.NextIncluded(instant(row.from).In(zone(row.zone)))
		assert.True(t, ok, row.name)
		assert.Equal(t, row.want, got.Format(time.RFC3339Nano), row.name)
	}
}

func TestUnionReadsAnotherCalendarsResultInTheCallersZone(t *testing.T) {
	opening := instant("2027-01-01T17:00:00Z") // Saturday in Shanghai
	closed := calendarFunc(func(t time.Time) (time.Time, bool) {
		if t.Before(opening) {
			return opening, true
		}
		return t.UTC(), true
	})
	got, _ := trigger.Union(closed, trigger.Weekdays(time.Saturday)).NextIncluded(start.In(shanghai))
	assert.Equal(t, "2027-01-03T00:00:00+08:00", got.Format(time.RFC3339))
}

func TestExceptEndsWithItsCalendar(t *testing.T) {
	never := calendarFunc(func(time.Time) (time.Time, bool) { return time.Time{}, false })
	always := trigger.DatesFunc(func(time.Time) bool { return true })
	for _, c := range []trigger.Calendar{never, trigger.Union(never), always} {
		_, ok := trigger.Except(trigger.FixedRate(time.Hour), c).Next(trigger.State{Start: start})
		assert.False(t, ok)
	}
}

func TestExceptGivesUpAfter100000Jumps(t *testing.T) {
	var asked int
	// allowEvery includes only every nth firing that it is asked about.
	allowEvery := func(n int) trigger.Calendar {
		seen := 0
		return calendarFunc(func(t time.Time) (time.Time, bool) {
			asked++
			if seen++; seen%n == 0 {
				return t, true
			}
			return t.Add(1), true
		})
	}
	fires := func(t trigger.Trigger) bool {
		asked = 0
		_, ok := t.Next(trigger.State{Start: start})
		return ok
	}
	everySecond := trigger.FixedRate(time.Second)
	assert.True(t, fires(trigger.Except(everySecond, allowEvery(100_001))))
	assert.False(t, fires(trigger.Except(everySecond, allowEvery(100_002))))

	nested := trigger.Except(trigger.Jitter(trigger.Except(everySecond, allowEvery(1000)), 0), allowEvery(1000))
	assert.False(t, fires(nested))
	assert.Less(t, asked, 101_000, "nested Excepts share one budget of jumps")
}

func TestExceptPassesOverAnExclusionInOneJump(t *testing.T) {
	asked := 0
	dense := triggerFunc(func(s trigger.State) (time.Time, bool) {
		asked++
		return trigger.FixedRate(time.Millisecond).Next(s)
	})
	due, _ := trigger.Except(dense, trigger.Weekdays(time.Friday, time.Saturday)).Next(trigger.State{Start: start})
	assert.Equal(t, start.Add(48*time.Hour), due)
	assert.Equal(t, 2, asked)
}
