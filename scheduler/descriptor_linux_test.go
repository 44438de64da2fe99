package scheduler

import (
	"os"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openTimerfds(t *testing.T) (n int) {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); target == "anon_inode:[timerfd]" {
			n++
		}
	}
	return n
}

func TestShutdownLeavesNoDescriptor(t *testing.T) {
	s := New(Config{})
	_, err := s.After(50*second, nothing)
	require.NoError(t, err)
	assert.Equal(t, 1, openTimerfds(t), "while a task is near")
	require.NoError(t, s.Shutdown(t.Context()))
	assert.Zero(t, openTimerfds(t))
}

func TestAnUnreachableSchedulerLeavesNoDescriptor(t *testing.T) {
	s := New(Config{})
	task, err := s.After(5*ms, nothing)
	require.NoError(t, err)
	require.NoError(t, task.Wait(t.Context()))

	dropped := weak.Make(s)
	for start := time.Now(); dropped.Value() != nil; time.Sleep(ms) {
		require.Less(t, time.Since(start), 30*second, "the scheduler was not collected")
		runtime.GC()
	}
	assert.Zero(t, openTimerfds(t))
}
