package cronexpr

import "strings"

// Dialect names the scheduler that an expression was written for. The zero
// Dialect is plain [Parse].
type Dialect int

const (
	plain Dialect = iota

	// Spring is @Scheduled and CronExpression: six fields, weekday 1 is Monday,
	// and both day fields must match.
	Spring

	// Quartz is also xxl-job and ElasticJob: six or seven fields, weekday 1 is
	// Sunday, and one day field is "?".
	Quartz

	// Robfig is robfig/cron: five or six fields, weekday 1 is Monday, and when
	// both day fields are restricted either may match.
	Robfig
)

// schedulerName returns the name of the scheduler that d follows. d must not be plain.
func (d Dialect) schedulerName() string {
	return [...]string{Spring: "Spring", Quartz: "Quartz", Robfig: "robfig"}[d]
}

// prefix returns the text that picks d.
func (d Dialect) prefix() string {
	if d == plain {
		return ""
	}
	return strings.ToLower(d.schedulerName()) + ":"
}

// hasQuartzExtras reports whether d takes wrapping ranges, /15, L-0 and L-3W.
func (d Dialect) hasQuartzExtras() bool { return d == Quartz || d == plain }

func (d Dialect) checkCount(n int) *Error {
	const six = "second, minute, hour, day of month, month, weekday"
	switch {
	case n == 0:
		return errorf("the expression is empty; write six fields: %s", six)
	case d == Spring && n != 6:
		return errorf("Spring takes 6 fields, not %d: %s", n, six)
	case d == Quartz && n != 6 && n != 7:
		return errorf("Quartz takes 6 or 7 fields, not %d: %s and an optional year", n, six)
	case d == Robfig && n != 5 && n != 6:
		return errorf("robfig takes 5 or 6 fields, not %d: an optional %s", n, six)
	case n < 5 || n > 7:
		return errorf("an expression has 5, 6 or 7 fields, not %d; the six are %s", n, six)
	}
	return nil
}
