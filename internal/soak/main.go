// Soak puts one scheduler under mixed load on the real clock, and checks every run. It
// fails if a run is early, lost or doubled, or if the heap or the number of goroutines
// grows.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
)

const (
	workers        = 256
	clientsPerKind = 8
	samples        = 20
)

func main() {
	duration := flag.Duration("duration", 20*time.Minute, "how long to keep up the load")
	flag.Parse()
	log.SetFlags(0)
	if err := soak(*duration); err != nil {
		log.Fatal(err)
	}
}

func soak(duration time.Duration) error {
	before := runtime.NumGoroutine()
	tr := &tracker{Scheduler: scheduler.New(scheduler.Config{Workers: workers, Logger: slog.New(slog.DiscardHandler)})}
	ctx, stop := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	repeat := func(round func(*tracker)) {
		clients.Go(func() {
			for ctx.Err() == nil {
				round(tr)
			}
		})
	}
	repeat(scheduleDistant(tr))
	for _, scenario := range scenarios {
		for range clientsPerKind {
			repeat(scenario)
		}
	}
	repeat(operate)
	mostGoroutines := before + len(scenarios)*clientsPerKind + workers + 16 // a few are always starting or exiting

	var heaps []uint64
	for i := 1; i <= samples; i++ {
		time.Sleep(duration / samples)
		heaps = append(heaps, liveHeap())
		goroutines := runtime.NumGoroutine()
		fmt.Printf("%8v  %10d tasks  %10d attempts  %6.1f MB  %4d goroutines\n",
			duration/samples*time.Duration(i), tr.tasks.Load(), tr.attempts.Load(), float64(heaps[i-1])/1e6, goroutines)
		check(goroutines <= mostGoroutines, "%d goroutines, more than %d", goroutines, mostGoroutines)
	}
	stop()
	clients.Wait()

	early, late := median(heaps[samples/4:samples/2]), median(heaps[samples*3/4:])
	check(late <= early+early/4, "the heap grew from %d to %d bytes", early, late)
	check(tr.Stats().Tasks == distantTasks, "%d tasks are live, not %d", tr.Stats().Tasks, distantTasks)
	if err := tr.Shutdown(context.Background()); err != nil {
		return err
	}
	for deadline := time.Now().Add(lostAfter); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		check(time.Now().Before(deadline), "%d goroutines are left", runtime.NumGoroutine()-before)
	}
	check(tr.attempts.Load() == tr.expected.Load(), "%d attempts were made, and %d expected", tr.attempts.Load(), tr.expected.Load())
	fmt.Printf("ok: %d tasks and %d attempts; none early, lost or doubled\n", tr.tasks.Load(), tr.attempts.Load())
	return nil
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func median(values []uint64) uint64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func upTo(d time.Duration) time.Duration { return rand.N(d) }

func oneIn(n int) bool { return rand.N(n) == 0 }
