package timeouts

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A table's hashes seldom collide, so here a few hashes serve all the keys.
func TestASlabWithCollidingHashesBehavesLikeAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hashes := rapid.SliceOfN(rapid.Uint32(), 1, 50).Draw(t, "hashes")
		hashed := func(key int) hashedKey[int] { return hashedKey[int]{hashes[key%len(hashes)], key} }
		keys := rapid.SliceOfN(rapid.IntRange(0, 200), 10, 60)
		var s slab[int]
		model := map[int]int64{}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				for _, key := range keys.Draw(t, "keys") {
					model[key] = rapid.Int64Range(0, 50).Draw(t, "deadline")
					s.set(hashed(key), model[key])
				}
			},
			"remove": func(t *rapid.T) {
				for _, key := range keys.Draw(t, "keys") {
					_, want := model[key]
					delete(model, key)
					require.Equal(t, want, s.remove(hashed(key)))
				}
			},
			"removeEarliest": func(t *rapid.T) {
				for range rapid.IntRange(0, len(model)).Draw(t, "count") {
					earliest := slices.Min(slices.Collect(maps.Values(model)))
					require.Equal(t, earliest, s.earliest())
					key := s.removeEarliest()
					require.Equal(t, earliest, model[key])
					delete(model, key)
				}
			},
			"": func(t *rapid.T) {
				require.Equal(t, len(model), s.count)
				for key, want := range model {
					if got, ok := s.get(hashed(key)); !ok || got != want {
						t.Fatalf("key %d has deadline %d, %v; want %d", key, got, ok, want)
					}
				}
			},
		})
	})
}
