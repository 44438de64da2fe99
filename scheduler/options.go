package scheduler

import (
	"fmt"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
)

// Option configures a task. Of two options of one kind the later wins, and the
// zero Option does nothing. Nonsense is an error from Schedule.
type Option struct {
	kind   optionKind
	text   string
	number int64
	retry  RetryPolicy
}

type optionKind uint8

const (
	optName optionKind = iota + 1
	optGroup
	optTimeout
	optRetry
	optConcurrency
	optOverlap
	optMisfire
	optGrace
)

// Name names the task for [Scheduler.Task] and the logs. A name that a live
// task has is refused with ErrDuplicate. The empty name is no name.
func Name(name string) Option { return Option{kind: optName, text: name} }

// Group gives the task a label that many tasks share, for logs, metrics and the dashboard.
func Group(name string) Option { return Option{kind: optGroup, text: name} }

// Timeout ends each attempt's context after d. Zero, the default, is no timeout.
// A job that ignores its context keeps its worker.
func Timeout(d time.Duration) Option { return Option{kind: optTimeout, number: int64(d)} }

// Retry repeats an attempt that fails or panics, unless its error is [Permanent]
// or it was interrupted. A retry waits without a worker, and is part of its run.
func Retry(p RetryPolicy) Option { return Option{kind: optRetry, retry: p} }

// Concurrency allows n runs of the task at once. The default is 1.
func Concurrency(n int) Option { return Option{kind: optConcurrency, number: int64(n)} }

// OnOverlap sets the task's [Overlap] policy.
func OnOverlap(p Overlap) Option { return Option{kind: optOverlap, number: int64(p)} }

// OnMisfire sets the task's [Misfire] policy.
func OnMisfire(p Misfire) Option { return Option{kind: optMisfire, number: int64(p)} }

// Grace sets how late MisfireSkip still starts a run. The default is 5s. On a
// real clock every run is a little late, so leave room for that.
func Grace(d time.Duration) Option { return Option{kind: optGrace, number: int64(d)} }

// options is what a list of Options comes to, apart from the name.
type options struct {
	policy.Policy
	group       string
	concurrency int
}

func defaultOptions() options { return options{Policy: policy.Default(), concurrency: 1} }

func applyOptions(opts []Option) (name string, applied options, err error) {
	applied = defaultOptions()
	for _, o := range opts {
		switch o.kind {
		case optName:
			name = o.text
		case optGroup:
			applied.group = o.text
		case optTimeout:
			applied.Timeout = time.Duration(o.number)
		case optRetry:
			applied.Retry = policy.Retry(o.retry)
		case optConcurrency:
			applied.concurrency = int(o.number)
		case optOverlap:
			applied.Overlap = policy.Overlap(o.number)
		case optMisfire:
			applied.Misfire = policy.Misfire(o.number)
		case optGrace:
			applied.Grace = time.Duration(o.number)
		}
		if err := applied.validate(); err != nil {
			return "", applied, fmt.Errorf("scheduler: %w", err)
		}
	}
	return name, applied, nil
}

func (o *options) validate() error {
	if o.concurrency < 1 {
		return fmt.Errorf("option Concurrency: %d is less than 1", o.concurrency)
	}
	return o.Validate()
}
