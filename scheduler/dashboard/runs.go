package dashboard

import (
	"context"
	"net/http"
	"slices"
	"strconv"
)

type runReply struct {
	ID       string  `json:"id"`
	Task     string  `json:"task"`
	Group    string  `json:"group,omitempty"`
	Ref      string  `json:"ref,omitempty"`
	Outcome  string  `json:"outcome"`
	Due      instant `json:"due"`
	Started  instant `json:"started"`
	Ended    instant `json:"ended"`
	Duration float64 `json:"duration"`
	Attempt  int     `json:"attempt"`
	Error    string  `json:"error,omitempty"`
	Stack    string  `json:"stack,omitempty"`
	Node     string  `json:"node,omitempty"`
	Shard    int     `json:"shard"`
	Shards   int     `json:"shards,omitempty"`
}

type runsReply struct {
	Runs    []runReply `json:"runs"`
	Warning string     `json:"warning,omitempty"`
}

func (d *Dashboard) listRuns(r *http.Request) (any, error) {
	q, err := d.parseQuery(r)
	if err != nil {
		return nil, err
	}
	// The search is ignored, because the cluster's history cannot be searched.
	q.search = ""
	var reply runsReply
	handlers := map[string]bool{}
	if q.cluster {
		reply.Warning = queryCluster(r.Context(), func(ctx context.Context) (err error) {
			if reply.Runs, err = d.clusterRuns(ctx, q, handlers); err == nil && q.task == "" {
				err = d.addOwnHandlers(ctx, handlers)
			}
			return err
		})
	}
	if q.process {
		// The node runs each durable attempt as an unnamed one-shot, with the handler as its
		// group. The cluster's history lists those attempts already, so they are left out
		// here.
		records := slices.DeleteFunc(d.history.find(q), func(r historyRecord) bool { return r.name == "" && handlers[r.group] })
		reply.Runs = append(reply.Runs, convert(first(records, q.limit), d.processRun)...)
	}
	slices.SortStableFunc(reply.Runs, func(a, b runReply) int { return b.Ended.Compare(a.Ended.Time) })
	reply.Runs = first(reply.Runs, q.limit)
	return reply, nil
}

func (d *Dashboard) processRun(r historyRecord) runReply {
	run := runReply{
		ID:       "p" + strconv.FormatInt(r.id, 10),
		Task:     r.name,
		Group:    r.group,
		Ref:      inProcess.ref(r.name),
		Outcome:  r.outcome,
		Due:      d.instant(r.due),
		Ended:    d.instant(r.ended),
		Duration: r.duration.Seconds(),
		Attempt:  r.attempt,
		Error:    r.message,
		Stack:    r.stack,
	}
	if r.attempt > 0 {
		run.Started = d.instant(r.ended.Add(-r.duration))
	}
	return run
}
