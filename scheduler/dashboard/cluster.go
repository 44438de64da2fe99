package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable"
)

const clusterTimeout = 5 * time.Second

// queryCluster calls fn, which queries the database, with a timeout. A failure is
// returned as a warning, so that the page still shows this process's own tasks while the
// database is down.
func queryCluster(ctx context.Context, fn func(context.Context) error) (warning string) {
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	if err := fn(ctx); err != nil {
		return clip("The cluster's part is missing: "+err.Error(), maxMessage)
	}
	return ""
}

func (d *Dashboard) addClusterTasks(ctx context.Context, q query, reply *tasksReply) error {
	if q.task != "" {
		info, err := d.node.Task(ctx, q.task)
		if errors.Is(err, durable.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		reply.Total++
		if info.LastError != "" {
			reply.Failing++
		}
		reply.Tasks = append(reply.Tasks, clusterTask(info))
		return nil
	}

	// The node would read a limit of 0 as its default limit.
	limit := max(q.limit, 1)
	all, total, errAll := d.pageOfTasks(ctx, durable.TaskQuery{Search: q.search, Limit: limit})
	failing, failingTotal, errFailing := d.pageOfTasks(ctx, durable.TaskQuery{Search: q.search, Limit: limit, Failing: true})
	upcoming, errUpcoming := d.node.Tasks(ctx, durable.TaskQuery{Search: q.search, Limit: maxUpcoming, ByNext: true})
	var finished []durable.TaskInfo
	var errFinished error
	// The node lists ended tasks by key and not by time, so they are shown only for a
	// search.
	if q.search != "" {
		finished, errFinished = d.node.Tasks(ctx, durable.TaskQuery{Search: q.search, Limit: maxEnded, Status: durable.Finished})
	}
	if err := cmp.Or(errAll, errFailing, errUpcoming, errFinished); err != nil {
		return err
	}

	reply.Total += total
	reply.Failing += failingTotal
	listed := map[string]bool{}
	for _, info := range slices.Concat(failing, all) {
		if !listed[info.Key] {
			listed[info.Key] = true
			reply.Tasks = append(reply.Tasks, clusterTask(info))
		}
	}
	for _, info := range upcoming {
		reply.Upcoming = append(reply.Upcoming, firingReply{info.Key, inCluster.ref(info.Key), instant{info.Next}})
	}
	reply.Ended = append(reply.Ended, convert(finished, clusterTask)...)
	return nil
}

// pageOfTasks returns the tasks that q selects, and how many match without its limit. It
// runs a second query for that count only if the page is full.
func (d *Dashboard) pageOfTasks(ctx context.Context, q durable.TaskQuery) ([]durable.TaskInfo, int, error) {
	page, err := d.node.Tasks(ctx, q)
	if err != nil || len(page) < q.Limit {
		return page, len(page), err
	}
	total, err := d.node.CountTasks(ctx, q)
	return page, total, err
}

func clusterTask(info durable.TaskInfo) taskReply {
	task := taskReply{
		Name:     info.Key,
		Group:    info.Handler,
		Ref:      inCluster.ref(info.Key),
		Trigger:  info.Trigger,
		Next:     instant{info.Next},
		Paused:   info.Status == durable.Paused,
		Running:  min(len(info.Active), 1),
		Runs:     info.Runs,
		Failures: info.Failures,
		LastRun:  instant{info.LastRun},
		Ended:    info.Status == durable.Finished || info.Status == durable.Failed,
		Cluster:  true,
		Shards:   info.Shards,
		Active:   convert(first(info.Active, defaultLimit), activeShard),
	}
	task.LastError, task.LastStack = splitStack(info.LastError)
	task.LastOutcome = lastOutcome(info.LastError != "", task.Runs, task.Running)
	if len(info.Active) > 0 && !slices.ContainsFunc(info.Active, func(run durable.RunInfo) bool { return run.Node != "" }) {
		task.Waiting = "node"
		if soonest := slices.MinFunc(info.Active, func(a, b durable.RunInfo) int { return a.Wake.Compare(b.Wake) }); soonest.Attempt > 0 {
			task.Waiting, task.Next = "retry", instant{soonest.Wake}
		}
	}
	return task
}

// splitStack splits a stored error into its message and, for a panic, the stack.
func splitStack(text string) (message, stack string) {
	if i := strings.Index(text, "\ngoroutine "); i >= 0 {
		text, stack = strings.TrimSpace(text[:i]), text[i+1:]
	}
	return clip(text, maxMessage), clip(stack, maxStack)
}

// clusterRuns returns the runs in the cluster's history that q selects. It adds the
// handler of every history record that it reads to handlers.
func (d *Dashboard) clusterRuns(ctx context.Context, q query, handlers map[string]bool) ([]runReply, error) {
	historyQuery := durable.HistoryQuery{Key: q.task, Limit: max(q.limit, 1), Failed: q.outcome == failed || q.outcome == retried}
	if q.outcome != "" {
		// The node cannot select by outcome, so more records are read and then filtered
		// here.
		historyQuery.Limit = maxLimit
	}
	records, err := d.node.History(ctx, historyQuery)
	for _, r := range records {
		handlers[r.Handler] = true
	}
	records = slices.DeleteFunc(records, func(r durable.Record) bool { return q.outcome != "" && string(r.Outcome) != q.outcome })
	return convert(records, func(r durable.Record) runReply {
		run := runReply{
			ID:      "c" + strconv.FormatInt(r.ID, 10),
			Task:    r.Key,
			Group:   r.Handler,
			Ref:     inCluster.ref(r.Key),
			Outcome: string(r.Outcome),
			Due:     instant{r.Due},
			Ended:   instant{r.Ended},
			Attempt: r.Attempt,
			Node:    r.Node,
			Shard:   r.Shard,
			Shards:  r.Shards,
		}
		run.Error, run.Stack = splitStack(r.Error)
		if r.Attempt > 0 && !r.Started.IsZero() {
			run.Started, run.Duration = instant{r.Started}, r.Ended.Sub(r.Started).Seconds()
		}
		return run
	}), err
}
