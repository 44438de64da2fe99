package trigger_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/cronexpr"
	"github.com/tickwheel/tickwheel/internal/traits"
	"github.com/tickwheel/tickwheel/trigger"
)

func TestFirings(t *testing.T) {
	// Each run starts a minute late and takes two. A row lists up to four due
	// times, counted from Start.
	for _, row := range []struct{ text, want string }{
		{"@after 30m", "30m"},
		{"@after -5s", "0"},
		{"@at 2027-01-01T09:00:00+08:00", "1h"},
		{"@at 2026-12-31T23:00:00Z", "-1h"},
		{"@rate 10m", "0 10m 20m 30m"},
		{"@every 10m", "10m 20m 30m 40m"},
		{"@delay 10m", "0 13m 26m 39m"},
		{"@delayFromStart 10m", "0 11m 22m 33m"},
		{"0 0 * * * *", "1h 2h 3h 4h"},
		{"TZ=Asia/Shanghai 0 0 9 * * *", "1h 25h 49h 73h"},
		{"0 0 0 1 1 ? 2020", ""},

		{"@rate 10m; startAfter=5m", "5m 15m 25m 35m"},
		{"@delay 10m; startAfter=5m", "5m 18m 31m 44m"},
		{"0 0 * * * *; startAfter=1h", "2h 3h 4h 5h"},
		{"@after 5m; startAfter=5m", "10m"},

		{"@rate 10m; startAt=2027-01-01T01:00:00Z", "1h 70m 80m 90m"},
		{"0 0 * * * *; startAt=2027-01-01T02:00:00Z", "2h 3h 4h 5h"},
		{"0 0 * * * *; limit=2; startAt=2027-01-01T02:00:00Z", "2h 3h"},
		{"0 0 * * * *; startAt=2027-01-01T02:00:00.000000001Z", "3h 4h 5h 6h"},
		{"0 0 * * * *; startAt=2020-01-01T00:00:00Z", "0 1h 2h 3h"},
		{"0 0 9 * * *; startAt=2027-01-01T08:00:00+08:00", "9h 33h 57h 81h"},
		{"@rate 10m; startAt=2026-12-31T23:03:00Z", "3m 13m 23m 33m"},
		{"@rate 10m; startAt=1500-01-01T00:03:00.5Z", "3m0.5s 13m0.5s 23m0.5s 33m0.5s"},
		{"@delay 10m; startAt=2026-12-31T23:03:00Z", "3m 16m 29m 42m"},
		{"@after 5m; startAt=2026-12-31T23:00:00Z", ""},
		{"@at 2027-01-01T01:00:00Z; startAt=2027-01-01T02:00:00Z", ""},

		{"@rate 10m; until=2027-01-01T00:20:00Z", "0 10m 20m"},
		{"@delay 10m; until=2027-01-01T00:25:00Z", "0 13m"},
		{"@rate 10m; until=2026-01-01T00:00:00Z", ""},
		{"@rate 10m; limit=2", "0 10m"},
		{"@delay 10m; limit=2", "0 13m"},

		{"@rate 24h; except=SAT,SUN", "0 72h 96h 120h"},
		{"@rate 24h; except=SAT; except=SUN; limit=2", "0 72h"},
		{"@rate 10m; except=00:10-00:30", "0 30m 40m 50m"},
		{"@delay 10m; except=00:10-00:30", "0 33m 46m 59m"},
		{"@delay 10m; except=23:00-00:25", "30m 43m 56m 69m"},
		{"@delayFromStart 10m; except=00:10-00:30", "0 31m 42m 53m"},
		{"@after 1h; except=FRI", ""},
		{"@rate 1ns; except=FRI; limit=2", "24h 24h1ns"},
		{"TZ=Asia/Shanghai 0 0 1 * * *; limit=2; except=SAT", "41h 65h"},
		{"@rate 24h; startAt=2027-01-02T01:00:00+08:00; except=SAT; limit=2", "17h 65h"},
		{"@rate 24h; except=SAT; startAt=2027-01-02T01:00:00+08:00; limit=2", "17h 65h"},
		{"@rate 10m; jitter=0s", "0 10m 20m 30m"},
	} {
		t.Run(row.text, func(t *testing.T) {
			var want []time.Time
			for _, d := range strings.Fields(row.want) {
				want = append(want, start.Add(must(time.ParseDuration(d))))
			}
			got := firings(must(trigger.Parse(row.text)), trigger.State{Start: start}, 4, time.Minute, 2*time.Minute)
			assert.Equal(t, inUTC(want...), inUTC(got...))
		})
	}
}

