package cronexpr

import (
	"fmt"
	"slices"
	"strings"
)

const maxFromEnd = 30 // L-30 is the 1st of a long month

// readMonthDays reads the day-of-month field: ranges, nW, L, L-n, LW and L-nW.
func (d Dialect) readMonthDays(text string) (monthDays, *Error) {
	if text == "?" {
		text = "*"
	}
	items, err := dayField.items(text)
	if err != nil {
		return monthDays{}, err
	}
	days := monthDays{skipLastSunday: d == Spring}
	for _, item := range items {
		if err := d.addMonthDay(&days, item); err != nil {
			return monthDays{}, err
		}
	}
	return days, nil
}

func (d Dialect) addMonthDay(days *monthDays, item string) *Error {
	day, nearest := strings.CutSuffix(item, "W")
	fromEnd := day == "L" || strings.HasPrefix(day, "L-")
	switch {
	case !nearest && !fromEnd:
		values, err := d.readRange(dayField, item)
		days.days |= setOf(values...)
		return err
	case d == Robfig:
		return dayField.errorf("%s uses L or W, which robfig does not have", item)
	case !fromEnd:
		if _, ok := number(day); !ok {
			return dayField.errorf("%s needs a single day before the W, as in 15W", item)
		}
		v, err := dayField.value(day)
		days.nearest |= setOf(v)
		return err
	}

	back := 0
	if text, counted := strings.CutPrefix(day, "L-"); counted {
		var ok bool
		if back, ok = number(text); !ok || back > maxFromEnd {
			return dayField.errorf("%s needs a number in 0-%d after L-", item, maxFromEnd)
		}
		if (back == 0 || nearest) && !d.hasQuartzExtras() {
			return dayField.errorf("%s is Quartz's alone; Spring has L, LW and L-1 to L-%d", item, maxFromEnd)
		}
	}
	if nearest {
		days.nearestFromEnd |= setOf(back)
	} else {
		days.fromEnd |= setOf(back)
	}
	return nil
}

// readWeekdays reads the weekday field, numbered as in week: ranges, nL and n#k.
func (d Dialect) readWeekdays(week *field, text string) (weekdays, *Error) {
	switch {
	case text == "?":
		text = "*"
	case text == "L" && week == quartzWeek:
		text = "SAT"
	}
	items, err := week.items(text)
	if err != nil {
		return weekdays{}, err
	}
	var days weekdays
	for _, item := range items {
		if err := d.addWeekday(&days, week, item); err != nil {
			return weekdays{}, err
		}
	}
	// Days that another item already covers are dropped, so that fields with the same
	// meaning compare equal.
	days.last &^= days.every
	for i := range days.nth {
		days.nth[i] &^= days.every
	}
	return days, nil
}

func (d Dialect) addWeekday(days *weekdays, week *field, item string) *Error {
	day, count, counted := strings.Cut(item, "#")
	last := false
	if !counted {
		day, last = strings.CutSuffix(item, "L")
	}
	switch {
	case !counted && !last:
		values, err := d.readRange(week, item)
		days.every |= week.weekdays(values...)
		return err
	case d == Robfig:
		return week.errorf("%s uses L or #, which robfig does not have", item)
	case day == "":
		return week.errorf("%s needs a day before it, as in FRIL or FRI#3", item)
	}

	v, err := week.value(day)
	if err != nil {
		return err
	}
	if last {
		days.last |= week.weekdays(v)
		return nil
	}
	n, ok := number(count)
	if !ok || n < 1 || n > len(days.nth) {
		return week.errorf("%s needs a number in 1-%d after the #", item, len(days.nth))
	}
	days.nth[n-1] |= week.weekdays(v)
	return nil
}

// weekdays converts values of a weekday field to a set of time.Weekday.
func (f *field) weekdays(values ...int) set {
	sunday := f.first + slices.Index(f.names, "SUN")
	var days set
	for _, v := range values {
		days |= setOf((v - sunday + 7) % 7)
	}
	return days
}

// String writes the field with names, which every dialect reads alike.
func (w weekdays) String() string {
	var items []string
	for _, r := range spansOf(w.every.values()) {
		item := fromSunday[r.first]
		if r.last > r.first {
			item += "-" + fromSunday[r.last]
		}
		items = append(items, item)
	}
	add := func(days set, suffix string) {
		for _, day := range days.values() {
			items = append(items, fromSunday[day]+suffix)
		}
	}
	for i, days := range w.nth {
		add(days, fmt.Sprintf("#%d", i+1))
	}
	add(w.last, "L")
	return strings.Join(items, ",")
}
