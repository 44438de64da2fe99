package trigger_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		must(0, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

var (
	start    = instant("2027-01-01T00:00:00Z") // a Friday
	shanghai = zone("Asia/Shanghai")
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func instant(text string) time.Time   { return must(time.Parse(time.RFC3339, text)) }
func zone(name string) *time.Location { return must(time.LoadLocation(name)) }
func textOf(v any) string             { return v.(fmt.Stringer).String() }

func hasMonotonic(t time.Time) bool { return strings.Contains(t.String(), " m=") }

// firings returns the first n due times of t. It calls Next as a scheduler would if each
// run started late by late and lasted for took.
func firings(t trigger.Trigger, s trigger.State, n int, late, took time.Duration) []time.Time {
	var dues []time.Time
	due, ok := t.Next(s)
	for ok && len(dues) < n {
		dues = append(dues, due)
		s.After, s.Runs, s.Started, s.Finished = due, s.Runs+1, due.Add(late), time.Time{}
		if due, ok = t.Next(s); !ok {
			s.Finished = s.Started.Add(took)
			due, ok = t.Next(s)
		}
	}
	return dues
}

// inUTC gives equal instants equal text.
func inUTC(times ...time.Time) []string {
	var texts []string
	for _, t := range times {
		texts = append(texts, t.UTC().Format(time.RFC3339Nano))
	}
	return texts
}

type triggerFunc func(trigger.State) (time.Time, bool)

func (f triggerFunc) Next(s trigger.State) (time.Time, bool) { return f(s) }

type calendarFunc func(time.Time) (time.Time, bool)

func (f calendarFunc) NextIncluded(t time.Time) (time.Time, bool) { return f(t) }

// userDefined is a user's own trigger and calendar, with a String that Parse would
// accept.
type userDefined struct{ text string }

func (u *userDefined) Next(s trigger.State) (time.Time, bool)     { return s.Start, s.After.IsZero() }
func (u *userDefined) NextIncluded(t time.Time) (time.Time, bool) { return t, true }
func (u *userDefined) String() string                             { return u.text }