func TestDelaysAfterDroppedFirings(t *testing.T) {
	at := func(minutes time.Duration) time.Time { return start.Add(minutes * time.Minute) }
	fromEnd, fromStart := trigger.FixedDelay(10*time.Minute), trigger.FixedDelayFromStart(10*time.Minute)
	for name, row := range map[string]struct {
		trigger trigger.Trigger
		state   trigger.State
		want    time.Time
	}{
		"first dropped":             {fromEnd, trigger.State{After: at(0)}, at(10)},
		"gap before any run":        {fromEnd, trigger.State{After: at(95)}, at(100)},
		"gap after a run":           {fromEnd, trigger.State{After: at(93), Runs: 1, Started: at(1), Finished: at(3)}, at(103)},
		"run under way":             {fromEnd, trigger.State{After: at(93), Runs: 1, Started: at(1)}, time.Time{}},
		"from start, no run":        {fromStart, trigger.State{After: at(95)}, at(100)},
		"from start, run under way": {fromStart, trigger.State{After: at(93), Runs: 1, Started: at(1)}, at(101)},
	} {
		row.state.Start = start
		due, ok := row.trigger.Next(row.state)
		assert.Equal(t, row.want, due, name)
		assert.Equal(t, !row.want.IsZero(), ok, name)
	}
}

func TestExtremesNeitherOverflowNorComeEarly(t *testing.T) {
	const longest = time.Duration(math.MaxInt64)
	now := time.Now()
	one := now.Add(longest)
	two := one.Add(longest)
	end := instant("9999-12-31T23:59:59.999999999Z")
	for _, row := range []struct {
		trigger trigger.Trigger
		want    []time.Time
	}{
		{trigger.After(longest), []time.Time{one}},
		{trigger.StartAfter(trigger.After(longest), longest), []time.Time{two}},
		{trigger.FixedRate(longest), []time.Time{now, one, two, two.Add(longest)}},
		{trigger.FixedDelay(longest), []time.Time{now, one, two, two.Add(longest)}},
		{trigger.At(end), []time.Time{end}},
		{trigger.Limit(trigger.StartAt(trigger.FixedRate(1), end), 2), []time.Time{end, end.Add(1)}},
	} {
		got := firings(row.trigger, trigger.State{Start: now}, 4, 0, 0)
		assert.Equal(t, inUTC(row.want...), inUTC(got...), row.trigger)
	}
}

func TestMonotonicReadings(t *testing.T) {
	now := time.Now()
	require.True(t, hasMonotonic(now))
	hourly := trigger.FixedRate(time.Hour)
	for _, row := range []struct {
		trigger trigger.Trigger
		want    bool
	}{
		{trigger.After(time.Hour), true},
		{hourly, true},
		{trigger.Cron("@every 1h"), true},
		{trigger.FixedDelay(time.Hour), true},
		{trigger.FixedDelayFromStart(time.Hour), true},
		{trigger.Jitter(trigger.StartAfter(hourly, time.Hour), time.Hour), true},
		{trigger.Limit(trigger.Until(hourly, now.Add(99*time.Hour)), 9), true},
		{trigger.Except(hourly, trigger.Dates(now.In(shanghai))), true},
		{trigger.At(now.Add(time.Hour)), false},
		{trigger.StartAt(hourly, now.Add(time.Hour)), false},
		{trigger.StartAt(hourly, now.Add(-time.Hour)), false},
		{trigger.Cron("0 0 * * * *"), false},
		{trigger.FromSchedule(cron.Every(time.Hour)), false},
	} {
		dues := firings(row.trigger, trigger.State{Start: now, Location: shanghai}, 3, 0, time.Second)
		require.NotEmpty(t, dues, row.trigger)
		for _, due := range dues {
			assert.Equal(t, row.want, hasMonotonic(due), row.trigger)
		}
	}
}

