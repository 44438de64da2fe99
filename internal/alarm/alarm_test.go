package alarm

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds the wait for something that must happen. It is no measure of speed.
const patience = 30 * time.Second

// owner holds an alarm as a scheduler does: each refers to the other.
type owner struct {
	alarm  *Alarm
	epoch  time.Time
	skip   atomic.Int64 // added to the clock
	onTick func(now int64) (next int64)
}

func newOwner(onTick func(now int64) (next int64)) *owner {
	o := &owner{epoch: time.Now(), onTick: onTick}
	o.alarm = New(o.elapsed, func() int64 { return o.onTick(o.elapsed()) })
	return o
}

// newReportingOwner returns an owner that sends the instant of each tick and asks for no other.
func newReportingOwner() (*owner, <-chan int64) {
	ticks := make(chan int64, 16)
	return newOwner(func(now int64) int64 { ticks <- now; return Never }), ticks
}

func (o *owner) elapsed() int64 { return int64(time.Since(o.epoch)) + o.skip.Load() }

func (o *owner) tickIn(d time.Duration) (at int64) {
	at = o.elapsed() + int64(d)
	o.alarm.BringForward(at)
	return at
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		require.FailNow(t, "nothing was received")
	}
	return value
}

func TestTicksAreExactInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var want, got []int64
		for i := range int64(100) {
			want = append(want, 1000+i) // far denser than spacing
		}
		want = append(want, int64(time.Second), int64(time.Hour)+1)
		o := newOwner(func(now int64) int64 {
			if got = append(got, now); len(got) == len(want) {
				return Never
			}
			return want[len(got)]
		})
		o.alarm.BringForward(want[0])
		time.Sleep(2 * time.Hour)
		o.alarm.Stop()
		assert.Equal(t, want, got)
	})
}

func TestBringForwardKeepsTheSoonestInstant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, ticks := newReportingOwner()
		for _, at := range []int64{300, 100, 200, Never} {
			o.alarm.BringForward(at)
		}
		time.Sleep(time.Hour)
		o.alarm.Stop()
		require.Len(t, ticks, 1)
		assert.EqualValues(t, 100, <-ticks)
	})
}

func TestBringForwardDuringATickIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int64
		o := newOwner(func(now int64) int64 {
			got = append(got, now)
			time.Sleep(10 * time.Nanosecond)
			return Never
		})
		o.alarm.BringForward(100)
		time.Sleep(105 * time.Nanosecond)
		o.alarm.BringForward(200)
		time.Sleep(time.Hour)
		o.alarm.Stop()
		assert.Equal(t, []int64{100, 200}, got)
	})
}

func TestStopWaitsForATickAndEndsTheAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ticks atomic.Int32
		o := newOwner(func(now int64) int64 {
			ticks.Add(1)
			time.Sleep(50 * time.Nanosecond)
			return now + 100
		})
		o.alarm.BringForward(100)
		time.Sleep(110 * time.Nanosecond)
		o.alarm.Stop()
		assert.EqualValues(t, 150, o.elapsed())
		o.alarm.BringForward(0)
		time.Sleep(time.Hour)
		o.alarm.Stop()
		assert.EqualValues(t, 1, ticks.Load())
	})
}

func TestTicksAreNeverEarlyInRealTime(t *testing.T) {
	o, ticks := newReportingOwner()
	defer o.alarm.Stop()
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		at := o.tickIn(time.Duration(r.Int64N(int64(2 * time.Millisecond))))
		require.GreaterOrEqual(t, receive(t, ticks), at)
	}
}

func TestBringForwardRacesWithTicksAndStop(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(8) {
		group.Go(func() {
			for round := range 25 {
				raceOneAlarm(t, seed, time.Duration(round)*40*time.Microsecond)
			}
		})
	}
	group.Wait()
}

func raceOneAlarm(t *testing.T, seed uint64, stopAfter time.Duration) {
	var ticking, stopped atomic.Bool
	o := newOwner(func(now int64) int64 {
		assert.False(t, ticking.Swap(true), "two ticks at once")
		assert.False(t, stopped.Load(), "a tick after Stop")
		ticking.Store(false)
		return now + int64(50*time.Microsecond)
	})
	var group sync.WaitGroup
	for g := range uint64(2) {
		group.Go(func() {
			r := rand.New(rand.NewPCG(seed, g))
			for range 100 {
				o.tickIn(time.Hour >> r.IntN(40))
			}
		})
		group.Go(func() {
			time.Sleep(stopAfter)
			o.alarm.Stop()
			stopped.Store(true)
		})
	}
	group.Wait()
}
