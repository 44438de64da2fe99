package cronexpr

import (
	"slices"
	"strings"
	"unicode"
)

const (
	quotes = "\"'`“”‘’"

	// Full-width forms mirror printable ASCII at a fixed distance.
	firstFullWidth, lastFullWidth = '！', '～'
)

// explain replaces err, which says where the grammar failed, by the cause if
// that is a common mistake in typing or pasting.
func (src source) explain(err *Error) *Error {
	if zone, ok := src.trailingZone(); ok {
		return errorf("a zone goes in front of the fields: TZ=%s", zone)
	}
	if src.hasCommand() {
		return crontabWeek.errorf("%q is neither a number nor a name in SUN-SAT; "+
			"if it is a command after five crontab fields, remove it", src.typed[5])
	}
	for _, r := range strings.Join(src.typed, "") {
		switch {
		case strings.ContainsRune(quotes, r):
			return errorf("quotes (%c) are not part of an expression; remove them", r)
		case firstFullWidth <= r && r <= lastFullWidth:
			return errorf(`"%c" is a full-width character; write "%c"`, r, r-firstFullWidth+'!')
		case r > unicode.MaxASCII || unicode.IsControl(r):
			return errorf("%q (%U) is not printable ASCII; retype or remove it", string(r), r)
		}
	}
	if len(src.typed) > 0 {
		if name, _, found := strings.Cut(src.typed[0], ":"); found {
			return errorf(`%q is out of place; an expression may start with one of "spring:", "quartz:" and "robfig:"`, name+":")
		}
	}
	return err
}

// trailingZone returns the zone that the last word names, with or without TZ=.
func (src source) trailingZone() (string, bool) {
	if len(src.typed) < 2 {
		return "", false
	}
	last := src.typed[len(src.typed)-1]
	_, zone, err := loadZone(last[strings.Index(last, "=")+1:])
	return zone, err == nil
}

// hasCommand reports whether the words are a crontab schedule followed by
// something that no weekday field looks like.
func (src source) hasCommand() bool {
	if len(src.words) <= 5 {
		return false
	}
	if _, err := plain.read(fieldsOf(src.words[:5]), crontabWeek); err != nil {
		return false
	}
	sixth := src.words[5]
	foreign := func(word string) bool { return len(word) > 1 && !isName(strings.TrimSuffix(word, "L")) }
	return strings.ContainsAny(sixth[:1], ".~$[({") || slices.ContainsFunc(letters.FindAllString(sixth, -1), foreign)
}
