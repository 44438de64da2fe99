package tags_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/internal/policy"
	"github.com/tickwheel/tickwheel/internal/tags"
	"github.com/tickwheel/tickwheel/scheduler"
)

// Package scheduler tests the tags themselves, through Register. These tests read them as
// another engine would: one whose only key of its own is shards, and whose options are ints.
var engine = tags.Engine[int]{
	Name:         "other",
	Keys:         map[string]func(string) (int, error){"shards": strconv.Atoi},
	NameInUse:    func(name string) bool { return name == "taken" },
	ErrDuplicate: errors.New("duplicate"),
}

func read(target any, opts ...scheduler.RegisterOption) ([]tags.Declaration[int], error) {
	return tags.Read[scheduler.Scheduled](target, tags.LookupOf(opts), engine)
}

func TestReadForAnotherEngine(t *testing.T) {
	errRan := errors.New("ran")
	declarations, err := read(struct {
		Export func() error `cron:"@daily" shards:"${shards}" retry:"3" retryDelay:"1s" overlap:"skip"`
	}{func() error { return errRan }}, scheduler.Lookup(func(string) (string, bool) { return "8", true }))
	require.NoError(t, err)
	require.Len(t, declarations, 1)

	want := policy.Default()
	want.Retry = policy.Retry{Attempts: 3, Delay: time.Second}
	want.Overlap = policy.OverlapSkip
	d := declarations[0]
	assert.Equal(t, "Export", d.Name)
	assert.Equal(t, want, d.Policy)
	assert.Equal(t, []int{8}, d.Options)
	assert.ErrorIs(t, d.Job(t.Context()), errRan)
}

type wrongKeys struct {
	Export scheduler.Scheduled `method:"Run" cron:"@daily" name:"taken" concurrency:"2" shard:"many"`
}

func (wrongKeys) Run() {}

func TestReadReportsMistakesInTheEnginesTerms(t *testing.T) {
	_, err := read(wrongKeys{})
	assert.ErrorIs(t, err, engine.ErrDuplicate)
	assert.ErrorIs(t, err, strconv.ErrSyntax)
	assert.ErrorContains(t, err, `other: wrongKeys.Export: concurrency:"2": unknown key; the keys are cron, `)
	assert.ErrorContains(t, err, `other: wrongKeys.Export: shard:"many": unknown key; did you mean shards?`)
}

// The only task is in worker. Searched from worker, link leads to no further task, because
// it only leads back. Searched from workerAndLink, it leads to a second worker.
type (
	worker struct {
		Run   func() `cron:"@daily"`
		*link        //nolint:unused // only reflection follows it
	}
	link          struct{ *worker }
	workerAndLink struct {
		worker
		link
	}
)

func TestReadFindsAStructOnceForEachPathToIt(t *testing.T) {
	var ran []string
	declarations, err := read(workerAndLink{
		worker{Run: func() { ran = append(ran, "direct") }},
		link{&worker{Run: func() { ran = append(ran, "linked") }}},
	})
	require.NoError(t, err)
	for _, d := range declarations {
		require.NoError(t, d.Job(t.Context()))
	}
	assert.Equal(t, []string{"direct", "linked"}, ran)
}
