package xxljob

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tickwheel/tickwheel/internal/loglimit"
)

const (
	maxPending    = 10_000 // runs accepted whose results no admin has taken yet
	maxBatch      = 100    // results in one callback
	maxWriters    = 16     // results saved at once: each sync holds a thread, and a shutdown may end every run together
	minRetryDelay = time.Second
	maxRetryDelay = 30 * time.Second
)

// An outbox makes sure that each accepted run's result reaches an admin.
//
// From the moment a run is accepted the spool holds a result for it, at first one that says the
// executor stopped. So recovering from a crash is no more than sending what the spool holds.
type outbox struct {
	cfg      Config
	logger   *slog.Logger
	logLimit *loglimit.Limiter
	spool    spool
	wake     chan struct{} // signals that unsent has grown
	writers  chan struct{} // a semaphore with maxWriters slots
	batch    int           // the most results that the next callback may hold; only deliver uses it

	mu      sync.Mutex     // guards pending and unsent
	pending map[int64]bool // the ids in the spool
	unsent  []result       // the results that have not been sent to any admin yet
}

// openOutbox takes over the results that an earlier process left in the spool.
func openOutbox(cfg Config, logger *slog.Logger, logLimit *loglimit.Limiter, s spool) (*outbox, error) {
	o := &outbox{
		cfg: cfg, logger: logger, logLimit: logLimit, spool: s, batch: maxBatch,
		wake: make(chan struct{}, 1), writers: make(chan struct{}, maxWriters), pending: map[int64]bool{},
	}
	ids, err := s.list()
	for _, id := range ids {
		// An unreadable file's id is reserved too, so that no new run overwrites the file.
		o.pending[id] = true
		if r, err := s.load(id); err != nil {
			logger.Warn("xxljob: leaving a saved result alone", "file", s.path(id), "error", err)
		} else {
			o.post(r)
		}
	}
	return o, err
}

// add reserves the id of r's run and saves a provisional failure, which is reported if
// the process crashes. The caller must later call either remove, or save and post.
func (o *outbox) add(r result) error {
	if err := o.reserve(r.LogID); err != nil {
		return err
	}
	r.Code, r.Msg = codeFailure, "the executor stopped before the run ended"
	if err := o.save(r); err != nil {
		o.release(r.LogID)
		return fmt.Errorf("cannot record the run: %w", err)
	}
	return nil
}

func (o *outbox) reserve(logID int64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.pending[logID]:
		return fmt.Errorf("run %d has already been accepted", logID)
	case len(o.pending) >= maxPending:
		return fmt.Errorf("%d runs are unfinished or have results that no admin has taken", len(o.pending))
	}
	o.pending[logID] = true
	return nil
}

func (o *outbox) release(logID int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.pending, logID)
}

// remove deletes the saved result of a run that was refused after add, or that an admin has taken.
func (o *outbox) remove(logID int64) {
	if err := o.spool.remove(logID); err != nil && o.logLimit.Allow("") {
		o.logger.Warn("xxljob: cannot remove a saved result", "error", err)
	}
	o.release(logID)
}

func (o *outbox) save(r result) error {
	o.writers <- struct{}{}
	defer func() { <-o.writers }()
	return o.spool.save(r)
}

// post queues r for delivery and does not wait.
func (o *outbox) post(r result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unsent = append(o.unsent, r)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) takeUnsent() (unsent []result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	unsent, o.unsent = o.unsent, nil
	return unsent
}

// deliver sends results until drained is closed, and then tries once more. New results
// are sent separately from the backlog of failed ones, so that a result which the admin
// always refuses cannot hold them up.
func (o *outbox) deliver(ctx context.Context, drained <-chan struct{}) {
	var (
		backlog []result
		retry   <-chan time.Time // nil unless a retry is planned
		delay   = minRetryDelay
	)
	for {
		var err error
		select {
		case <-o.wake:
			var left []result
			left, err = o.send(ctx, o.takeUnsent())
			backlog = append(backlog, left...)
		case <-retry:
			backlog, err = o.send(ctx, backlog)
			retry, delay = nil, min(2*delay, maxRetryDelay)
		case <-drained:
			if left, err := o.send(ctx, append(o.takeUnsent(), backlog...)); err != nil {
				o.logger.Warn("xxljob: results are kept for the next start", "results", len(left), "error", err)
			}
			return
		}
		if len(backlog) == 0 {
			delay = minRetryDelay
		} else if retry == nil {
			o.logger.Warn("xxljob: no admin took the results", "results", len(backlog), "retryIn", delay, "error", err)
			retry = time.After(delay)
		}
	}
}

// send returns the results that no admin took, and why.
func (o *outbox) send(ctx context.Context, results []result) (left []result, err error) {
	for _, asList := range []bool{false, true} {
		alike := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return o.wantsList(r) != asList })
		for len(alike) > 0 {
			n := min(len(alike), o.batch)
			if failure := o.sendBatch(ctx, alike[:n], asList); failure != nil {
				// The refused batch goes last and the next is smaller, so neither a result that is
				// always refused nor a proxy's limit on bodies can hold up the others forever.
				left, err = slices.Concat(left, alike[n:], alike[:n]), failure
				o.batch = (n + 1) / 2
				break
			}
			alike, o.batch = alike[n:], min(2*o.batch, maxBatch)
		}
	}
	return left, err
}

func (o *outbox) wantsList(r result) bool {
	if o.cfg.AdminVersion != "" {
		return o.cfg.adminAtLeast(3, 5, 0)
	}
	return r.Route == routeTrigger
}

func (o *outbox) sendBatch(ctx context.Context, batch []result, asList bool) (err error) {
	callbacks := make([]callback, len(batch))
	for i, r := range batch {
		callbacks[i] = r.callback()
	}
	if asList {
		err = callAdmins(ctx, o.cfg, "callback", callbackList{callbacks})
	} else {
		err = callAdmins(ctx, o.cfg, "callback", callbacks)
	}
	if err != nil {
		return err
	}
	for _, r := range batch {
		o.remove(r.LogID)
	}
	return nil
}
