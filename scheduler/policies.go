package scheduler

import (
	"encoding"
	"encoding/json"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
)

// The types in this file are the public names of those in internal/policy, which has their rules.

// RetryPolicy says how often and how soon a failed attempt is repeated.
type RetryPolicy struct {
	Attempts int           // at least 1, since it includes the first
	Delay    time.Duration // before the second attempt; doubles for each later one
	MaxDelay time.Duration // where the doubling stops; zero is no limit
}

// Overlap decides about a firing that falls due while as many runs of its task
// are under way as [Concurrency] allows. Its text is wait, skip or replace.
type Overlap int

// The overlap policies.
const (
	OverlapWait    Overlap = Overlap(policy.OverlapWait)    // start it when a run ends; the default
	OverlapSkip    Overlap = Overlap(policy.OverlapSkip)    // drop it
	OverlapReplace Overlap = Overlap(policy.OverlapReplace) // interrupt the oldest run, and start when that has returned
)

func (o Overlap) String() string { return policy.Overlap(o).String() }

// MarshalText returns the policy's text, or an error for a number that is no policy.
func (o Overlap) MarshalText() ([]byte, error) { return policy.Overlap(o).MarshalText() }

// UnmarshalText reads the policy's text in any letter case, the name of its constant, or its number.
func (o *Overlap) UnmarshalText(text []byte) error { return (*policy.Overlap)(o).UnmarshalText(text) }

// UnmarshalJSON reads a string as UnmarshalText does, and also the policy's number.
func (o *Overlap) UnmarshalJSON(data []byte) error { return unmarshalJSON(o, data) }

// Misfire decides about due times that passed unserved, through an overrun, a
// pause, a suspended machine or a full pool. Its text is runOnce, runAll or skip.
type Misfire int

// The misfire policies.
const (
	MisfireRunOnce Misfire = Misfire(policy.MisfireRunOnce) // run once for them all, with the earliest as Due; the default
	MisfireRunAll  Misfire = Misfire(policy.MisfireRunAll)  // replay each in order; a replay waits, whatever the overlap policy
	MisfireSkip    Misfire = Misfire(policy.MisfireSkip)    // drop those later than Grace; the rest each run under OverlapWait, and otherwise run as one
)

func (m Misfire) String() string { return policy.Misfire(m).String() }

// MarshalText returns the policy's text, or an error for a number that is no policy.
func (m Misfire) MarshalText() ([]byte, error) { return policy.Misfire(m).MarshalText() }

// UnmarshalText reads the policy's text in any letter case, the name of its constant, or its number.
func (m *Misfire) UnmarshalText(text []byte) error { return (*policy.Misfire)(m).UnmarshalText(text) }

// UnmarshalJSON reads a string as UnmarshalText does, and also the policy's number.
func (m *Misfire) UnmarshalJSON(data []byte) error { return unmarshalJSON(m, data) }

// unmarshalJSON keeps configuration that holds a policy's number readable, because
// encoding/json refuses a number for a type that has only UnmarshalText.
func unmarshalJSON(p encoding.TextUnmarshaler, data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		data = []byte(text)
	}
	return p.UnmarshalText(data)
}
