package scheduler

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/trigger"
)

func TestBadInputIsRefusedAndLeavesNothing(t *testing.T) {
	soon := trigger.After(0)
	for _, c := range []struct {
		trigger trigger.Trigger
		option  Option
		want    string
	}{
		{nil, Option{}, "nil"},
		{trigger.FixedRate(0), Option{}, "period"},
		{trigger.StartAfter(trigger.FixedDelay(-second), hour), Option{}, "-1s"},
		{trigger.Cron("0 75 * * * *"), Option{}, "minute 75"},
		{triggerFunc(func(trigger.State) (time.Time, bool) { panic("bad trigger") }), Option{}, "bad trigger"},
		{soon, Timeout(-second), "Timeout: -1s is negative"},
		{soon, Grace(-second), "Grace: -1s is negative"},
		{soon, Concurrency(0), "Concurrency: 0 is less than 1"},
		{soon, OnOverlap(3), "OnOverlap: 3 is not"},
		{soon, OnMisfire(-1), "OnMisfire: -1 is not"},
		{soon, Retry(RetryPolicy{}), "Retry: Attempts 0"},
		{soon, Retry(RetryPolicy{Attempts: 2, Delay: -1}), "Retry: Delay -1ns"},
		{soon, Retry(RetryPolicy{Attempts: 2, MaxDelay: -1}), "Retry: MaxDelay -1ns"},
	} {
		virtually(t, Config{MaxTasks: 1}, func(r *rig) {
			task, err := r.Schedule(c.trigger, r.quick("refused"), Name("n"), c.option)
			require.ErrorContains(r.t, err, c.want)
			assert.Nil(r.t, task)
			r.after(hour, nothing, Name("n"))
			r.want()
		})
	}
	virtually(t, Config{}, func(r *rig) {
		_, err := r.After(0, nil)
		require.ErrorContains(r.t, err, "nil job")
		_, err = r.Schedule(trigger.FixedRate(second), nil)
		require.ErrorContains(r.t, err, "nil job")
		_, err = Call[int](r.Scheduler, 0, nil)
		require.ErrorContains(r.t, err, "nil job")
		assert.Zero(r.t, r.Stats().Tasks)
	})
}

func TestATriggerThatIsNeverDueGivesAnEndedTask(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		r.wantResult(r.add(trigger.Cron("0 0 0 1 1 ? 1999"), r.quick("never"), Name("old")), ErrMissed)
		assert.Contains(r.t, r.logged(), `never due" task=old`)
		assert.Zero(r.t, r.Stats().Tasks)
	})
}

func TestANameIsUniqueAmongLiveTasks(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		first := r.after(second, nothing, Name("report"))
		_, err := r.Schedule(trigger.FixedRate(second), r.quick("second"), Name("report"))
		require.ErrorIs(r.t, err, ErrDuplicate)
		require.ErrorContains(r.t, err, `"report"`)
		found, _ := r.Task("report")
		assert.Same(r.t, first, found)

		r.after(hour, nothing, Name(""))
		r.after(hour, nothing, Name(""))
		r.until(second)
		for _, name := range []string{"report", ""} {
			_, ok := r.Task(name)
			assert.False(r.t, ok)
		}
		r.after(second, nothing, Name("report"))
		r.want()
	})
}

func TestMaxTasksCountsLiveTasks(t *testing.T) {
	virtually(t, Config{MaxTasks: 2}, func(r *rig) {
		r.after(second, nothing)
		repeating := r.add(trigger.FixedRate(second), nothing)
		_, err := r.After(0, nothing)
		require.ErrorIs(r.t, err, ErrFull)

		repeating.Cancel()
		r.until(second)
		r.after(hour, nothing)
		r.after(hour, nothing)
		_, err = r.After(0, nothing, Name("third"))
		require.ErrorIs(r.t, err, ErrFull)
		_, ok := r.Task("third")
		assert.False(r.t, ok)
	})
}

