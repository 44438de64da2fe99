package alarm

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// hasWakeups reports whether this system needs, and has, a way to wake the runtime on time.
const hasWakeups = true

// reopenAfter is how long the process does without a timerfd after it failed to get one.
const reopenAfter = time.Second

// wakeups makes the runtime's timers punctual.
//
// An idle Go process waits for its next timer in epoll_wait, in whole milliseconds, and so runs
// the timer up to a millisecond late. A timerfd that is registered with the runtime's poller ends
// that wait when it expires, and the runtime then finds its timer due. Nothing reads the timerfd:
// the registration is edge-triggered, and setting the timerfd again clears its readiness.
//
// Every tick still comes from a runtime timer, so a wake-up that is lost costs only punctuality.
// All alarms share one timerfd, which is open only while one of them has a wake-up.
var wakeups = wakeupSet{epoch: time.Now()}

type wakeupSet struct {
	epoch time.Time // instants are nanoseconds since then

	mu       sync.Mutex // guards the fields below
	instants []int64    // in order
	file     *os.File   // nil while the timerfd is closed
	fd       uintptr
	setFor   int64 // the instant for which the timerfd was last set
	reopenAt int64
}

// wakeup is an alarm's entry in wakeups. The zero wakeup is not in the set.
type wakeup struct{ at int64 }

// set wakes the runtime once delay has passed, in place of any earlier request. The caller resets its
// runtime timer first: if the timerfd expired before that timer, the runtime would wait another millisecond.
func (w *wakeup) set(delay time.Duration) { w.move(wakeups.now() + int64(max(delay, 1))) }

// hold withdraws the request but keeps the timerfd open, since another request is likely to follow.
func (w *wakeup) hold() {
	if w.at != 0 {
		w.move(Never)
	}
}

// clear withdraws the request, and closes the timerfd if no other alarm needs it.
func (w *wakeup) clear() {
	if w.at != 0 {
		w.move(0)
	}
}

func (w *wakeup) move(to int64) {
	wakeups.replace(w.at, to)
	w.at = to
}

func (s *wakeupSet) now() int64 { return int64(time.Since(s.epoch)) }

// replace removes one instant and adds another. Zero stands for none.
func (s *wakeupSet) replace(from, to int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, found := slices.BinarySearch(s.instants, from); found {
		s.instants = slices.Delete(s.instants, i, i+1)
	}
	if to != 0 {
		i, _ := slices.BinarySearch(s.instants, to)
		s.instants = slices.Insert(s.instants, i, to)
	}
	if len(s.instants) == 0 {
		s.close()
	} else if first := s.instants[0]; first != Never && first != s.setFor && !inBubble() && s.open() {
		s.setTimerfd(first)
	}
}

// open reports whether the timerfd is open, after opening it if necessary.
func (s *wakeupSet) open() bool {
	const clockMonotonic = 1 // the clock of the runtime's timers
	if s.file != nil || s.now() < s.reopenAt {
		return s.file != nil
	}
	fd, _, errno := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, clockMonotonic, syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errno != 0 {
		s.reopenAt = s.now() + int64(reopenAfter)
		return false
	}
	s.fd = fd
	s.file = os.NewFile(fd, "timerfd") // registers a non-blocking descriptor with the poller
	return true
}

func (s *wakeupSet) close() {
	if s.file != nil {
		_ = s.file.Close()
		s.file = nil
		s.setFor = 0
	}
}

// setTimerfd makes a raw system call, since it cannot block and an ordinary one may wake the runtime's monitor thread.
func (s *wakeupSet) setTimerfd(at int64) {
	var spec struct{ interval, value syscall.Timespec }
	spec.value = syscall.NsecToTimespec(max(at-s.now(), 1)) // zero would disarm it
	_, _, _ = syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, s.fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	s.setFor = at
}
