package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

// The workloads in this file let their tasks run.

// runCounter checks that each task runs once. It counts in blocks, so that the
// workers of a burst do not all contend for one counter.
type runCounter struct {
	runs   []atomic.Int32
	blocks []paddedCounter
	open   atomic.Int64 // blocks with tasks that have yet to run
	early  atomic.Bool
	end    chan time.Time // when the last task ran
}

type paddedCounter struct {
	atomic.Int64
	_ [56]byte
}

const blockSize = 64

func newRunCounter(size int) *runCounter {
	c := &runCounter{runs: make([]atomic.Int32, size), blocks: make([]paddedCounter, (size+blockSize-1)/blockSize), end: make(chan time.Time, 1)}
	for id := range size {
		c.blocks[id/blockSize].Add(1)
	}
	c.open.Store(int64(len(c.blocks)))
	return c
}

func (c *runCounter) ran(id int) {
	c.runs[id].Add(1)
	if c.blocks[id/blockSize].Add(-1) == 0 && c.open.Add(-1) == 0 {
		c.end <- time.Now()
	}
}

// wait returns when the last task ran.
func (c *runCounter) wait() (time.Time, error) {
	end := <-c.end
	time.Sleep(scaled(100 * time.Millisecond)) // for a doubled run to show
	for id := range c.runs {
		if runs := c.runs[id].Load(); runs != 1 {
			return end, fmt.Errorf("task %d ran %d times", id, runs)
		}
	}
	if c.early.Load() {
		return end, errors.New("a task ran early")
	}
	return end, nil
}

// leadFor is how far ahead a side's tasks are due, so that it has loaded them by then.
func leadFor(side string, size int) time.Duration {
	perTask := map[string]time.Duration{"netresearch": 4000, "gocron": 15000}[side]
	return scaled(time.Second) + time.Duration(size)*max(perTask, 2000)
}

// spread reports the lateness of the jobs that do not block, and the process's
// CPU time over the period in which the tasks fall due.
func spread(someBlock bool) func(string, int) (figures, error) {
	return func(name string, size int) (figures, error) {
		side, counter, r := newTimers(name, size), newRunCounter(size), seeded(0)
		blocks := func(id int) bool { return someBlock && id%100 == 0 }
		start, due, late := time.Now(), make([]time.Duration, size), make([]time.Duration, size)
		ran := func(id int) {
			if late[id] = time.Since(start) - due[id]; late[id] < 0 {
				counter.early.Store(true)
			}
			if blocks(id) {
				time.Sleep(scaled(time.Second))
			}
			counter.ran(id)
		}
		lead, period := leadFor(name, size), scaled(3*time.Second)
		for id := range size {
			due[id] = lead + time.Duration(r.Int64N(int64(period)))
			side.after(id, due[id]-time.Since(start), jobFor(name, ran, id))
		}
		side.start()
		runtime.GC()
		time.Sleep(lead - time.Since(start))
		cpu := cpuTime()
		time.Sleep(lead + period - time.Since(start))
		cpu = cpuTime() - cpu
		_, err := counter.wait()

		var others []time.Duration
		for id := range late {
			if !blocks(id) {
				others = append(others, late[id])
			}
		}
		slices.Sort(others)
		return figures{"p50": millis(quantile(others, 0.5)), "p99": millis(quantile(others, 0.99)), "cpu": millis(cpu)}, err
	}
}

// everySecond watches whole seconds of the wall clock. A run that comes early
// or a second late leaves a second without one, and so counts as missed.
func everySecond(name string, size int) (figures, error) {
	seconds := max(int64(scaled(5*time.Second)/time.Second), 1)
	side, late := newTimers(name, 0), make([]atomic.Int64, int64(size)*seconds)
	var first, extra atomic.Int64
	ran := func(id int) {
		now := time.Now()
		if second := now.Unix() - first.Load(); 0 <= second && second < seconds {
			if late[second*int64(size)+int64(id)].Swap(int64(now.Nanosecond())+1) != 0 {
				extra.Add(1)
			}
		}
	}
	for id := range size {
		side.everySecond(jobFor(name, ran, id))
	}
	side.start()
	first.Store(time.Now().Add(scaled(time.Second)).Unix() + 1)

	const margin = 10 * time.Millisecond // the quiet end of a second
	time.Sleep(time.Until(time.Unix(first.Load(), 0)) - margin)
	cpu := cpuTime()
	time.Sleep(time.Until(time.Unix(first.Load()+seconds, 0)) - margin)
	cpu = cpuTime() - cpu

	var served []time.Duration
	for i := range late {
		if ns := late[i].Load(); ns > 0 {
			served = append(served, time.Duration(ns-1))
		}
	}
	got := figures{"missed": float64(len(late) - len(served))}
	if len(served) > 0 {
		slices.Sort(served)
		got["cpu"], got["p99"] = float64(cpu)/float64(int64(len(served))+extra.Load()), millis(quantile(served, 0.99))
	}
	return got, nil
}

// duringCascade times an add and cancel every 20 µs for the second before a
// million tasks fall due within 200 ms, which is when they cascade.
func duringCascade(name string, size int) (figures, error) {
	side, counter, r, j := newTimers(name, size+1), newRunCounter(size), seeded(0), neverRuns(name)
	first := time.Now().Add(leadFor(name, size))
	ran := func(id int) {
		if time.Until(first) > 0 {
			counter.early.Store(true)
		}
		counter.ran(id)
	}
	for id := range size {
		side.after(id, time.Until(first)+time.Duration(r.Int64N(int64(200*time.Millisecond))), jobFor(name, ran, id))
	}
	took := make([]time.Duration, 0, 100_000)
	runtime.GC()
	time.Sleep(time.Until(first) - time.Second)
	for len(took) == 0 || time.Until(first) > 0 {
		start := time.Now()
		side.after(size, orderTimeout(r), j)
		if !side.cancel(size) {
			return nil, errNotCanceled
		}
		took = append(took, time.Since(start))
		for time.Since(start) < 20*time.Microsecond { //nolint:revive // it spins, since a sleep could not be this short
		}
	}
	_, err := counter.wait()
	slices.Sort(took)
	return figures{"worst": 1000 * millis(quantile(took, 1)), "p9999": 1000 * millis(quantile(took, 0.9999))}, err
}
