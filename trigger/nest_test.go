package trigger

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var firstDay = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func nthDay(n int) time.Time { return firstDay.AddDate(0, 0, n) }

func bytesAllocatedBy(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDeepNestsAllocateInProportionToTheirDepth(t *testing.T) {
	for name, use := range map[string]func(depth int){
		"the text of wrappers": func(depth int) {
			tr := FixedRate(time.Hour)
			for i := range depth {
				tr = Except(Jitter(tr, time.Second), Dates(nthDay(i)))
			}
			assert.Greater(t, len(fmt.Sprint(tr)), 20*depth)
		},
		"a union that grows by one date at a time": func(depth int) {
			c := Union()
			for i := range depth {
				c = Union(c, c, Dates(nthDay(i)))
			}
			due, _ := Except(FixedRate(24*time.Hour), c).Next(State{Start: firstDay})
			assert.Equal(t, nthDay(depth), due)
		},
	} {
		shallow := bytesAllocatedBy(func() { use(500) })
		deep := bytesAllocatedBy(func() { use(4000) })
		assert.Less(t, deep, 16*shallow, "%s: 8 times as deep, so a square would take 64 times as much", name)
	}
}

func TestWrappingReadsOnlyTheOutermostWrapper(t *testing.T) {
	inner := Limit(Cron("TZ=Asia/Tokyo @daily"), 1)
	outer := Jitter(inner, time.Second)
	*inner.(*wrapper) = wrapper{} // Whatever walks down the nest now finds nothing.

	w := Except(outer, Union()).(*wrapper)
	assert.Equal(t, "Asia/Tokyo", w.clause.(*except).zone.String())
	_, isOneShot := w.OneShot()
	assert.True(t, isOneShot)
}

type nextFunc func(State) (time.Time, bool)

func (f nextFunc) Next(s State) (time.Time, bool) { return f(s) }

func TestAJumpDoesNotVisitEveryNestedExcept(t *testing.T) {
	const depth = 1000
	var calendars []*calendar
	jumps, visits := 0, 0
	countVisit := dayFunc(func(time.Time) bool {
		visits++
		return false
	})
	var tr Trigger = nextFunc(func(s State) (time.Time, bool) {
		// The counters go in once the search is under way, since a calendar
		// that starts out with a function in it has to be visited every time.
		if jumps++; jumps == 100 {
			for _, c := range calendars {
				c.others = []Calendar{countVisit}
			}
		}
		return FixedRate(24 * time.Hour).Next(s)
	})
	for i := range depth {
		calendars = append(calendars, Dates(nthDay(i)).(*calendar))
		tr = Except(tr, calendars[i])
	}
	due, _ := tr.Next(State{Start: firstDay})
	require.Equal(t, nthDay(depth), due)
	assert.Positive(t, visits)
	assert.Less(t, visits, 5*depth)
}
