// Package loglimit keeps a flood of failures from filling the log. Past a fixed
// rate, failures are counted, and one line sums them up.
package loglimit

import (
	"log/slog"
	"sync"
	"time"
)

const (
	window            = 10 * time.Second // opened by the first failure after the previous window
	maxLines          = 100              // in one window
	maxLinesPerSource = 50               // in one window, so that one source cannot hide the others
)

// Limiter decides which failures get a log line of their own. It is safe for
// concurrent use, and has a timer only while a summary is pending.
type Limiter struct {
	logger  func() *slog.Logger
	message string

	mu            sync.Mutex // guards the fields below
	windowEnd     time.Time
	lines         int            // allowed in this window
	linesBySource map[string]int // has at most maxLines entries
	pending       *summary       // counts what this window has held back; nil if nothing
	timer         *time.Timer    // writes pending at windowEnd
	allWritten    chan struct{}  // closed once every summary so far has been written
}

// New returns a limiter that writes its summaries to logger(), at level Error,
// with the given message.
func New(logger func() *slog.Logger, message string) *Limiter {
	return &Limiter{logger: logger, message: message}
}

// Allow reports whether a failure gets its own line. If not, the failure is
// counted in the summary that is written when the window ends. The source is
// the task's name, else its group, else "". A log handler may call Allow.
func (l *Limiter) Allow(source string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if !now.Before(l.windowEnd) {
		l.windowEnd = now.Add(window)
		l.lines = 0
		l.linesBySource = map[string]int{}
		l.pending = nil // The old summary's timer is due, and will write it.
	}
	if l.lines < maxLines && l.linesBySource[source] < maxLinesPerSource {
		l.lines++
		l.linesBySource[source]++
		return true
	}
	if l.pending == nil {
		l.startSummary(l.windowEnd.Sub(now))
	}
	l.pending.add(source)
	return false
}

// startSummary sets a new pending summary, which is written after the delay.
// The timer's goroutine is the only one to call the logger, so a logger that
// calls runtime.Goexit ends no goroutine of the caller's.
func (l *Limiter) startSummary(delay time.Duration) {
	s := &summary{bySource: map[string]int{}}
	earlierWritten := l.allWritten
	written := make(chan struct{})
	l.pending = s
	l.allWritten = written
	l.timer = time.AfterFunc(delay, func() {
		defer close(written)
		l.mu.Lock()
		if l.pending == s {
			l.pending = nil
		}
		l.mu.Unlock()
		if earlierWritten != nil {
			<-earlierWritten
		}
		s.write(l.logger, l.message)
	})
}

// Flush writes the pending summary now, if there is one, and waits until every
// summary so far has been written. The limiter stays usable, and the window
// goes on. A log handler must not call Flush, which would wait for that handler.
func (l *Limiter) Flush() {
	l.mu.Lock()
	if l.pending != nil && l.timer.Stop() {
		l.timer.Reset(0)
	}
	l.pending = nil
	allWritten := l.allWritten
	l.mu.Unlock()
	if allWritten != nil {
		<-allWritten
	}
}
