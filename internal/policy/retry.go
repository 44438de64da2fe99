package policy

import (
	"fmt"
	"math"
	"time"
)

// Retry says how often and how soon a failed attempt is repeated.
type Retry struct {
	Attempts int           // at least 1, since it includes the first
	Delay    time.Duration // before the second attempt; doubles for each later one
	MaxDelay time.Duration // where the doubling stops; zero is no limit
}

// Exhausted reports whether the given attempt, counted from 1, is the last one allowed.
func (r Retry) Exhausted(attempt int) bool { return attempt >= r.Attempts }

// Backoff returns the wait between the given attempt, counted from 1, and the next.
func (r Retry) Backoff(attempt int) time.Duration {
	limit := r.MaxDelay
	if limit == 0 {
		limit = math.MaxInt64
	}
	doublings := attempt - 1
	if r.Delay > limit>>doublings { // Shifting the limit down cannot overflow, as shifting the delay up could.
		return limit
	}
	return r.Delay << doublings
}

func (r Retry) validate() error {
	switch {
	case r.Attempts < 1:
		return fmt.Errorf("option Retry: Attempts %d is less than 1; it includes the first attempt", r.Attempts)
	case r.Delay < 0:
		return fmt.Errorf("option Retry: Delay %v is negative", r.Delay)
	case r.MaxDelay != 0 && r.MaxDelay < r.Delay:
		return fmt.Errorf("option Retry: MaxDelay %v is less than Delay %v", r.MaxDelay, r.Delay)
	}
	return nil
}
