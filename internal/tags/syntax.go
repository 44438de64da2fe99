package tags

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// pair is one key:"value" of a struct tag.
type pair struct{ key, value string }

var firstPair = regexp.MustCompile(`^([^\s:",]+):("(?:[^"\\]|\\.)*")`)

// splitTag returns the pairs of a struct tag in order. Unlike reflect.StructTag, it
// reports where a tag is malformed.
func splitTag(tag string) ([]pair, error) {
	var pairs []pair
	for {
		if tag = strings.TrimSpace(tag); tag == "" {
			return pairs, nil
		}
		match := firstPair.FindStringSubmatch(tag)
		if match == nil {
			return nil, fmt.Errorf(`the tag is malformed at %#q; write key:"value", with only spaces between pairs`, tag)
		}
		value, err := strconv.Unquote(match[2])
		if err != nil {
			return nil, fmt.Errorf("the tag is malformed at %#q; the value is not a Go string", match[0])
		}
		pairs, tag = append(pairs, pair{match[1], value}), tag[len(match[0]):]
	}
}

var (
	quoted  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	keyword = regexp.MustCompile(`([\w-]+)\s*[:=]`)
)

// apparentKeys returns the words of a tag that look like keys, even if it is malformed.
func apparentKeys(tag string) []string {
	var keys []string
	for _, match := range keyword.FindAllStringSubmatch(quoted.ReplaceAllString(tag, " "), -1) {
		keys = append(keys, match[1])
	}
	return keys
}
