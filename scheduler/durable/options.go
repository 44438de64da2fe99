package durable

import (
	"errors"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
)

// Option sets a policy of a task. Those given to [Handle] are defaults, which
// those given to [Handler.Schedule] override. The result is stored with the task.
type Option struct{ apply func(*options) }

// Shards splits each firing into n runs, from 1 to 1,024, and spreads them over
// the live nodes. Each has its own attempts. The firing is over when all are.
func Shards(n int) Option { return Option{func(o *options) { o.Shards = n }} }

// Timeout ends the context of each attempt after d. Zero, the default, is never.
func Timeout(d time.Duration) Option { return Option{func(o *options) { o.Timeout = d }} }

// Retry tries a failed run again, on any node, unless its error is
// [scheduler.Permanent]. By default a failure is final.
//
// An attempt whose lease is lost counts too, so a run that crashes its process does not do so
// for ever. But no run is given up for that before its third loss, or for a neighbour's crashes.
func Retry(r scheduler.RetryPolicy) Option {
	return Option{func(o *options) { o.Retry = policy.Retry(r) }}
}

// OnOverlap says what becomes of a firing that falls due while the one before is
// under way anywhere in the cluster. The default is [scheduler.OverlapWait].
func OnOverlap(p scheduler.Overlap) Option {
	return Option{func(o *options) { o.Overlap = policy.Overlap(p) }}
}

// OnMisfire says what becomes of due times that passed unserved, as when every
// node was down. The default is [scheduler.MisfireRunOnce].
func OnMisfire(p scheduler.Misfire) Option {
	return Option{func(o *options) { o.Misfire = policy.Misfire(p) }}
}

// Grace is how late [scheduler.MisfireSkip] still runs a firing. The default is 5s.
func Grace(d time.Duration) Option { return Option{func(o *options) { o.Grace = d }} }

// Restart makes one call of [Handler.Schedule] start the trigger afresh, although nothing
// differs. Calls with [trigger.After] then make a debounce, which fires once they have stopped
// for that long. A call during a run leads to another run, so that no update is lost.
//
// It is not stored, and [Handle] and Declare refuse it.
func Restart() Option { return Option{func(o *options) { o.restart = true }} }

var errRestartIsForSchedule = errors.New("option Restart is for a single call of Schedule")

// options is what some Options come to.
type options struct {
	state.Options
	restart bool
}

func defaultOptions() options { return options{Options: state.DefaultOptions()} }

func (o options) with(opts []Option) (options, error) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return o, o.Validate()
}
