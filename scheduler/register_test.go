package scheduler_test

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tickwheel/tickwheel/scheduler"
)

// tagBubble runs test in virtual time, which starts at midnight UTC.
func tagBubble(t *testing.T, cfg scheduler.Config, test func(*testing.T, *scheduler.Scheduler)) {
	synctest.Test(t, func(t *testing.T) {
		cfg.Location, cfg.Logger = time.UTC, slog.New(slog.DiscardHandler)
		s := scheduler.New(cfg)
		defer func() { assert.NoError(t, s.Shutdown(context.Background())) }()
		test(t, s)
	})
}

func tagConfig(values map[string]string) scheduler.RegisterOption {
	return scheduler.Lookup(func(key string) (string, bool) {
		value, ok := values[key]
		return value, ok
	})
}

// tagOnFunc returns a struct whose one field, Run, holds fn under the tag.
func tagOnFunc(tag string, fn any) any {
	field := reflect.StructField{Name: "Run", Type: reflect.TypeOf(fn), Tag: reflect.StructTag(tag)}
	target := reflect.New(reflect.StructOf([]reflect.StructField{field}))
	target.Elem().Field(0).Set(reflect.ValueOf(fn))
	return target.Interface()
}

func tagNames(tasks []*scheduler.Task) (names []string) {
	for _, task := range tasks {
		names = append(names, task.Info().Name)
	}
	return names
}

// tagLog notes the virtual time of day at which things happen.
type tagLog struct {
	mu    sync.Mutex // guards lines
	lines []string
}

func (l *tagLog) note(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, strings.TrimSpace(time.Now().UTC().Format(time.TimeOnly)+" "+what))
}

func (l *tagLog) after(d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines
}

type tagBilling struct {
	_ scheduler.Scheduled `method:"Settle" cron:"${billing.cron:0 0 9 * * ?}" zone:"Asia/Shanghai"`
	_ scheduler.Scheduled `method:"Settle" cron:"0 30 1 1 * ?"`
	_ scheduler.Scheduled `method:"Poll" fixedDelay:"1h" initialDelay:"10s"`
	_ scheduler.Scheduled `method:"Warm" initialDelay:"5000"`

	Flush func() `json:"-" fixedRate:"PT50M"`
	Other func() `json:"-" name:"not a task"`

	tagLog
}

func (b *tagBilling) Settle(context.Context) error { b.note("settle"); return nil }
func (b *tagBilling) Poll(context.Context)         { b.note("poll"); time.Sleep(time.Minute) }
func (b *tagBilling) Warm() error                  { b.note("warm"); return errTagCold }

var errTagCold = errors.New("cold")

func newTagBilling() *tagBilling {
	b := new(tagBilling)
	b.Flush = func() { b.note("flush") }
	return b
}

func TestRegisterRunsEveryKindOfFunction(t *testing.T) {
	tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
		b := newTagBilling()
		tasks, err := s.Register(b, tagConfig(nil))
		require.NoError(t, err)
		assert.Equal(t, []string{
			"tagBilling.Settle", "tagBilling.Settle#2", "tagBilling.Poll", "tagBilling.Warm", "tagBilling.Flush",
		}, tagNames(tasks))
		assert.Equal(t, []string{
			"00:00:00 flush", "00:00:05 warm", "00:00:10 poll", "00:50:00 flush",
			"01:00:00 settle", "01:01:10 poll", "01:30:00 settle",
		}, b.after(95*time.Minute))
		assert.ErrorIs(t, tasks[3].Wait(t.Context()), errTagCold, "initialDelay alone runs once")
	})
}

