package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/prom"
	"github.com/tickwheel/tickwheel/trigger"
)

// The workloads in this file have all their tasks due at one instant.

func burstDue(side string, size int) time.Time { return time.Now().Add(leadFor(side, size)).Round(0) }

// timeBurst calls add for each task, and then start. Add schedules a job for due that calls
// ran(id). The job's closure is the benchmark's own, so it is left out of the allocations.
func timeBurst(due time.Time, size int, add func(ran func(id int), id int), start func()) (figures, error) {
	counter := newRunCounter(size)
	var reached atomic.Bool // once one job has seen the due time, no later one is early
	ran := func(id int) {
		if !reached.Load() {
			if time.Now().Before(due) {
				counter.early.Store(true)
			} else {
				reached.Store(true)
			}
		}
		counter.ran(id)
	}
	before := readMetric(allocatedObjects)
	for id := range size {
		add(ran, id)
	}
	loaded := readMetric(allocatedObjects)
	start()
	end, err := counter.wait()
	return figures{
		"ms":        millis(end.Sub(due)),
		"rss":       peakRSS() / 1e6,
		"addAllocs": (loaded-before)/float64(size) - 1,
		"allocs":    (readMetric(allocatedObjects) - loaded) / float64(size),
	}, err
}

func burst(name string, size int) (figures, error) { return burstOn(newTimers(name, 0), name, size) }

func burstOn(side timers, name string, size int) (figures, error) {
	due := burstDue(name, size)
	add := side.at(due)
	return timeBurst(due, size, func(ran func(int), id int) { add(jobFor(name, ran, id)) }, side.start)
}

// observer attaches itself to a scheduler, and returns a check that it saw the runs.
type observer func(s *scheduler.Scheduler) (check func(runs int) error)

// observedBurst is a burst with an observer attached. Its peer is tickwheel without one.
func observedBurst(attach observer) func(string, int) (figures, error) {
	return func(name string, size int) (figures, error) {
		if name == "tickwheel" {
			return burst(name, size)
		}
		s := scheduler.New(scheduler.Config{})
		check := attach(s)
		got, err := burstOn(&tickwheelSide{scheduler: s}, "tickwheel", size)
		stopped := s.Shutdown(context.Background()) // waits for the last events
		return got, errors.Join(err, stopped, check(size))
	}
}

// subscribe does not count its events, since a counter that the workers share would cost more than the events.
func subscribe(s *scheduler.Scheduler) func(int) error {
	var succeeded atomic.Bool
	s.Subscribe(func(e scheduler.Event) {
		if e.Kind == scheduler.EventSuccess && !succeeded.Load() {
			succeeded.Store(true)
		}
	})
	return func(int) error {
		if !succeeded.Load() {
			return errors.New("the subscriber saw no run succeed")
		}
		return nil
	}
}

func attachProm(s *scheduler.Scheduler) func(int) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prom.New(s))
	return func(runs int) error {
		var counted uint64
		for _, family := range must(registry.Gather()) {
			if family.GetName() == "tickwheel_run_lateness_seconds" {
				counted = family.GetMetric()[0].GetHistogram().GetSampleCount()
			}
		}
		if counted != uint64(runs) {
			return fmt.Errorf("prom counted %d of %d runs", counted, runs)
		}
		return nil
	}
}

// burstWithTimeout gives each run a minute. The peer's job calls context.WithTimeout itself.
func burstWithTimeout(name string, size int) (figures, error) {
	due := burstDue(name, size)
	add := func(ran func(int), id int) {
		time.AfterFunc(time.Until(due), func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			requireDeadline(ctx)
			ran(id)
		})
	}
	if name == "tickwheel" {
		s, at, timeout := scheduler.New(scheduler.Config{}), trigger.At(due), scheduler.Timeout(time.Minute)
		add = func(ran func(int), id int) {
			must(s.Schedule(at, func(ctx context.Context) error {
				requireDeadline(ctx)
				ran(id)
				return nil
			}, timeout))
		}
	}
	return timeBurst(due, size, add, func() {})
}

func requireDeadline(ctx context.Context) {
	if _, ok := ctx.Deadline(); !ok || ctx.Err() != nil {
		log.Fatal("a run had no deadline, or had reached it")
	}
}
