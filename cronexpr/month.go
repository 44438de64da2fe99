package cronexpr

import "time"

const minMonthLength = 28

// A month is one month of one year in the Gregorian calendar.
type month struct {
	year  int
	name  time.Month
	start int64 // the date of its first day
}

// monthOf returns the month that holds date, and the day within it.
func monthOf(date int64) (month, int) {
	year, name, day := time.Unix(date*secondsPerDay, 0).UTC().Date()
	return month{year, name, date - int64(day-1)}, day
}

func monthAt(year int, name time.Month) month {
	return month{year, name, time.Date(year, name, 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay}
}

func (m month) date(day int) int64 { return m.start + int64(day-1) }

func (m month) firstWeekday() int {
	return int(m.start%7+7+int64(time.Thursday)) % 7 // date 0 is a Thursday
}

func (m month) length() int {
	switch m.name {
	case time.April, time.June, time.September, time.November:
		return 30
	case time.February:
		if m.year%4 == 0 && (m.year%100 != 0 || m.year%400 == 0) {
			return 29
		}
		return 28
	default:
		return 31
	}
}

func (m month) next() month {
	m.start += int64(m.length())
	if m.name++; m.name > time.December {
		m.year, m.name = m.year+1, time.January
	}
	return m
}

func (m month) prev() month {
	if m.name--; m.name < time.January {
		m.year, m.name = m.year-1, time.December
	}
	m.start -= int64(m.length())
	return m
}
