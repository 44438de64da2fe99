package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/internal/policy"
)

// MaxShards is the most runs that one firing has.
const MaxShards = 1024

// Options are a task's options: those that the scheduler has too, and those of a cluster.
type Options struct {
	policy.Policy
	Shards int
}

// DefaultOptions returns the options of a task that was given none.
func DefaultOptions() Options { return Options{Policy: policy.Default(), Shards: 1} }

// Validate names the first option that makes no sense.
func (o *Options) Validate() error {
	if o.Shards < 1 || o.Shards > MaxShards {
		return fmt.Errorf("option Shards: %d is outside 1-%d", o.Shards, MaxShards)
	}
	return o.Policy.Validate()
}

// storedOptions is the JSON of the options column. Definitions are compared by this text, so
// the order of the fields must stay, and a new field must be left out while it has its default.
type storedOptions struct {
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

// Encode returns the options column for valid options.
func (o *Options) Encode() string {
	return encode(storedOptions{
		Shards: o.Shards, Timeout: o.Timeout,
		Attempts: o.Retry.Attempts, Delay: o.Retry.Delay, MaxDelay: o.Retry.MaxDelay,
		Overlap: storedOverlaps[o.Overlap], Misfire: storedMisfires[o.Misfire], Grace: o.Grace,
	})
}

// decodeOptions returns valid options even with an error: those that it could read, or else
// the defaults. With them a node can still record an attempt that it is executing.
func decodeOptions(text string) (Options, error) {
	var s storedOptions
	err := decode(text, &s)
	overlap, misfire := slices.Index(storedOverlaps, s.Overlap), slices.Index(storedMisfires, s.Misfire)
	if overlap < 0 || misfire < 0 {
		err = cmp.Or(err, fmt.Errorf("overlap policy %.40q or misfire policy %.40q is unknown", s.Overlap, s.Misfire))
	}
	o := Options{Shards: s.Shards, Policy: policy.Policy{
		Timeout: s.Timeout,
		Retry:   policy.Retry{Attempts: s.Attempts, Delay: s.Delay, MaxDelay: s.MaxDelay},
		Overlap: policy.Overlap(max(overlap, 0)),
		Misfire: policy.Misfire(max(misfire, 0)),
		Grace:   s.Grace,
	}}
	if invalid := o.Validate(); invalid != nil {
		return DefaultOptions(), cmp.Or(err, invalid)
	}
	return o, err
}
