package scheduler

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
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

func TestTasksRunWhenDescriptorsHaveRunOut(t *testing.T) {
	const childVariable = "SCHEDULER_TEST_CHILD"
	if os.Getenv(childVariable) == "" { // The limit applies to a whole process, so the test gets its own.
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childVariable+"=1")
		out, err := child.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), "--- PASS: "+t.Name())
		return
	}

	s := New(Config{})
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 0, Max: limit.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	_, err := os.Open(os.DevNull)
	require.ErrorIs(t, err, syscall.EMFILE)

	for range 20 {
		start := time.Now()
		task, err := s.After(2*ms, nothing)
		require.NoError(t, err)
		require.NoError(t, task.Wait(t.Context()))
		assert.GreaterOrEqual(t, time.Since(start), 2*ms, "the task ran early")
	}
	require.NoError(t, s.Shutdown(t.Context()))
}
