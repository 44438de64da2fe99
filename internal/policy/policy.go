// Package policy holds the rules for overlap, misfire and retry that the scheduler and
// the durable engine share. Its functions are pure: they read no clock and keep no state.
//
// docs/scheduler.md gives the same rules as tables.
package policy

import (
	"fmt"
	"time"
)

// Policy is the options of a task that both engines have.
type Policy struct {
	Timeout time.Duration // of each attempt; zero is none
	Retry   Retry
	Overlap Overlap
	Misfire Misfire
	Grace   time.Duration // how late MisfireSkip still starts a run
}

// Default returns the policy of a task without options.
func Default() Policy {
	return Policy{Retry: Retry{Attempts: 1}, Overlap: OverlapWait, Misfire: MisfireRunOnce, Grace: 5 * time.Second}
}

// Validate names the first option that makes no sense, with its value and the rule.
func (p *Policy) Validate() error {
	switch {
	case p.Timeout < 0:
		return fmt.Errorf("option Timeout: %v is negative", p.Timeout)
	case p.Grace < 0:
		return fmt.Errorf("option Grace: %v is negative", p.Grace)
	case !overlapNames.has(p.Overlap):
		return fmt.Errorf("option OnOverlap: %w", overlapNames.unknown(p.Overlap))
	case !misfireNames.has(p.Misfire):
		return fmt.Errorf("option OnMisfire: %w", misfireNames.unknown(p.Misfire))
	}
	return p.Retry.validate()
}