func TestTasksYieldsEveryLiveTaskAndAllowsChanges(t *testing.T) {
	virtually(t, Config{Workers: 2}, func(r *rig) {
		canceled := r.add(trigger.FixedRate(hour), r.job("canceled", minute, nil))
		r.until(1)
		canceled.Cancel()
		paused := r.add(trigger.Cron("0 0 1 * * ?"), nothing)
		paused.Pause()
		want := []*Task{paused, r.after(0, r.job("running", minute, nil)), r.after(1, nothing)}
		for i := range 500 {
			want = append(want, r.after(ms<<(i%40), nothing))
		}
		r.until(2)
		got := map[*Task]int{}
		for task := range r.Tasks() {
			got[task]++
		}
		assert.Len(r.t, got, len(want))
		assert.False(r.t, slices.ContainsFunc(want, func(task *Task) bool { return got[task] != 1 }))

		for range r.Tasks() {
			break
		}
		for task := range r.Tasks() {
			task.Cancel()
		}
		assert.Empty(r.t, slices.Collect(r.Tasks()))
	})
}

func TestInfoFollowsATask(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		task := r.add(trigger.FixedRate(minute), r.job("poll", second, errBoom), Name("poll"), Group("io"))
		r.until(minute)
		want := Info{
			Name: "poll", Group: "io", Trigger: "@rate 1m", Next: r.start.Add(2 * minute),
			Running: 1, Runs: 2, Failures: 1, LastRun: r.start.Add(minute), LastErr: errBoom,
		}
		assert.Equal(r.t, want, task.Info())

		task.Cancel()
		r.wantResult(task, ErrCanceled)
		want.Next, want.Running, want.Failures = time.Time{}, 0, 2
		assert.Equal(r.t, want, task.Info())

		custom := triggerFunc(trigger.After(hour).Next)
		assert.Equal(r.t, "scheduler.triggerFunc", r.add(custom, nothing).Info().Trigger)
	})
}

func TestInfoOfACompactOneShot(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		due := r.start.Add(30 * minute)
		for text, trig := range map[string]trigger.Trigger{
			"@after 30m":                    trigger.After(30 * minute),
			"@at 2000-01-01T08:30:00+08:00": trigger.At(due.In(time.FixedZone("", 8*3600))),
		} {
			info := r.add(trig, r.job("order", second, nil), Group("orders")).Info()
			assert.True(r.t, info.Next.Equal(due))
			assert.Equal(r.t, Info{Group: "orders", Trigger: text, OneShot: true, Next: info.Next}, info)
		}
		r.until(30 * minute)
		tasks := slices.Collect(r.Tasks())
		require.Len(r.t, tasks, 2)
		for _, running := range []int{1, 0} {
			for _, task := range tasks {
				info := task.Info()
				assert.Equal(r.t, []int{running, 1, 0}, []int{info.Running, info.Runs, info.Failures})
				assert.True(r.t, info.Next.IsZero() && info.LastRun.Equal(due))
				assert.False(r.t, running == 0 && task.Wait(r.t.Context()) != nil)
			}
			r.until(hour)
		}
	})
}

func TestAOneShotIsOneSmallAllocation(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(Task{}), uintptr(64))

	s := New(Config{})
	defer func() { require.NoError(t, s.Shutdown(t.Context())) }()
	after, at := trigger.After(hour), trigger.At(time.Now().Add(hour))
	for name, schedule := range map[string]func() (*Task, error){
		"After":          func() (*Task, error) { return s.After(hour, nothing) },
		"options":        func() (*Task, error) { return s.After(hour, nothing, Group("orders"), Timeout(second)) },
		"Schedule After": func() (*Task, error) { return s.Schedule(after, nothing) },
		"Schedule At":    func() (*Task, error) { return s.Schedule(at, nothing) },
	} {
		assert.InDelta(t, 1, testing.AllocsPerRun(200, func() {
			if task, err := schedule(); err != nil || !task.Cancel() {
				t.Fail()
			}
		}), 0, name)
	}
}

func TestRunningAOneShotAllocatesNothing(t *testing.T) {
	virtually(t, Config{Workers: 1}, func(r *rig) {
		job := func(ctx context.Context) error {
			if _, ok := RunFrom(ctx); !ok {
				return errBoom
			}
			return ctx.Err()
		}
		assert.InDelta(r.t, 1, allocationsPerOneShot(r, job), 0.05, "beyond the tasks, only a worker may be allocated")
	})
}

