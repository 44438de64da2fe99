package xxljob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
)

// A Run is one execution of a job, as the admin asked for it.
type Run struct {
	JobID int    // the job in the admin
	LogID int64  // this run; the admin's retry is a new run with a new id
	Param string // the job's parameter, as typed

	// Shard counts from 0. Unless the job is broadcast, the run is shard 0 of 1.
	Shard, Shards int

	// Log writes, at every level, to the log that the admin's page shows for this run.
	Log *slog.Logger
}

// A run is the executor's side of a Run.
type run struct {
	jobID   int32
	code    codeID
	handler handler
	arg     Run
	timeout time.Duration
	log     *runLog
	result  result // its Code and Msg are not filled in

	stopped  context.Context // its cause is a *verdict
	cancel   context.CancelCauseFunc
	called   atomic.Bool   // the handler has been entered
	reported chan struct{} // closed once the result is posted
}

// A codeID tells whether two runs of a job execute the same code.
type codeID struct {
	name    string // the handler's, or the GLUE type
	updated int64  // when a script was last edited
}

// A verdict is how a run ended.
type verdict struct {
	code int
	msg  string
}

func (v *verdict) Error() string { return v.msg }

func (e *Executor) newRun(route string, req runRequest) (r *run, err error) {
	req.Shards = cmp.Or(req.Shards, 1)
	switch {
	case req.LogID <= 0:
		return nil, errors.New("malformed request: no positive logId")
	case req.Shard < 0 || req.Shard >= req.Shards:
		return nil, fmt.Errorf("malformed request: shard %d of %d", req.Shard, req.Shards)
	}
	log := &runLog{path: e.logs.path(req.LogID)}
	r = &run{
		jobID: req.JobID,
		arg: Run{
			JobID: int(req.JobID), LogID: req.LogID, Param: req.Param, Shard: int(req.Shard), Shards: int(req.Shards),
			Log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		},
		timeout:  time.Duration(max(req.TimeoutSeconds, 0)) * time.Second,
		log:      log,
		result:   result{LogID: req.LogID, LogDateTime: req.LogDateTime, Route: route},
		reported: make(chan struct{}),
	}
	r.stopped, r.cancel = context.WithCancelCause(context.Background())
	if req.GlueType == "BEAN" {
		r.code = codeID{name: strings.TrimSpace(req.Handler)}
		r.handler, err = e.handler(r.code.name)
	} else {
		r.code = codeID{req.GlueType, req.GlueUpdated}
		r.handler, err = e.script(req.GlueType, req.GlueSource, log)
	}
	return r, err
}

func (e *Executor) handler(name string) (handler, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if fn := e.handlers[name]; fn != nil {
		return fn, nil
	}
	return nil, fmt.Errorf("job handler %q not found", name)
}

// stop ends the run with this verdict, unless it has one already.
func (r *run) stop(code int, msg string) { r.cancel(&verdict{code, msg}) }

// conduct takes a run from its queue to its result. It is the only source of results, and it
// runs outside the scheduler, so nothing that a handler or middleware does can keep it from ending.
func (e *Executor) conduct(r *run, ahead <-chan struct{}) {
	if err := r.log.create(); err != nil && e.logLimit.Allow(r.code.name) {
		e.logger.Warn("xxljob: cannot create a run's log", "error", err)
	}
	if ahead != nil {
		r.arg.Log.Info("waiting for the job's earlier runs")
		select {
		case <-ahead:
		case <-r.stopped.Done():
		}
	}
	if r.stopped.Err() == nil {
		r.stop(r.execute(e.scheduler))
	}
	v, _ := errors.AsType[*verdict](context.Cause(r.stopped))
	res := r.result
	res.Code, res.Msg = v.code, clip(v.msg)

	r.log.conclude(res)
	// A result that cannot be saved can still be delivered from memory.
	if err := e.outbox.save(res); err != nil && e.logLimit.Allow(r.code.name) {
		e.logger.Error("xxljob: cannot save a result", "logId", res.LogID, "error", err)
	}
	e.dequeue(r) // before the admin can hear of the result and send the job again
	e.outbox.post(res)
	close(r.reported)
}

// execute returns when the run's task has ended or the run is stopped.
func (r *run) execute(s *scheduler.Scheduler) (code int, msg string) {
	task, err := s.After(0, r.job, scheduler.Group(r.code.name), scheduler.Timeout(r.timeout))
	if err == nil {
		err = task.Wait(r.stopped)
		task.Cancel()
		task.Interrupt()
	}
	// The error is the handler's, and a nil pointer's methods may panic. fmt survives that.
	if p, ok := err.(*scheduler.PanicError); ok && p != nil { //nolint:errorlint // errors.As would call Unwrap
		_, _ = r.log.Write(p.Stack)
	}
	switch {
	case err != nil:
		return codeFailure, fmt.Sprint(err)
	case !r.called.Load(): // a success would start the job's children
		return codeFailure, "a middleware returned without calling the handler"
	}
	return codeSuccess, ""
}

func (r *run) job(ctx context.Context) error {
	// The verdict falls when ctx ends, whether the handler returns because of it or ignores it.
	judge := func() {
		if err := ctx.Err(); errors.Is(err, context.DeadlineExceeded) {
			r.stop(codeTimeout, "timed out")
		} else if err != nil {
			r.stop(codeFailure, "interrupted by the scheduler")
		}
	}
	judge()
	if r.stopped.Err() != nil {
		return context.Cause(r.stopped)
	}
	defer judge()
	defer context.AfterFunc(ctx, judge)()

	r.called.Store(true)
	r.arg.Log.Info("run started", "handler", r.code.name, "shard", r.arg.Shard, "shards", r.arg.Shards)
	return r.handler(ctx, r.arg)
}
