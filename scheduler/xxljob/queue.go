package xxljob

import (
	"errors"
	"fmt"
	"slices"
)

// maxQueue bounds the runs of one job, the one under way included.
const maxQueue = 1000

var errBusy = errors.New("the job is running or queued here")

// accept queues a run or returns why it is refused. Every queued run gets exactly one result.
func (e *Executor) accept(route string, req runRequest) error {
	r, err := e.newRun(route, req)
	if err != nil {
		return err
	}
	if err := e.begin(); err != nil {
		return err
	}
	defer e.unfinished.Done()
	// The result file is written outside the lock, and the queue may change meanwhile. So
	// the block strategy is applied afterwards, and the file is removed if it refuses the
	// run.
	if err := e.outbox.add(r.result); err != nil {
		return err
	}
	if err := e.enqueue(r, req.BlockStrategy); err != nil {
		e.outbox.remove(req.LogID)
		return err
	}
	return nil
}

// begin makes Shutdown wait for a request that is about to touch the spool.
func (e *Executor) begin() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.isClosing() {
		return errShutdown
	}
	e.backgroundOnce.Do(e.startBackground)
	e.unfinished.Add(1)
	return nil
}

// enqueue applies the block strategy. An unknown strategy means SERIAL_EXECUTION.
func (e *Executor) enqueue(r *run, strategy string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch queue := e.queues[r.jobID]; {
	case e.isClosing():
		return errShutdown
	case len(queue) == 0:
	case queue[0].code != r.code:
		e.clearQueue(r.jobID, "killed, because the job's handler or script has changed")
	case strategy == "COVER_EARLY":
		e.clearQueue(r.jobID, "killed by a later run (COVER_EARLY)")
	case strategy == "DISCARD_LATER":
		return fmt.Errorf("discarded (DISCARD_LATER): %w", errBusy)
	case len(queue) >= maxQueue:
		return fmt.Errorf("the job's queue is full: %d runs", len(queue))
	}
	queue := e.queues[r.jobID]
	var ahead <-chan struct{}
	if len(queue) > 0 {
		ahead = queue[len(queue)-1].reported
	}
	e.queues[r.jobID] = append(queue, r)
	e.live[r.result.LogID] = true
	e.unfinished.Go(func() { e.supervise(r, ahead) })
	return nil
}

// dequeue removes a run that has its result. A killed one has left its queue already.
func (e *Executor) dequeue(r *run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.live, r.result.LogID)
	e.queues[r.jobID] = slices.DeleteFunc(e.queues[r.jobID], func(other *run) bool { return other == r })
	if len(e.queues[r.jobID]) == 0 {
		delete(e.queues, r.jobID)
	}
}

// clearQueue fails all of a job's runs. It starts with the last, so that no run starts
// when the one before it ends. The caller holds mu.
func (e *Executor) clearQueue(jobID int32, why string) {
	for _, r := range slices.Backward(e.queues[jobID]) {
		r.stop(codeFailure, why)
	}
	delete(e.queues, jobID)
}

// stopRuns fails the chosen runs of every job, and reports whether there were any.
func (e *Executor) stopRuns(why string, chosen func(position int, r *run) bool) (found bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, queue := range e.queues {
		for position, r := range slices.Backward(queue) {
			if chosen(position, r) {
				r.stop(codeFailure, why)
				found = true
			}
		}
	}
	return found
}

func (e *Executor) kill(jobID int32) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clearQueue(jobID, "killed by the admin")
	return nil
}

func (e *Executor) idleBeat(jobID int32) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.queues[jobID]) > 0 {
		return errBusy
	}
	return e.beat()
}

func (e *Executor) isLive(logID int64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.live[logID]
}
