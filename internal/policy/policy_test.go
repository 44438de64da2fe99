package policy

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func at(seconds int) time.Time { return time.Unix(1_800_000_000+int64(seconds), 0) }

func with(overlap Overlap, misfire Misfire) *Policy {
	p := Default()
	p.Overlap, p.Misfire = overlap, misfire
	return &p
}

func TestDecide(t *testing.T) {
	onTime := Firing{Due: at(10), Now: at(10), BusyUntil: at(10), ReplayUntil: at(0)}
	duringRun := Firing{Due: at(10), Now: at(12), Busy: true, ReplayUntil: at(0)}
	afterRun := Firing{Due: at(10), Now: at(14), BusyUntil: at(13), ReplayUntil: at(0)}
	resumed := Firing{Due: at(10), Now: at(33), ReplayUntil: at(33)}
	resumedDuringRun := Firing{Due: at(10), Now: at(33), Busy: true, ReplayUntil: at(33)}
	resumedBeforeRunEnded := Firing{Due: at(10), Now: at(34), BusyUntil: at(34), ReplayUntil: at(33)}
	atEndOfGrace := Firing{Due: at(10), Now: at(15)}

	for name, c := range map[string]struct {
		policy *Policy
		firing Firing
		action Action
		after  time.Time
	}{
		"a run that ends at the due time is no overlap": {with(OverlapSkip, MisfireSkip), onTime, Start, at(10)},
		"wait during a run":                             {with(OverlapWait, MisfireRunOnce), duringRun, Wait, time.Time{}},
		"wait, once the run has ended":                  {with(OverlapWait, MisfireRunOnce), afterRun, Start, at(10)},
		"skip during a run":                             {with(OverlapSkip, MisfireRunOnce), duringRun, Skip, at(12)},
		"skip, seen after the run":                      {with(OverlapSkip, MisfireRunAll), afterRun, Skip, at(13).Add(-1)},
		"replace during a run":                          {with(OverlapReplace, MisfireRunAll), duringRun, Replace, time.Time{}},
		"replace, once the run has ended":               {with(OverlapReplace, MisfireRunOnce), afterRun, Start, at(10)},
		"run once after a pause":                        {with(OverlapWait, MisfireRunOnce), resumed, Start, at(10)},
		"run all after a pause":                         {with(OverlapWait, MisfireRunAll), resumed, Start, at(10)},
		"beyond the grace":                              {with(OverlapWait, MisfireSkip), resumed, Miss, at(28).Add(-1)},
		"at the end of the grace":                       {with(OverlapWait, MisfireSkip), atEndOfGrace, Start, at(10)},
		"a replay is not skipped":                       {with(OverlapSkip, MisfireRunAll), resumedDuringRun, Wait, time.Time{}},
		"a replay is not skipped afterward":             {with(OverlapSkip, MisfireRunAll), resumedBeforeRunEnded, Start, at(10)},
		"a replay replaces nothing":                     {with(OverlapReplace, MisfireRunAll), resumedDuringRun, Wait, time.Time{}},
		"only run all has replays":                      {with(OverlapReplace, MisfireRunOnce), resumedDuringRun, Replace, time.Time{}},
	} {
		action, after := c.policy.Decide(&c.firing)
		assert.Equal(t, c.action, action, name)
		assert.Equal(t, c.after, after, name)
	}
}

// The loop includes the number that a new policy would get, for which Decide has no case.
func TestNoOverlapPolicyStartsARunOfABusyTask(t *testing.T) {
	for overlap := range Overlap(len(overlapNames.texts) + 1) {
		action, _ := with(overlap, MisfireRunOnce).Decide(&Firing{Due: at(10), Now: at(10), Busy: true})
		assert.NotEqual(t, Start, action, overlap)
	}
}

func TestCatchUp(t *testing.T) {
	for _, c := range []struct {
		policy *Policy
		after  time.Time
		gap    bool
	}{
		{with(OverlapWait, MisfireRunOnce), at(33), true},
		{with(OverlapSkip, MisfireRunAll), at(30), true},
		{with(OverlapWait, MisfireSkip), at(30), false},
		{with(OverlapSkip, MisfireSkip), at(33), true},
		{with(OverlapReplace, MisfireSkip), at(33), true},
	} {
		after, gap := c.policy.CatchUp(at(30), at(33))
		assert.Equal(t, c.after, after, c.policy)
		assert.Equal(t, c.gap, gap, c.policy)
	}
}

func TestRunNowNeverCostsAFiring(t *testing.T) {
	firing := &Firing{Due: at(10), Now: at(12)}
	assert.True(t, with(OverlapWait, MisfireRunOnce).RunNowGoesFirst(at(9), firing))
	assert.False(t, with(OverlapWait, MisfireRunOnce).RunNowGoesFirst(at(10), firing))
	assert.False(t, with(OverlapSkip, MisfireRunOnce).RunNowGoesFirst(at(9), firing))
	assert.False(t, with(OverlapReplace, MisfireRunOnce).RunNowGoesFirst(at(9), firing))
	assert.True(t, with(OverlapReplace, MisfireRunAll).RunNowGoesFirst(at(9), firing))
}

func TestReplacesRetry(t *testing.T) {
	busy := &Firing{Due: at(10), Now: at(5), Busy: true}
	assert.True(t, with(OverlapReplace, MisfireRunOnce).ReplacesRetry(at(10), false, busy))
	assert.True(t, with(OverlapReplace, MisfireRunOnce).ReplacesRetry(at(10), true, busy))
	assert.True(t, with(OverlapReplace, MisfireRunAll).ReplacesRetry(at(10), false, busy))
	assert.False(t, with(OverlapReplace, MisfireRunAll).ReplacesRetry(at(10), true, busy))
	assert.False(t, with(OverlapReplace, MisfireRunOnce).ReplacesRetry(at(9), false, busy))
	assert.False(t, with(OverlapSkip, MisfireRunOnce).ReplacesRetry(at(10), false, busy))
	assert.False(t, with(OverlapReplace, MisfireRunOnce).ReplacesRetry(at(10), false, &Firing{Due: at(10), Now: at(5)}))
}

func TestBackoffDoublesUpToTheLimitAndNeverOverflows(t *testing.T) {
	limited := Retry{Delay: time.Second, MaxDelay: 5 * time.Second}
	for attempt, want := range map[int]time.Duration{1: 1, 2: 2, 3: 4, 4: 5, 5: 5} {
		assert.Equal(t, want*time.Second, limited.Backoff(attempt))
	}
	for _, attempt := range []int{40, 64, 65, 1000, math.MaxInt} {
		assert.Equal(t, time.Duration(math.MaxInt64), Retry{Delay: time.Second}.Backoff(attempt))
		assert.Equal(t, 5*time.Second, limited.Backoff(attempt))
		assert.Zero(t, Retry{}.Backoff(attempt))
	}
}

func TestNamesAreReadAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"runAll", "RUN_ALL", "run-all", " Run All\n", "run\u00a0all", "MisfireRunAll", "1"} {
		var m Misfire
		require.NoError(t, m.UnmarshalText([]byte(text)), text)
		assert.Equal(t, MisfireRunAll, m, text)
	}
	for _, text := range []string{"", "overlap", "runAll", "MisfireSkip", "3", "-1", strings.Repeat("x", 1000)} {
		o := OverlapReplace
		err := o.UnmarshalText([]byte(text))
		require.ErrorContains(t, err, "is not wait, skip or replace", text)
		assert.Less(t, len(err.Error()), 100)
		assert.Equal(t, OverlapReplace, o, "a failed call changes nothing")
	}
}
