package wheel

import (
	"cmp"
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	m.Run()
}

// sortedList is the model: entries by When, and equal ones as they came.
type sortedList []*Entry

func (l *sortedList) add(e *Entry) {
	*l = append(*l, e)
	slices.SortStableFunc(*l, func(a, b *Entry) int { return cmp.Compare(a.When, b.When) })
}

func (l *sortedList) unlink(i int) {
	(*l)[i].Unlink()
	*l = slices.Delete(*l, i, i+1)
}

func (l sortedList) requireHeldBy(t *rapid.T, each func(func(*Entry))) {
	held := map[*Entry]int{}
	each(func(e *Entry) { held[e]++ })
	require.Len(t, held, len(l))
	for _, e := range l {
		require.Equal(t, 1, held[e])
	}
}

// span draws a distance of any magnitude, so that every level is used.
func span(t *rapid.T, maxBits int) int64 {
	return rapid.Int64Range(0, 1<<rapid.IntRange(0, maxBits).Draw(t, "bits")).Draw(t, "span")
}

func TestWheelAgreesWithASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			w     Wheel
			model sortedList
			now   int64
		)
		add := func(when int64) {
			e := &Entry{When: when}
			before := w.Next()
			wake := w.Add(e)
			require.LessOrEqual(t, wake, when)
			require.LessOrEqual(t, min(before, wake), w.Next(), "Add must announce an earlier wake-up")
			model.add(e)
		}
		work := func(limit int) {
			w.Cascade(now, limit)
			for e := w.Due(now); e != nil; e = w.Due(now) {
				require.Same(t, model[0], e)
				require.LessOrEqual(t, e.When, now)
				model.unlink(0)
			}
		}
		pick := func(t *rapid.T) int {
			if len(model) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(model)-1).Draw(t, "entry")
		}
		t.Repeat(map[string]func(*rapid.T){
			"add":      func(t *rapid.T) { add(now + span(t, 61)) },
			"add past": func(t *rapid.T) { add(now - span(t, 40)) },
			"add ties": func(t *rapid.T) {
				when := model[pick(t)].When
				add(when)
				add(when)
			},
			"unlink":    func(t *rapid.T) { model.unlink(pick(t)) },
			"step back": func(t *rapid.T) { now -= span(t, 40) },
			"pass":      func(t *rapid.T) { now += span(t, 50) },
			"reach":     func(t *rapid.T) { now = max(now, min(model[pick(t)].When, 1<<61)) },
			"work a little": func(t *rapid.T) {
				work(rapid.IntRange(1, 3).Draw(t, "limit"))
			},
			"catch up": func(t *rapid.T) {
				for w.Next() <= now {
					work(2)
				}
				if len(model) > 0 {
					require.Greater(t, model[0].When, now, "a due entry was held back")
				}
			},
			"": func(t *rapid.T) {
				if len(model) > 0 {
					require.LessOrEqual(t, w.Next(), model[0].When)
				}
			},
		})
		model.requireHeldBy(t, w.Each)
		for len(model) > 0 {
			now = max(now, w.Next())
			work(3)
		}
		w.Cascade(now, 1)
		require.EqualValues(t, int64(Never), w.Next())
	})
}

func TestPostponedEntriesAreDueInOrderAndOnTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			w       Wheel
			pending []*Entry
			now     int64
		)
		work := func(limit int) {
			w.Cascade(now, limit)
			for e := w.Due(now); e != nil; e = w.Due(now) {
				require.LessOrEqual(t, e.When, now)
				for _, other := range pending {
					require.LessOrEqual(t, e.When, other.When)
				}
				e.Unlink()
				pending = slices.DeleteFunc(pending, func(other *Entry) bool { return other == e })
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				e := &Entry{When: now + span(t, 40)}
				w.Add(e)
				pending = append(pending, e)
			},
			"postpone": func(t *rapid.T) {
				if len(pending) == 0 {
					t.Skip()
				}
				e := pending[rapid.IntRange(0, len(pending)-1).Draw(t, "entry")]
				want := e.When
				require.False(t, w.Postpone(e, want-1))
				if later := want + span(t, 40); w.Postpone(e, later) {
					want = later
				}
				require.Equal(t, want, e.When)
			},
			"pass":          func(t *rapid.T) { now += span(t, 40) },
			"work a little": func(*rapid.T) { work(1) },
			"catch up": func(t *rapid.T) {
				for w.Next() <= now {
					work(2)
				}
				for _, e := range pending {
					require.Greater(t, e.When, now, "a due entry was held back")
				}
			},
		})
		sortedList(pending).requireHeldBy(t, w.Each)
	})
}

func TestQueueAgreesWithASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			q     Queue
			model sortedList
		)
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for _, when := range rapid.SliceOfN(rapid.Int64Range(-4, 4), 1, 3).Draw(t, "when") {
					e := &Entry{When: when}
					q.Push(e)
					model.add(e)
				}
			},
			"unlink": func(t *rapid.T) {
				if len(model) == 0 {
					t.Skip()
				}
				model.unlink(rapid.IntRange(0, len(model)-1).Draw(t, "entry"))
			},
		})
		model.requireHeldBy(t, q.Each)
		for len(model) > 0 {
			require.Same(t, model[0], q.Front())
			model.unlink(0)
		}
		require.Nil(t, q.Front())
	})
}

func TestAFarEntryCostsOneWakeUpPerLevel(t *testing.T) {
	for _, when := range []int64{30 * 60e9, 24 * 3600e9, math.MaxInt64 - 1} {
		var w Wheel
		w.Add(&Entry{When: when})
		now, wakeUps := int64(0), 0
		for w.Due(now) == nil {
			now = w.Next()
			w.Cascade(now, 1)
			wakeUps++
			require.LessOrEqual(t, wakeUps, 2*levels)
		}
		assert.Equal(t, when, now)
	}
}

func TestCascadeKeepsToItsLimit(t *testing.T) {
	const when = 40 << unitBits
	var w Wheel
	entries := make([]Entry, 1000)
	for i := range entries {
		entries[i].When = when
		w.Add(&entries[i])
	}
	calls := 0
	for ; w.Next() < when; calls++ {
		w.Cascade(when-1, 100)
	}
	assert.Equal(t, 10, calls)
	assert.Len(t, w.heap.buckets, 1, "simultaneous entries share one element of the heap")
}

func TestAnEmptiedSlotIsNoReasonToWake(t *testing.T) {
	var w Wheel
	near, far := &Entry{When: 5}, &Entry{When: 1e12}
	w.Add(near)
	w.Add(far)
	near.Unlink()
	far.Unlink()
	assert.EqualValues(t, int64(Never), w.Next())
}
