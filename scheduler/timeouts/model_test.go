package timeouts_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The model is a map from key to deadline.
func TestATableBehavesLikeAMapOfDeadlines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			table, r := recorded[int](t)
			model := map[int]time.Duration{}
			keys := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(0, 3000))
			durations := rapid.Map(rapid.Int64Range(-1, 40), func(n int64) time.Duration { return time.Duration(n) })
			set := func(t *rapid.T, key int, d time.Duration) {
				require.NoError(t, table.Set(key, d))
				model[key] = time.Since(r.start) + max(d, 0)
			}
			advance := func(t *rapid.T, d time.Duration) {
				got, want := r.after(d), calls[int]{}
				for key, deadline := range model {
					if deadline <= time.Since(r.start) {
						want[key] = []time.Duration{deadline}
						delete(model, key)
					}
				}
				require.Equal(t, want, got)
				require.Equal(t, len(model), table.Len())
			}
			t.Repeat(map[string]func(*rapid.T){
				"Set": func(t *rapid.T) { set(t, keys.Draw(t, "key"), durations.Draw(t, "d")) },
				"Set many": func(t *rapid.T) {
					first, spread := keys.Draw(t, "first"), rapid.IntRange(1, 100).Draw(t, "spread")
					for i := range rapid.IntRange(1, 2000).Draw(t, "count") {
						set(t, first+i, time.Duration(i%spread))
					}
				},
				"Cancel": func(t *rapid.T) {
					key := keys.Draw(t, "key")
					_, want := model[key]
					delete(model, key)
					require.Equal(t, want, table.Cancel(key))
				},
				"Due": func(t *rapid.T) {
					key := keys.Draw(t, "key")
					deadline, want := model[key]
					due, ok := table.Due(key)
					require.Equal(t, want, ok)
					if ok {
						require.Equal(t, deadline, due.Sub(r.start))
					}
				},
				"time passes": func(t *rapid.T) { advance(t, durations.Draw(t, "d")) },
				"":            func(t *rapid.T) { advance(t, 0) },
			})
			advance(t, time.Hour)
		})
	})
}
