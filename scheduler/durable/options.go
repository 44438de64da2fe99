package durable

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/scheduler"
)

// Option sets a policy of a task. Those given to [Handle] are defaults, which
// those given to [Handler.Schedule] override. The result is stored with the task.
type Option struct{ apply func(*taskPolicy) }

// Shards splits each firing into n runs, from 1 to 1,024, and spreads them over
// the live nodes. Each has its own attempts. The firing is over when all are.
func Shards(n int) Option { return Option{func(p *taskPolicy) { p.Shards = n }} }

// Timeout ends the context of each attempt after d. Zero, the default, is never.
func Timeout(d time.Duration) Option { return Option{func(p *taskPolicy) { p.Timeout = d }} }

// Retry tries a failed run again, on any node, unless its error is
// [scheduler.Permanent]. By default a failure is final.
//
// An attempt whose lease is lost counts too, so a run that crashes its process
// does not do so for ever; but no run is given up for that before its third loss.
func Retry(r scheduler.RetryPolicy) Option {
	return Option{func(p *taskPolicy) { p.Retry = policy.Retry(r) }}
}

// OnOverlap says what becomes of a firing that falls due while the one before is
// under way anywhere in the cluster. The default is [scheduler.OverlapWait].
func OnOverlap(o scheduler.Overlap) Option {
	return Option{func(p *taskPolicy) { p.Overlap = policy.Overlap(o) }}
}

// OnMisfire says what becomes of due times that passed unserved, as when every
// node was down. The default is [scheduler.MisfireRunOnce].
func OnMisfire(m scheduler.Misfire) Option {
	return Option{func(p *taskPolicy) { p.Misfire = policy.Misfire(m) }}
}

// Grace is how late [scheduler.MisfireSkip] still runs a firing. The default is 5s.
func Grace(d time.Duration) Option { return Option{func(p *taskPolicy) { p.Grace = d }} }

// A taskPolicy is a task's options: those that the scheduler has too, and Shards.
type taskPolicy struct {
	policy.Policy
	Shards int
}

var defaultPolicy = taskPolicy{Policy: policy.Default(), Shards: 1}

func (p taskPolicy) with(opts []Option) (taskPolicy, error) {
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&p)
		}
	}
	return p, p.validate()
}

func (p taskPolicy) validate() error {
	if p.Shards < 1 || p.Shards > maxShards {
		return fmt.Errorf("option Shards: %d is outside 1-%d", p.Shards, maxShards)
	}
	return p.Validate()
}

// storedPolicy is the JSON of the options column, which is a stored format. Schedule
// compares the text, so even the order of the fields must stay.
type storedPolicy struct {
	Shards   int           `json:"shards"`
	Timeout  time.Duration `json:"timeout,omitzero"`
	Attempts int           `json:"attempts"`
	Delay    time.Duration `json:"delay,omitzero"`
	MaxDelay time.Duration `json:"max_delay,omitzero"`
	Overlap  string        `json:"overlap"`
	Misfire  string        `json:"misfire"`
	Grace    time.Duration `json:"grace"`
}

// These are the names in the stored format, which differ from the policies' text forms.
var (
	storedOverlaps = []string{policy.OverlapWait: "wait", policy.OverlapSkip: "skip", policy.OverlapReplace: "replace"}
	storedMisfires = []string{policy.MisfireRunOnce: "once", policy.MisfireRunAll: "all", policy.MisfireSkip: "skip"}
)

// encode returns the options column for a valid policy.
func (p taskPolicy) encode() string {
	text, _ := json.Marshal(storedPolicy{ // Plain data cannot fail.
		Shards: p.Shards, Timeout: p.Timeout,
		Attempts: p.Retry.Attempts, Delay: p.Retry.Delay, MaxDelay: p.Retry.MaxDelay,
		Overlap: storedOverlaps[p.Overlap], Misfire: storedMisfires[p.Misfire], Grace: p.Grace,
	})
	return string(text)
}

func decodePolicy(text string) (taskPolicy, error) {
	var s storedPolicy
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return taskPolicy{}, fmt.Errorf("options: %w", err)
	}
	p := taskPolicy{Shards: s.Shards, Policy: policy.Policy{
		Timeout: s.Timeout,
		Retry:   policy.Retry{Attempts: s.Attempts, Delay: s.Delay, MaxDelay: s.MaxDelay},
		Overlap: policy.Overlap(slices.Index(storedOverlaps, s.Overlap)),
		Misfire: policy.Misfire(slices.Index(storedMisfires, s.Misfire)),
		Grace:   s.Grace,
	}}
	switch {
	case p.Overlap < 0:
		return p, fmt.Errorf("option OnOverlap: unknown policy %.40q", s.Overlap)
	case p.Misfire < 0:
		return p, fmt.Errorf("option OnMisfire: unknown policy %.40q", s.Misfire)
	}
	return p, p.validate()
}