// allocationsPerOneShot counts from After to the end of the run.
func allocationsPerOneShot(r *rig, job Job, opts ...Option) float64 {
	const batch = 1000
	perBatch := testing.AllocsPerRun(3, func() {
		for range batch {
			_, _ = r.After(second, job, opts...)
		}
		time.Sleep(2 * second)
	})
	assert.Zero(r.t, r.Stats().Tasks)
	assert.Empty(r.t, r.logged())
	return perBatch / batch
}

func TestASubscriberCostsAOneShotNoAllocation(t *testing.T) {
	virtually(t, Config{Workers: 1}, func(r *rig) {
		var events atomic.Int64
		r.Subscribe(func(Event) { events.Add(1) })
		assert.InDelta(r.t, 1, allocationsPerOneShot(r, nothing), 0.05)
		assert.Positive(r.t, events.Load())
	})
}

func TestATimeoutThatIsNotReachedCostsOneAllocation(t *testing.T) {
	virtually(t, Config{Workers: 1}, func(r *rig) {
		job := func(ctx context.Context) error {
			if _, ok := ctx.Deadline(); !ok {
				return errBoom
			}
			return ctx.Err()
		}
		assert.InDelta(r.t, 2, allocationsPerOneShot(r, job, Timeout(minute)), 0.05, "the task and its attempt")
	})
}

func TestRescheduleKeepsAPendingOneShotAt64Bytes(t *testing.T) {
	s := New(Config{})
	defer func() { require.NoError(t, s.Shutdown(t.Context())) }()
	task, err := s.After(hour, nothing, Group("orders"))
	require.NoError(t, err)

	// These move the task both ways on each clock, and from each clock to the other.
	now := time.Now()
	triggers := []trigger.Trigger{
		trigger.After(2 * hour), trigger.After(hour),
		trigger.At(now.Add(hour)), trigger.At(now.Add(3 * hour)), trigger.At(now.Add(2 * hour).UTC()),
	}
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for _, trig := range triggers {
			if task.Reschedule(trig) != nil {
				t.Fail()
			}
		}
	}))
	assert.Nil(t, task.expanded)
	assert.WithinDuration(t, now.Add(2*hour), task.Info().Next, 0)
}

func TestAFiringIsOneSmallAllocation(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(attempt{}), uintptr(80))

	virtually(t, Config{Workers: 1}, func(r *rig) {
		const tasks = 1000
		for range tasks {
			r.add(trigger.Cron("* * * * * ?"), nothing)
		}
		time.Sleep(1500 * ms)
		assert.InDelta(r.t, tasks, testing.AllocsPerRun(3, func() { time.Sleep(second) }), 50)
	})
}

type scheduleFunc func(time.Time) time.Time

func (f scheduleFunc) Next(t time.Time) time.Time { return f(t) }

func TestAUsersScheduleMayCallTheScheduler(t *testing.T) {
	virtually(t, Config{}, func(r *rig) {
		task := r.add(trigger.FromSchedule(scheduleFunc(func(after time.Time) time.Time {
			r.Stats() // takes every partition's lock
			return after.Add(second)
		})), nothing)
		r.until(3 * second)
		assert.Equal(r.t, 3, task.Info().Runs)
	})
}

func TestTheCoreLinksNoModuleButRobfigCron(t *testing.T) {
	const module = "github.com/tickwheel/tickwheel"
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}",
		module+"/cronexpr", module+"/trigger", module+"/pool", module+"/scheduler").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(out))
	require.Contains(t, packages, module+"/internal/wheel")
	for _, path := range packages {
		assert.Regexp(t, fmt.Sprintf(`^(github.com/robfig/cron/v3|%s/(cronexpr|trigger|pool|scheduler|internal/.+))$`, module), path)
	}
}

func TestNamesGiveTheirMemoryBack(t *testing.T) {
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	virtually(t, Config{}, func(r *rig) {
		kept := r.after(hour, nothing, Name("kept"))
		before := liveBytes()
		for i := range 50_000 {
			r.after(hour, nothing, Name(fmt.Sprint("order ", i)))
		}
		for task := range r.Tasks() {
			if task != kept {
				task.Cancel()
			}
		}
		assert.Less(r.t, liveBytes()-before, int64(200_000))
		found, _ := r.Task("kept")
		assert.Same(r.t, kept, found)
	})
}
