package trigger

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tickwheel/tickwheel/internal/duration"
)

// Limits on the text that Parse reads.
const (
	maxTextBytes = 16 << 10
	maxClauses   = 16
)

// Parse reads a trigger's text form, which is what the String method of a
// built-in trigger writes. It starts with a cron expression or one of
//
//	@after 30m
//	@at 2027-01-01T08:00:00+08:00
//	@rate 5s
//	@every 5s
//	@delay 3s
//	@delayFromStart 3s
//
// where @every is a fixed rate that first fires after one period. Clauses follow,
// each of which wraps all that stands to its left:
//
//	; startAfter=10s
//	; startAt=2027-01-01T00:00:00Z
//	; until=2027-12-31T23:59:59Z
//	; limit=3
//	; except=SAT,SUN,12-25,2027-02-08,22:00-06:00
//	; jitter=5m
//
// Letter case and spacing do not matter, except in the name of a zone. Parse
// refuses more than 16 KiB or 16 clauses, and the text of a trigger that holds a
// trigger, schedule or calendar of your own.
func Parse(text string) (Trigger, error) {
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("trigger: the text has %d bytes, and the limit is %d", len(text), maxTextBytes)
	}
	if strings.ContainsRune(text, '<') {
		return nil, fmt.Errorf("trigger: %q: the part in <> has no text form", text)
	}
	parts := strings.Split(strings.TrimSuffix(strings.TrimSpace(text), ";"), ";")
	if clauses := len(parts) - 1; clauses > maxClauses {
		return nil, fmt.Errorf("trigger: the text has %d clauses, and the limit is %d", clauses, maxClauses)
	}
	var t Trigger
	for i, part := range parts {
		var err error
		part = strings.TrimSpace(part)
		if i == 0 {
			t, err = parseBase(part)
		} else {
			t, err = parseClause(t, part)
		}
		if err != nil {
			return nil, fmt.Errorf("trigger: %q: %w", part, err)
		}
		if err := Validate(t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func parseBase(text string) (Trigger, error) {
	word, value := cutWord(text)
	switch keyword(word) {
	case "":
		return nil, errors.New("want a cron expression or a form such as @rate 5s")
	case "@after":
		return build(After, parseDuration, value)
	case "@at":
		return build(At, parseTime, value)
	case "@rate":
		return build(FixedRate, parseDuration, value)
	case "@every":
		return build(newEvery, parseDuration, value)
	case "@delay":
		return build(FixedDelay, parseDuration, value)
	case "@delayfromstart":
		return build(FixedDelayFromStart, parseDuration, value)
	}
	t := Cron(text)
	if strings.HasPrefix(word, "@") && value != "" && Validate(t) != nil {
		return nil, errors.New("want @after, @at, @rate, @every, @delay or @delayFromStart before a value")
	}
	return t, nil
}

func parseClause(t Trigger, text string) (Trigger, error) {
	name, value, _ := strings.Cut(text, "=")
	value = strings.TrimSpace(value)
	switch keyword(name) {
	case "startafter":
		return build(withInner(t, StartAfter), parseDuration, value)
	case "startat":
		return build(withInner(t, StartAt), parseTime, value)
	case "until":
		return build(withInner(t, Until), parseTime, value)
	case "limit":
		return build(withInner(t, Limit), parseCount, value)
	case "except":
		return build(withInner(t, Except), parseCalendar, value)
	case "jitter":
		return build(withInner(t, Jitter), parseDuration, value)
	}
	return nil, errors.New("want name=value, where the name is startAfter, startAt, until, limit, except or jitter")
}

// build parses text and passes the value to a constructor.
func build[V any](construct func(V) Trigger, parse func(string) (V, error), text string) (Trigger, error) {
	v, err := parse(text)
	if err != nil {
		return nil, err
	}
	return construct(v), nil
}

// withInner fixes the first argument of a wrapper's constructor.
func withInner[V any](t Trigger, construct func(Trigger, V) Trigger) func(V) Trigger {
	return func(v V) Trigger { return construct(t, v) }
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// keyword gives startAfter, START_AFTER, start-after and "start after" one spelling.
func keyword(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

func parseDuration(text string) (time.Duration, error) {
	d, ok := duration.Parse(text)
	if !ok {
		return 0, errors.New("want a duration such as 500ms, 1h30m or PT5S, of at most 292 years")
	}
	return d, nil
}

func parseTime(text string) (time.Time, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("want a date, a time and an offset from UTC, such as 2027-01-01T08:00:00+08:00")
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return n, nil
}
