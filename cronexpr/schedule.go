package cronexpr

import "time"

// Schedule is a parsed expression. It is safe for concurrent use, except that
// UnmarshalText overwrites it. The zero Schedule, like a nil one, never fires.
type Schedule struct {
	text     string
	location *time.Location // nil when the text names no zone
	calendar calendar
}

func (s *Schedule) isZero() bool { return s == nil || s.text == "" }

// Location returns the zone that the expression names, or nil if it names none.
func (s *Schedule) Location() *time.Location {
	if s.isZero() {
		return nil
	}
	return s.location
}

// String returns the expression as it was written, normalized: single spaces,
// names as three capitals, and the dialect, if one was chosen, as a prefix.
// [Parse] reads it back with the same meaning. It is one line of ASCII without
// a semicolon, and is empty for the zero Schedule.
func (s *Schedule) String() string {
	if s.isZero() {
		return ""
	}
	return s.text
}

// MarshalText returns the text of [Schedule.String].
func (s Schedule) MarshalText() ([]byte, error) {
	return []byte(s.text), nil
}

// UnmarshalText sets s to what [Parse] makes of text, or to the zero Schedule
// if text is empty. After an error s is unchanged.
func (s *Schedule) UnmarshalText(text []byte) error {
	if s == nil {
		return &Error{Expr: string(text), Reason: "cannot unmarshal into a nil *Schedule"}
	}
	if len(text) == 0 {
		*s = Schedule{}
		return nil
	}
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*s = *parsed
	return nil
}
