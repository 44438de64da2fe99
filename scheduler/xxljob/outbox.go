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
	maxOwed    = 10_000 // runs accepted whose results no admin has taken yet
	maxBatch   = 100    // results in one callback
	maxWriters = 16     // each holds a thread while it syncs, and a shutdown may end every run at once
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
)

// An outbox sees to it that each accepted run's result reaches an admin.
//
// From the moment a run is accepted the spool holds a result for it, at first one that says the
// executor stopped. So recovering from a crash is no more than sending what the spool holds.
type outbox struct {
	cfg      Config
	logger   *slog.Logger
	logLimit *loglimit.Limiter
	spool    spool
	wake     chan struct{} // signals that fresh has grown
	writers  chan struct{} // a semaphore
	batch    int           // the next callback's most results; only deliver uses it

	mu    sync.Mutex     // guards owed and fresh
	owed  map[int64]bool // the ids in the spool
	fresh []result       // not yet offered to an admin
}

// openOutbox takes over the results that an earlier process left in the spool.
func openOutbox(cfg Config, logger *slog.Logger, logLimit *loglimit.Limiter, s spool) (*outbox, error) {
	o := &outbox{
		cfg: cfg, logger: logger, logLimit: logLimit, spool: s, batch: maxBatch,
		wake: make(chan struct{}, 1), writers: make(chan struct{}, maxWriters), owed: map[int64]bool{},
	}
	ids, err := s.list()
	for _, id := range ids {
		o.owed[id] = true // even if unreadable, so that no new run overwrites it
		if r, err := s.load(id); err != nil {
			logger.Warn("xxljob: leaving a saved result alone", "file", s.path(id), "error", err)
		} else {
			o.post(r)
		}
	}
	return o, err
}

// promise commits the outbox to a result for r's run. Either withdraw, or save and post, must follow.
func (o *outbox) promise(r result) error {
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
	case o.owed[logID]:
		return fmt.Errorf("run %d has already been accepted", logID)
	case len(o.owed) >= maxOwed:
		return fmt.Errorf("%d runs are unfinished or have results that no admin has taken", len(o.owed))
	}
	o.owed[logID] = true
	return nil
}

func (o *outbox) release(logID int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.owed, logID)
}

// withdraw forgets a run that was refused after all, or whose result was taken.
func (o *outbox) withdraw(logID int64) {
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
	o.fresh = append(o.fresh, r)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) takeFresh() (fresh []result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fresh, o.fresh = o.fresh, nil
	return fresh
}

// deliver sends results until last is closed, and then tries once more. Fresh results travel
// apart from the backlog, so that one which the admin always refuses cannot hold them up.
func (o *outbox) deliver(ctx context.Context, last <-chan struct{}) {
	var (
		backlog []result
		retry   <-chan time.Time // nil unless a retry is planned
		delay   = firstRetry
	)
	for {
		var err error
		select {
		case <-o.wake:
			var left []result
			left, err = o.send(ctx, o.takeFresh())
			backlog = append(backlog, left...)
		case <-retry:
			backlog, err = o.send(ctx, backlog)
			retry, delay = nil, min(2*delay, lastRetry)
		case <-last:
			if left, err := o.send(ctx, append(o.takeFresh(), backlog...)); err != nil {
				o.logger.Warn("xxljob: results are kept for the next start", "results", len(left), "error", err)
			}
			return
		}
		if len(backlog) == 0 {
			delay = firstRetry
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
				// always refused nor a proxy's limit on bodies can hold up the others for good.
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
		o.withdraw(r.LogID)
	}
	return nil
}
