package state

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Definition is what Schedule or Declare was given, as it is stored and compared.
type Definition struct {
	Handler string `json:"handler"` // empty for the job that nodes declare under the task's key
	Trigger string `json:"trigger,omitzero"`
	Options string `json:"options"`
	Args    Args   `json:"args"`
}

// Args is the JSON of a task's arguments or, if that is large, a reference to it, such as
// "sha256:9f86...:1048576". Large arguments have a row of their own, so that they are
// neither read nor rewritten with the task's state.
type Args string

const (
	maxInlineArgs   = 1024
	referencePrefix = "sha256:"
)

// ArgsOf returns what a task's row holds for the given JSON.
func ArgsOf(json string) Args {
	if len(json) <= maxInlineArgs {
		return Args(json)
	}
	return Args(fmt.Sprintf("%s%x:%d", referencePrefix, sha256.Sum256([]byte(json)), len(json)))
}

// IsReference reports whether the JSON has a row of its own.
func (a Args) IsReference() bool { return strings.HasPrefix(string(a), referencePrefix) }

// size returns the length of the JSON.
func (a Args) size() int {
	if !a.IsReference() {
		return len(a)
	}
	size, _ := strconv.Atoi(string(a[strings.LastIndexByte(string(a), ':')+1:])) // A damaged reference finds no row later.
	return size
}

// sameTrigger ignores the zones in which instants are written, as replicas' zones may differ.
func sameTrigger(a, b string) bool { return a == b || inUTC(a) == inUTC(b) }

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d`)

func inUTC(triggerText string) string {
	return timestamp.ReplaceAllStringFunc(triggerText, func(text string) string {
		t, err := time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return text
		}
		return t.UTC().Format(time.RFC3339Nano)
	})
}

// isAt reports whether the trigger is At, alone or wrapped.
func isAt(triggerText string) bool { return strings.HasPrefix(triggerText, "@at ") }
