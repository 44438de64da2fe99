package loglimit

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/tickwheel/tickwheel/internal/workers"
)

const (
	maxSourcesCounted = 1000
	maxSourcesShown   = 5
)

// summary counts the failures that got no line of their own.
type summary struct {
	count    int64
	bySource map[string]int // has at most maxSourcesCounted entries
}

// add counts a failure. The total is always exact. The counts by source are
// exact up to maxSourcesCounted sources. Beyond that they are the lower bounds
// of the Misra-Gries algorithm, each short by at most 0.1% of the total, so the
// source of a flood is named however many other sources came before it.
func (s *summary) add(source string) {
	s.count++
	if source == "" {
		return
	}
	if s.bySource[source] > 0 || len(s.bySource) < maxSourcesCounted {
		s.bySource[source]++
		return
	}
	for other := range s.bySource {
		s.bySource[other]--
		if s.bySource[other] == 0 {
			delete(s.bySource, other)
		}
	}
}

// write logs the summary. If the logger fails, there is nowhere left to report that.
func (s *summary) write(logger func() *slog.Logger, message string) {
	attrs := []any{"count", s.count}
	if len(s.bySource) > 0 {
		attrs = append(attrs, "sources", s.topSources())
	}
	workers.Guard(func() { logger().Error(message, attrs...) }, func(*workers.PanicError) {})
}

// topSources lists the sources with the most failures, as in "sync (950), mail (3)".
func (s *summary) topSources() string {
	sources := slices.SortedFunc(maps.Keys(s.bySource), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.bySource[b], s.bySource[a]), cmp.Compare(a, b))
	})
	var shown []string
	for _, source := range sources[:min(len(sources), maxSourcesShown)] {
		shown = append(shown, fmt.Sprintf("%s (%d)", source, s.bySource[source]))
	}
	return strings.Join(shown, ", ")
}
