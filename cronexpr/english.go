package cronexpr

import (
	"strconv"
	"strings"
)

// join writes "a", "a and b" or "a, b and c".
func join(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// ordinal writes 1st, 2nd, 11th, 23rd.
func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; 1 <= last && last <= 3 && n%100/10 != 1 {
		suffix = [...]string{1: "st", 2: "nd", 3: "rd"}[last]
	}
	return strconv.Itoa(n) + suffix
}

// A span is a range of consecutive values, both ends included.
type span struct{ first, last int }

// spansOf groups ascending values into spans.
func spansOf(values []int) []span {
	var spans []span
	for _, v := range values {
		if n := len(spans); n > 0 && spans[n-1].last == v-1 {
			spans[n-1].last = v
		} else {
			spans = append(spans, span{v, v})
		}
	}
	return spans
}

// cyclicSpans is spansOf for values that wrap around after size steps. It keeps November
// through February together, as a span that ends past the cycle.
func cyclicSpans(values []int, size int) []span {
	spans := spansOf(values)
	if n := len(spans); n > 1 && spans[n-1].last+1 == spans[0].first+size {
		if whole := (span{spans[n-1].first, spans[0].last + size}); whole.last-whole.first > 1 {
			return append(spans[1:n-1:n-1], whole)
		}
	}
	return spans
}

// phrases names each value, or three or more in a row as "a through c".
func phrases(spans []span, name func(int) string) []string {
	var items []string
	for _, r := range spans {
		switch r.last - r.first {
		case 0:
			items = append(items, name(r.first))
		case 1:
			items = append(items, name(r.first), name(r.last))
		default:
			items = append(items, name(r.first)+" through "+name(r.last))
		}
	}
	return items
}

// stepOf returns the distance between ascending values if it is always the
// same, and otherwise 0.
func stepOf(values []int) int {
	if len(values) < 2 {
		return 0
	}
	step := values[1] - values[0]
	for i, v := range values {
		if v != values[0]+i*step {
			return 0
		}
	}
	return step
}

// longStep returns the step of values that skip evenly and are too many to
// list, and otherwise 0.
func longStep(values []int) int {
	if step := stepOf(values); step > 1 && len(values) > 4 {
		return step
	}
	return 0
}
