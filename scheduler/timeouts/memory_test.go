package timeouts_test

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/timeouts"
)

func TestAKeyIsNoObjectAndItsMemoryReturns(t *testing.T) {
	const keys, kept = 200_000, 1000
	ways := map[string]func(*timeouts.Table[int]){
		"Close":  (*timeouts.Table[int]).Close,
		"expiry": func(*timeouts.Table[int]) { pass(time.Minute) },
		"Cancel": func(table *timeouts.Table[int]) {
			for key := kept; key < keys; key++ {
				table.Cancel(key)
			}
		},
	}
	for name, leave := range ways {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				table := newTable(t, newScheduler(t, scheduler.Config{Workers: 2}), ignore[int])
				emptyBytes, emptyObjects := liveHeap()
				setMany(t, table, keys, time.Minute)
				setMany(t, table, kept, time.Hour)
				fullBytes, fullObjects := liveHeap()
				assert.Less(t, fullBytes-emptyBytes, 50*keys)
				assert.Less(t, fullObjects-emptyObjects, 1000)

				leave(table)
				leftBytes, _ := liveHeap()
				assert.Less(t, leftBytes-emptyBytes, (fullBytes-emptyBytes)/20)
				runtime.KeepAlive(table)
			})
		})
	}
}

func TestTheTableLetsGoOfAKeyThatHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type connection struct{ _ [64]byte }
		table := newTable(t, newScheduler(t, scheduler.Config{}), ignore[*connection])
		cancelled, expired := new(connection), new(connection)
		pointers := []weak.Pointer[connection]{weak.Make(cancelled), weak.Make(expired)}
		require.NoError(t, table.Set(cancelled, time.Second))
		require.NoError(t, table.Set(expired, time.Second))
		require.True(t, table.Cancel(cancelled))
		pass(time.Second)
		runtime.GC()
		for _, pointer := range pointers {
			assert.Nil(t, pointer.Value())
		}
		runtime.KeepAlive(table)
	})
}

func TestSetAndCancelDoNotAllocate(t *testing.T) {
	table := newTable(t, newScheduler(t, scheduler.Config{}), ignore[string])
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_ = table.Set("key", time.Hour)
		_ = table.Set("key", 2*time.Hour)
		if !table.Cancel("key") {
			t.Error("the key was not in the table")
		}
	}))
}