func TestCronZone(t *testing.T) {
	nine := trigger.Cron("0 0 9 * * *")
	for want, s := range map[time.Duration]trigger.State{
		9 * time.Hour:  {Start: start},
		time.Hour:      {Start: start.In(shanghai)},
		25 * time.Hour: {Start: start, Location: shanghai, After: start.Add(time.Hour)},
	} {
		due, _ := nine.Next(s)
		assert.Equal(t, want, due.Sub(start))
	}

	due, _ := trigger.Cron("TZ=Asia/Shanghai 0 0 1 * * *").Next(trigger.State{Start: start})
	assert.Equal(t, "2027-01-02T01:00:00+08:00", due.Format(time.RFC3339), "the date is the expression's own")
}

func TestRobfigSchedules(t *testing.T) {
	zoned := trigger.FromSchedule(must(cron.ParseStandard("TZ=Asia/Shanghai 0 1 * * *")))
	got := firings(trigger.Except(zoned, trigger.Weekdays(time.Saturday)), trigger.State{Start: start}, 1, 0, 0)
	assert.Equal(t, inUTC(start.Add(41*time.Hour)), inUTC(got...), "the calendar is read in the schedule's zone")

	relative := trigger.StartAt(trigger.FromSchedule(cron.Every(time.Minute)), start.Add(time.Hour))
	got = firings(relative, trigger.State{Start: start}, 1, 0, 0)
	assert.Equal(t, inUTC(start.Add(61*time.Minute)), inUTC(got...), "an inclusive start does not shorten a period")

	_, ok := trigger.FromSchedule(must(cron.ParseStandard("0 0 30 2 *"))).Next(trigger.State{Start: start})
	assert.False(t, ok)
}

func TestValidateNamesTheMistake(t *testing.T) {
	good := trigger.FixedRate(time.Second)
	except := func(c trigger.Calendar) trigger.Trigger { return trigger.Except(good, c) }
	for want, bad := range map[string]trigger.Trigger{
		"FixedRate: period 0s is not positive":          trigger.FixedRate(0),
		"FixedDelay: delay -1s is not positive":         trigger.FixedDelay(-time.Second),
		"FixedDelayFromStart: delay 0s is not positive": trigger.FixedDelayFromStart(0),
		"@every: period 0s is not positive":             trigger.Cron("@every 0s"),
		"want a duration":                               trigger.Cron("@every day"),
		"At: the time is not set":                       trigger.At(time.Time{}),
		"minute 75":                                     trigger.Cron("0 75 * * * *"),
		"FromSchedule: the schedule is nil":             trigger.FromSchedule((*cronexpr.Schedule)(nil)),
		"the schedule is nil":                           trigger.FromSchedule(nil),
		"FromSchedule: the schedule is not set":         trigger.FromSchedule(new(cronexpr.Schedule)),
		"Limit: the trigger is nil":                     trigger.Limit(nil, 1),
		"Jitter: the trigger is nil":                    trigger.Jitter((*userDefined)(nil), 1),
		"StartAfter: -1s is negative":                   trigger.StartAfter(good, -time.Second),
		"StartAt: the time is not set":                  trigger.StartAt(good, time.Time{}),
		"Until: the time is not set":                    trigger.Until(good, time.Time{}),
		"Limit: 0 runs is fewer than 1":                 trigger.Limit(good, 0),
		"Jitter: -1ns is negative":                      trigger.Jitter(good, -1),
		"Except: a calendar is nil":                     except(nil),
		"a calendar is nil":                             except(trigger.Union(trigger.Dates(), calendarFunc(nil))),
		"DatesFunc: the function is nil":                except(trigger.DatesFunc(nil)),
		"Dates: 0001-01-01":                             except(trigger.Dates(time.Time{})),
		"Weekdays: 7 is outside 0-6":                    except(trigger.Union(trigger.Weekdays(7))),
		"Yearly: no year has a day 30 in month 2":       except(trigger.Yearly(time.February, 30)),
		"DailyWindow: 22ns is not a whole number":       except(trigger.DailyWindow(22, 6)),
		"DailyWindow: 25h0m0s is not":                   except(trigger.DailyWindow(0, 25*time.Hour)),
		"01:00-01:00 starts and ends at the same time":  except(trigger.DailyWindow(time.Hour, time.Hour)),
		"Except: the calendar excludes every instant":   except(trigger.Weekdays(0, 1, 2, 3, 4, 5, 6)),
		"excludes every instant":                        except(trigger.Union(trigger.DailyWindow(0, time.Hour), trigger.DailyWindow(time.Hour, 0))),
	} {
		for _, bad := range []trigger.Trigger{bad, trigger.Limit(trigger.Jitter(bad, time.Second), 1)} {
			assert.ErrorContains(t, trigger.Validate(bad), want)
			_, fires := bad.Next(trigger.State{Start: start})
			assert.False(t, fires, want)
			_, single := oneShotOf(bad)
			assert.False(t, single, want)
			_, err := trigger.Parse(textOf(bad))
			assert.Error(t, err, want)
		}
	}
	for _, null := range []trigger.Trigger{nil, (*userDefined)(nil), triggerFunc(nil)} {
		assert.EqualError(t, trigger.Validate(null), "trigger: the trigger is nil")
	}
	var cronErr *cronexpr.Error
	assert.ErrorAs(t, trigger.Validate(trigger.Limit(trigger.Cron("nonsense"), 1)), &cronErr)
}

