package pool

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheQueueGivesMemoryBackWithoutEverEmptying(t *testing.T) {
	var q fifo
	pushed, last := 0, 0
	push := func() {
		pushed++
		n := pushed
		q.push(func() { last = n })
	}
	for range 100_000 {
		push()
	}
	// Pushing now and then makes the functions wrap around the end of the ring.
	for want := 1; q.len > 1; want++ {
		q.pop()()
		require.Equal(t, want, last)
		if want%2 == 0 {
			push()
		}
	}
	assert.LessOrEqual(t, len(q.ring), keptCapacity)
}
