package alarm

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// timerfds returns the kernel's description of each timerfd that the process has open, by descriptor.
func timerfds(t *testing.T) map[string]string {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); target == "anon_inode:[timerfd]" {
			info, _ := os.ReadFile("/proc/self/fdinfo/" + entry.Name())
			found[entry.Name()] = string(info)
		}
	}
	return found
}

func onlyTimerfd(t *testing.T) (fd, info string) {
	t.Helper()
	found := timerfds(t)
	require.Len(t, found, 1)
	for fd = range found {
		info = found[fd]
	}
	return fd, info
}

// untilExpiry returns how long the one timerfd has left to run.
func untilExpiry(t *testing.T) time.Duration {
	t.Helper()
	_, info := onlyTimerfd(t)
	match := regexp.MustCompile(`it_value: \((\d+), (\d+)\)`).FindStringSubmatch(info)
	require.NotNil(t, match, info)
	left, err := time.ParseDuration(match[1] + "s" + match[2] + "ns")
	require.NoError(t, err)
	return left
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(start), patience, what)
	}
}

func TestADescriptorIsHeldOnlyWhileATickIsNear(t *testing.T) {
	o, ticks := newReportingOwner()
	assert.Empty(t, timerfds(t), "not set")
	o.tickIn(time.Hour)
	assert.Empty(t, timerfds(t), "set for an hour")
	o.tickIn(time.Minute)
	assert.Len(t, timerfds(t), 1, "set for a minute")

	o.tickIn(time.Millisecond)
	receive(t, ticks)
	eventually(t, "closed after the last tick", func() bool { return len(timerfds(t)) == 0 })

	o.tickIn(time.Minute)
	assert.Len(t, timerfds(t), 1, "set again")
	o.alarm.Stop()
	assert.Empty(t, timerfds(t), "stopped")
	o.tickIn(time.Second)
	assert.Empty(t, timerfds(t), "set after Stop")
}

func TestTheDescriptorIsPolledAndClosesOnExec(t *testing.T) {
	o, _ := newReportingOwner()
	defer o.alarm.Stop()
	o.tickIn(time.Minute)
	fd, _ := onlyTimerfd(t)

	// The description of an epoll descriptor lists the descriptors that it watches.
	entries, err := os.ReadDir("/proc/self/fdinfo")
	require.NoError(t, err)
	var all []byte
	for _, entry := range entries {
		info, _ := os.ReadFile("/proc/self/fdinfo/" + entry.Name())
		all = append(all, info...)
	}
	assert.Regexp(t, `tfd: +`+fd+` `, string(all))

	inherited, err := exec.Command("ls", "-l", "/proc/self/fd").Output()
	require.NoError(t, err)
	assert.NotContains(t, string(inherited), "timerfd")
}

func TestAlarmsShareOneDescriptorSetForTheSoonest(t *testing.T) {
	var later []*owner
	for range 3000 {
		o, _ := newReportingOwner()
		o.tickIn(time.Minute)
		later = append(later, o)
	}
	sooner, _ := newReportingOwner()
	sooner.tickIn(patience)
	assert.LessOrEqual(t, untilExpiry(t), patience)
	sooner.alarm.Stop()
	assert.Greater(t, untilExpiry(t), patience)

	for _, o := range later {
		o.alarm.Stop()
	}
	assert.Empty(t, timerfds(t))
}

func TestASlowTickDoesNotHoldUpTheWakeupOfAnotherAlarm(t *testing.T) {
	other, _ := newReportingOwner()
	defer other.alarm.Stop()
	other.tickIn(time.Minute)

	started, release := make(chan struct{}), make(chan struct{})
	slow := newOwner(func(int64) int64 { close(started); <-release; return Never })
	defer slow.alarm.Stop()
	defer close(release)
	slow.tickIn(time.Millisecond)
	receive(t, started)
	assert.Greater(t, untilExpiry(t), time.Second)
}

func TestALongWaitGetsADescriptorForItsLastPart(t *testing.T) {
	o, ticks := newReportingOwner()
	defer o.alarm.Stop()
	o.tickIn(time.Hour)
	o.skip.Store(int64(time.Hour - patience))
	o.alarm.timer.Reset(0) // ends the first part now
	eventually(t, "a descriptor", func() bool { return len(timerfds(t)) == 1 })
	assert.Empty(t, ticks)
}

func TestAnUnreachableOwnerLeavesNoDescriptor(t *testing.T) {
	o, ticks := newReportingOwner()
	o.tickIn(time.Minute)
	require.Len(t, timerfds(t), 1)
	o.tickIn(time.Millisecond)
	dropped := weak.Make(o)
	receive(t, ticks)
	eventually(t, "collected", func() bool { runtime.GC(); return dropped.Value() == nil })
	assert.Empty(t, timerfds(t))
}

func TestABubbleArmsNothingReal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, _ := newReportingOwner()
		defer o.alarm.Stop()
		o.tickIn(time.Second)
		assert.Empty(t, timerfds(t))

		var w wakeup
		defer w.clear()
		w.set(time.Second)
		assert.Empty(t, timerfds(t))
	})
}

// newSpacedOwner returns an owner whose alarm spaces its ticks although it is in a bubble.
func newSpacedOwner(onTick func(now int64) int64) *owner {
	o := newOwner(onTick)
	o.alarm.punctual = true
	return o
}

func TestDenseTicksAreSpacedAfterABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int64
		o := newSpacedOwner(func(now int64) int64 { got = append(got, now); return now + 1 })
		o.alarm.BringForward(int64(time.Second))
		time.Sleep(time.Second + 10*time.Millisecond + 1)
		o.alarm.Stop()

		var want []int64
		for i := range int64(burstTicks + 1) {
			want = append(want, int64(time.Second)+i)
		}
		for i := range int64(20) {
			want = append(want, int64(time.Second)+(i+1)*spacing)
		}
		assert.Equal(t, want, got)
	})
}

func TestOverdueWorkIsNotSpaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int64
		o := newSpacedOwner(func(now int64) int64 {
			if got = append(got, now); len(got) == 100 {
				return Never
			}
			return now
		})
		o.alarm.BringForward(1000)
		time.Sleep(time.Second)
		o.alarm.Stop()
		require.Len(t, got, 100)
		assert.EqualValues(t, 1000, got[99])
	})
}

func TestAnAlarmWorksWithoutDescriptorsAndRecovers(t *testing.T) {
	const childVariable = "ALARM_TEST_CHILD"
	if os.Getenv(childVariable) == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childVariable+"=1")
		out, err := child.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), "--- PASS: "+t.Name())
		return
	}

	o, ticks := newReportingOwner()
	defer o.alarm.Stop()
	release := useUpDescriptors(t)
	start := time.Now()
	for range 20 {
		at := o.tickIn(time.Millisecond)
		require.GreaterOrEqual(t, receive(t, ticks), at)
	}
	release()

	eventually(t, "a descriptor", func() bool {
		another, _ := newReportingOwner()
		defer another.alarm.Stop()
		another.tickIn(time.Minute)
		return len(timerfds(t)) == 1
	})
	assert.GreaterOrEqual(t, time.Since(start), reopenAfter, "it tried again without a pause")
}

func useUpDescriptors(t *testing.T) (release func()) {
	t.Helper()
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 32, Max: 32}))
	var taken []int
	for {
		fd, err := syscall.Dup(syscall.Stdout)
		if err != nil {
			require.ErrorIs(t, err, syscall.EMFILE)
			break
		}
		taken = append(taken, fd)
	}
	return func() {
		for _, fd := range taken {
			require.NoError(t, syscall.Close(fd))
		}
	}
}
