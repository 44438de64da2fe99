package tags

import (
	"errors"
	"fmt"
	"strings"
)

// expand replaces each ${key} or ${key:default} in text. A placeholder splits at its
// first colon, and its default may hold placeholders. What lookup returns is used as it is.
//
// It takes linear time however deeply defaults nest, because it reads a default where it
// stands: it skips the "${key:", carries on, and leaves out the "}" when it gets there.
func expand(text string, lookup Lookup) (string, error) {
	closing := matchBraces(text)
	endsDefault := map[int]bool{} // by index in text
	var out strings.Builder
	for i := 0; i < len(text); {
		if !strings.HasPrefix(text[i:], "${") {
			if !endsDefault[i] {
				out.WriteByte(text[i])
			}
			i++
			continue
		}
		end, closed := closing[i+1]
		if !closed {
			return "", errors.New("a placeholder has no closing }")
		}
		key, defaultText, hasDefault := strings.Cut(text[i+2:end], ":")
		key = strings.TrimSpace(key)
		if key == "" || strings.Contains(key, "${") {
			return "", errors.New("a placeholder must start with a plain key")
		}
		switch value, isSet := lookup(key); {
		case isSet:
			out.WriteString(value)
			i = end + 1
		case hasDefault:
			endsDefault[end] = true
			i = end - len(defaultText)
		default:
			return "", fmt.Errorf("%s is not set, and the placeholder has no default", key)
		}
	}
	return out.String(), nil
}

// matchBraces maps the index of each { in text to that of the } that closes it, if one does.
func matchBraces(text string) map[int]int {
	closing := map[int]int{}
	var open []int
	for i, r := range text {
		switch {
		case r == '{':
			open = append(open, i)
		case r == '}' && len(open) > 0:
			last := len(open) - 1
			closing[open[last]] = i
			open = open[:last]
		}
	}
	return closing
}