func oneShotOf(t trigger.Trigger) (traits.OneShot, bool) {
	if o, ok := t.(traits.OneShotTrigger); ok {
		return o.OneShot()
	}
	return traits.OneShot{}, false
}

func TestOneShotsAreRecognized(t *testing.T) {
	now := time.Now()
	hourly := trigger.FixedRate(time.Hour)
	for _, row := range []struct {
		trigger trigger.Trigger
		want    traits.OneShot
	}{
		{trigger.After(time.Hour), traits.OneShot{Kind: traits.After, Delay: time.Hour}},
		{trigger.After(-time.Hour), traits.OneShot{Kind: traits.After}},
		{trigger.At(now), traits.OneShot{Kind: traits.At, At: now.Round(0)}},
		{trigger.Jitter(trigger.After(time.Hour), time.Second), traits.OneShot{Kind: traits.Wrapped}},
		{trigger.Limit(trigger.At(now), 5), traits.OneShot{Kind: traits.Wrapped}},
		{trigger.Until(trigger.Limit(hourly, 1), now), traits.OneShot{Kind: traits.Wrapped}},
	} {
		got, ok := oneShotOf(row.trigger)
		assert.True(t, ok, row.trigger)
		assert.Equal(t, row.want, got, row.trigger)
	}
	for _, repeating := range []trigger.Trigger{hourly, trigger.Limit(hourly, 2), trigger.Jitter(&userDefined{}, 1)} {
		_, ok := oneShotOf(repeating)
		assert.False(t, ok, repeating)
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	s := trigger.State{Start: start, After: start.Add(time.Minute), Location: shanghai}
	for _, text := range []string{
		"@after 1h", "@at 2028-01-01T00:00:00Z", "@rate 1s", "@delay 1s", "0 0 9 * * MON",
		"0 0 9 * * MON; startAt=2028-01-01T00:00:00Z; jitter=1m; limit=1",
	} {
		tr := must(trigger.Parse(text))
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			must(0, trigger.Validate(tr))
			oneShotOf(tr)
			tr.Next(s)
		}), text)
	}
}

func BenchmarkNext(b *testing.B) {
	const expr = "0 0 9 * * MON-FRI"
	s := trigger.State{Start: start, After: start.Add(time.Minute).In(shanghai), Location: shanghai}
	b.Run("cronexpr alone", func(b *testing.B) {
		schedule := cronexpr.MustParse(expr)
		for b.Loop() {
			schedule.Next(s.After)
		}
	})
	for _, text := range []string{expr, "@rate 5s", "@rate 5s; jitter=1s; limit=9", "@rate 5s; except=FRI,SAT,22:00-06:00"} {
		b.Run(text, func(b *testing.B) {
			t := must(trigger.Parse(text))
			for b.Loop() {
				t.Next(s)
			}
		})
	}
}