func TestRegisterSwitchesATaskOffFromTheEnvironment(t *testing.T) {
	t.Setenv("BILLING_CRON", "-")
	tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
		b := newTagBilling()
		tasks, err := s.Register(b, scheduler.RegisterOption{}, scheduler.Lookup(nil))
		require.NoError(t, err)
		assert.Equal(t, []string{"tagBilling.Settle#2", "tagBilling.Poll", "tagBilling.Warm", "tagBilling.Flush"}, tagNames(tasks))
		assert.NotContains(t, b.after(2*time.Hour), "01:00:00 settle")

		for _, key := range []string{"cron", "fixedRate", "fixedDelay", "trigger", "initialDelay"} {
			tasks, err := s.Register(tagOnFunc(key+`:" - " timeout:"${tags.unset}"`, (func())(nil)))
			assert.NoError(t, err, key)
			assert.Empty(t, tasks, key)
		}
	})
}

func TestRegisterReadsTriggers(t *testing.T) {
	config := tagConfig(map[string]string{"hour": "9", "rate": " 2 s\n", "zone": "asia/tokyo"})
	for tag, want := range map[string]string{
		`fixedRate:"5000"`:                                  "@rate 5s",
		`fixedRate:"${rate}" initialDelay:"0"`:              "@rate 2s; startAfter=0s",
		`fixedDelay:"pt1m" initialDelay:"250"`:              "@delay 1m; startAfter=250ms",
		`initialDelay:"P1D"`:                                "@after 24h",
		`cron:"@every 1h"`:                                  "@every 1h",
		`cron:"0 0 ${hour} * * ?" zone:"${zone}"`:           "TZ=Asia/Tokyo 0 0 9 * * ?",
		`cron:"@daily" zone:"${other:}" initialDelay:"1m"`:  "@daily; startAfter=1m",
		`cron:"TZ=UTC @daily" zone:"UTC"`:                   "TZ=UTC @daily",
		`cron:"${other:quartz:0 0 9 ? * 2}" zone:"UTC"`:     "TZ=UTC quartz:0 0 9 ? * 2",
		`cron:"${other:}" fixedRate:"${rate:}"`:             "@rate 2s",
		`trigger:"@daily; except=SAT" zone:"Asia/Shanghai"`: "TZ=Asia/Shanghai @daily; except=SAT",
		`trigger:"@rate 1h; jitter=5m"`:                     "@rate 1h; jitter=5m",
	} {
		tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
			tasks, err := s.Register(tagOnFunc(tag, func() {}), config)
			require.NoError(t, err, tag)
			assert.Equal(t, want, tasks[0].Info().Trigger, tag)
		})
	}
}

func TestRegisterAppliesOptions(t *testing.T) {
	// The job fails after 25 s, or when its context ends. A row lists the seconds
	// at which attempts start within the first 55.
	for tag, want := range map[string]string{
		`fixedRate:"10s"`:                                                            "00 25 50",
		`fixedRate:"10s" timeout:"12s"`:                                              "00 12 24 36 48",
		`fixedRate:"10s" concurrency:"3"`:                                            "00 10 20 30 40 50",
		`fixedRate:"10s" overlap:"Skip"`:                                             "00 30",
		`fixedRate:"20s" onOverlap:"replace"`:                                        "00 20 40",
		`fixedRate:"20s" misfire:"skip" grace:"1s"`:                                  "00 40",
		`fixedRate:"20s" onMisfire:"MISFIRE_SKIP"`:                                   "00 25",
		`initialDelay:"0" timeout:"1s" retry:"4" retryDelay:"2s" retryMaxDelay:"5s"`: "00 03 08 14",
	} {
		tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
			var log tagLog
			_, err := s.Register(tagOnFunc(tag, scheduler.Job(func(ctx context.Context) error {
				log.note("")
				select {
				case <-ctx.Done():
				case <-time.After(25 * time.Second):
				}
				return errTagCold
			})))
			require.NoError(t, err, tag)
			assert.Equal(t, want, strings.ReplaceAll(strings.Join(log.after(55*time.Second), " "), "00:00:", ""), tag)
		})
	}
}

