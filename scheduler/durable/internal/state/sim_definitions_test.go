package state_test

import (
	"strconv"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/trigger"
)

const (
	maxShards     = 3
	maxRetryDelay = 20 * time.Second
)

// A definition is the arguments of Declare or Schedule.
type definition struct {
	handler string
	json    string
	trigger *testTrigger
	options state.Options
}

func (d definition) call() *state.Call {
	return &state.Call{
		Key: taskKey, Handler: d.handler, Trigger: d.trigger.text, Options: d.options.Encode(), JSON: d.json, Args: state.ArgsOf(d.json),
	}
}

func (d definition) equal(other definition) bool { return *d.call() == *other.call() }

func (d definition) sameWork(other definition) bool {
	return d.handler == other.handler && d.json == other.json
}

// A testTrigger is a trigger, with what the manual says of its kind.
type testTrigger struct {
	text       string
	onTheClock bool // Its due times do not count from the call.
	oneShot    bool
	fixedDelay bool
}

func (t *testTrigger) GoString() string { return t.text }

func (t *testTrigger) parse() trigger.Trigger {
	parsed, err := trigger.Parse(t.text)
	if err != nil {
		panic(err)
	}
	return parsed
}

var (
	handlers = []string{"old", "new"}

	// The last two arguments are large enough to have rows of their own.
	arguments = []string{"1", "2", strconv.Quote(strings.Repeat("a", 2000)), strconv.Quote(strings.Repeat("b", 2000))}

	triggers = []*testTrigger{
		{text: "@rate 10s"},
		{text: "@after 5s", oneShot: true},
		{text: "*/15 * * * * *", onTheClock: true},
		{text: "@at 2027-01-01T00:00:20Z", oneShot: true, onTheClock: true},
		{text: "@delay 7s", fixedDelay: true},
		{text: "@rate 8s; limit=3"},
		{text: "@every 2m"},
	}
)

func (s *simulation) drawDefinition() definition {
	return definition{
		handler: pick(s, "handler", handlers...), json: s.drawArguments(),
		trigger: pick(s, "trigger", triggers...), options: s.drawOptions(),
	}
}

func (s *simulation) drawArguments() string { return arguments[pick(s, "arguments", 0, 1, 2, 3)] }

func (s *simulation) drawOptions() state.Options {
	o := state.DefaultOptions()
	o.Shards = pick(s, "shards", 1, 2, maxShards)
	o.Timeout = pick(s, "timeout", 0, time.Minute)
	o.Retry = policy.Retry{Attempts: pick(s, "attempts", 1, 2, 3, 5), Delay: pick(s, "delay", 0, 3*time.Second), MaxDelay: maxRetryDelay}
	o.Overlap = pick(s, "overlap", policy.OverlapWait, policy.OverlapSkip, policy.OverlapReplace)
	o.Misfire = pick(s, "misfire", policy.MisfireRunOnce, policy.MisfireRunAll, policy.MisfireSkip)
	o.Grace = pick(s, "grace", 5*time.Second, 25*time.Second)
	return o
}

// drawChange returns the last definition with some part of it drawn again, or none.
func (s *simulation) drawChange() definition {
	d := s.model.definition
	switch pick(s, "change", "nothing", "options", "trigger", "arguments", "handler", "everything") {
	case "options":
		d.options = s.drawOptions()
	case "trigger":
		d.trigger = pick(s, "trigger", triggers...)
	case "arguments":
		d.json = s.drawArguments()
	case "handler":
		d.handler = pick(s, "handler", handlers...)
	case "everything":
		d = s.drawDefinition()
	}
	return d
}
