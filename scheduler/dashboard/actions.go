package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tickwheel/tickwheel/scheduler"
	"github.com/tickwheel/tickwheel/scheduler/durable"
	"github.com/tickwheel/tickwheel/trigger"
)

// An action's path is actionPrefix + name + "/" + verb, or without the name if
// the query has it.
const actionPrefix = "api/tasks/"

var verbs = []string{"pause", "resume", "run", "interrupt", "cancel", "reschedule"}

type action struct {
	name, verb string
	trigger    trigger.Trigger // for reschedule
}

func (d *Dashboard) act(r *http.Request) (any, error) {
	if err := d.origins.Check(r); err != nil {
		return nil, statusError{err, http.StatusForbidden}
	}
	if !d.mayAct(r) {
		return nil, statusErrorf(http.StatusForbidden, "actions are not allowed")
	}
	q, err := d.parseQuery(r)
	if err != nil {
		return nil, err
	}
	a, err := parseAction(r, q)
	if err != nil {
		return nil, err
	}

	where := inProcess
	if task, ok := d.scheduler.Task(a.name); ok && q.process {
		err = a.onTask(task)
	} else if q.cluster {
		where, err = inCluster, a.onCluster(r.Context(), d.node)
	} else {
		err = scheduler.ErrDone
	}
	switch {
	case errors.Is(err, scheduler.ErrDone), errors.Is(err, durable.ErrNotFound):
		return nil, statusErrorf(http.StatusNotFound, "no task is named %q", a.name)
	case errors.Is(err, scheduler.ErrShutdown):
		return nil, statusError{err, http.StatusServiceUnavailable}
	case err == nil:
		d.scheduler.Logger().InfoContext(r.Context(), "dashboard action", "action", a.verb, "task", a.name, "scope", where)
	}
	return nil, err
}

func parseAction(r *http.Request, q query) (a action, err error) {
	_, a.verb, _ = strings.Cut(r.URL.Path, actionPrefix)
	a.name = q.task
	if slash := strings.LastIndexByte(a.verb, '/'); slash >= 0 {
		a.name, a.verb = a.verb[:slash], a.verb[slash+1:]
	}
	if !slices.Contains(verbs, a.verb) {
		return a, statusErrorf(http.StatusNotFound, "action %q is not one of %s", a.verb, strings.Join(verbs, ", "))
	}
	if a.verb == "reschedule" {
		a.trigger, err = readTrigger(r.Body)
	}
	return a, err
}

func readTrigger(body io.Reader) (trigger.Trigger, error) {
	var request struct{ Trigger string }
	content, err := io.ReadAll(body)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, statusErrorf(http.StatusRequestEntityTooLarge, "the body is longer than %d bytes", maxBody)
	}
	if err == nil {
		err = json.Unmarshal(content, &request)
	}
	if err != nil {
		return nil, statusErrorf(http.StatusBadRequest, `the body is not {"trigger": "<text form>"}: %w`, err)
	}
	return parseTrigger(request.Trigger)
}

func (a action) onTask(task *scheduler.Task) error {
	switch a.verb {
	case "pause":
		task.Pause()
	case "resume":
		task.Resume()
	case "run":
		return task.RunNow()
	case "interrupt":
		task.Interrupt()
	case "cancel":
		task.Cancel()
	case "reschedule":
		return task.Reschedule(a.trigger)
	}
	return nil
}

func (a action) onCluster(ctx context.Context, node *durable.Node) error {
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	switch a.verb {
	case "pause":
		return node.Pause(ctx, a.name)
	case "resume":
		return node.Resume(ctx, a.name)
	case "run":
		return node.RunNow(ctx, a.name)
	case "interrupt":
		return node.Interrupt(ctx, a.name)
	case "reschedule":
		return node.Reschedule(ctx, a.name, a.trigger)
	}
	// Node.Cancel returns no error for an unknown key, so the key is looked up first.
	if _, err := node.Task(ctx, a.name); err != nil {
		return err
	}
	_, err := node.Cancel(ctx, a.name)
	return err
}