func TestRegisterReplaysMisfiresUnderItsNameAndGroup(t *testing.T) {
	tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
		s.Pause()
		_, err := s.Register(tagOnFunc(`fixedRate:"1m" misfire:"run-all" name:"${n:sync}" group:"io"`, func() {}), tagConfig(nil))
		require.NoError(t, err)
		time.Sleep(150 * time.Second)
		s.Resume()
		synctest.Wait()
		task, ok := s.Task("sync")
		require.True(t, ok)
		assert.Equal(t, "io", task.Info().Group)
		assert.Equal(t, 3, task.Info().Runs)
	})
}

type tagBase struct {
	_     scheduler.Scheduled `method:"Ping" initialDelay:"1s"`
	Sweep func()              `initialDelay:"2s"`
	*tagService
	log *tagLog
}

func (b *tagBase) Ping() { b.log.note("ping") }

type tagService struct {
	*tagBase
	*sync.Mutex
	scheduler.Scheduled `method:"Report" initialDelay:"3s"`
}

func (s tagService) Report() { s.log.note("report") }

func TestRegisterSearchesEmbeddedStructs(t *testing.T) {
	tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
		var log tagLog
		tasks, err := s.Register(tagService{tagBase: &tagBase{log: &log, Sweep: func() { log.note("sweep") }}})
		require.NoError(t, err)
		assert.Equal(t, []string{"tagService.Ping", "tagService.Sweep", "tagService.Report"}, tagNames(tasks))
		assert.Equal(t, []string{"00:00:01 ping", "00:00:02 sweep", "00:00:03 report"}, log.after(time.Minute))

		_, err = s.Register(&tagService{})
		assert.ErrorContains(t, err, "tagBase.Sweep: the embedded pointer that leads to it is nil")
	})
}

func TestRegisterIsAllOrNothing(t *testing.T) {
	for name, row := range map[string]struct {
		maxTasks int
		before   func(*scheduler.Scheduler) error
		config   map[string]string
		want     error
	}{
		"mistake":  {config: map[string]string{"second": "first"}, want: scheduler.ErrDuplicate},
		"MaxTasks": {maxTasks: 1, want: scheduler.ErrFull},
		"shutdown": {want: scheduler.ErrShutdown, before: func(s *scheduler.Scheduler) error { return s.Shutdown(context.Background()) }},
		"live name": {want: scheduler.ErrDuplicate, before: func(s *scheduler.Scheduler) error {
			_, err := s.After(time.Hour, func(context.Context) error { return nil }, scheduler.Name("second"))
			return err
		}},
	} {
		tagBubble(t, scheduler.Config{MaxTasks: row.maxTasks}, func(t *testing.T, s *scheduler.Scheduler) {
			if row.before != nil {
				require.NoError(t, row.before(s))
			}
			before := s.Stats()
			var log tagLog
			run := func() { log.note("ran") }
			tasks, err := s.Register(struct {
				First  func() `fixedRate:"1s" name:"first"`
				Second func() `initialDelay:"0" name:"${second:second}"`
			}{run, run}, tagConfig(row.config))
			assert.ErrorIs(t, err, row.want, name)
			assert.Nil(t, tasks, name)
			assert.Empty(t, log.after(time.Minute), name)
			assert.Equal(t, before, s.Stats(), name)
			_, found := s.Task("first")
			assert.False(t, found, name)
		})
	}
}

func TestRegisterRacingWithItselfAdmitsOneWholeStruct(t *testing.T) {
	tagBubble(t, scheduler.Config{}, func(t *testing.T, s *scheduler.Scheduler) {
		var log tagLog
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				_, err := s.Register(struct {
					A, B func() `fixedRate:"1h"`
				}{func() { log.note("a") }, func() { log.note("b") }})
				if err != nil {
					assert.ErrorIs(t, err, scheduler.ErrDuplicate)
				}
			})
		}
		wg.Wait()
		assert.ElementsMatch(t, []string{"00:00:00 a", "00:00:00 b"}, log.after(time.Minute))
	})
}
