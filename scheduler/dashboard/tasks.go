package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
)

const (
	maxUpcoming = 8
	maxEnded    = 10
)

type taskReply struct {
	Name        string  `json:"name"`
	Group       string  `json:"group,omitempty"`
	Ref         string  `json:"ref,omitempty"`
	Trigger     string  `json:"trigger"`
	Description string  `json:"description"`
	Next        instant `json:"next"`
	Paused      bool    `json:"paused"`
	Running     int     `json:"running"`
	Runs        int     `json:"runs"`
	Failures    int     `json:"failures"`
	LastRun     instant `json:"lastRun"`
	LastOutcome string  `json:"lastOutcome,omitempty"`
	LastError   string  `json:"lastError,omitempty"`
	LastStack   string  `json:"lastStack,omitempty"` // only when one task is asked for
	Missed      instant `json:"missed,omitzero"`     // a firing dropped since the last run
	Ended       bool    `json:"ended,omitempty"`

	Cluster bool         `json:"cluster,omitempty"`
	Shards  int          `json:"shards,omitempty"`
	Waiting string       `json:"waiting,omitempty"` // "retry" or "node", while no node has a shard of the run under way
	Active  []shardReply `json:"active,omitempty"`  // only when one task is asked for
}

// groupReply counts the unnamed one-shots of a group.
type groupReply struct {
	Name    string  `json:"name"`
	Pending int     `json:"pending"`
	Next    instant `json:"next"`
}

// firingReply is an upcoming firing, which the page shows on its timeline.
type firingReply struct {
	Name string  `json:"name"`
	Ref  string  `json:"ref,omitempty"`
	Next instant `json:"next"`
}

type tasksReply struct {
	Total    int           `json:"total"`
	Failing  int           `json:"failing"`
	Tasks    []taskReply   `json:"tasks"`
	Groups   []groupReply  `json:"groups"`
	Upcoming []firingReply `json:"upcoming"`
	Ended    []taskReply   `json:"ended"`
	Warning  string        `json:"warning,omitempty"`
}

func (d *Dashboard) listTasks(r *http.Request) (any, error) {
	q, err := d.parseQuery(r)
	if err != nil {
		return nil, err
	}
	var reply tasksReply
	if q.process {
		if err := d.addProcessTasks(r.Context(), q, &reply); err != nil {
			return nil, err
		}
	}
	if q.cluster {
		reply.Warning = queryCluster(r.Context(), func(ctx context.Context) error { return d.addClusterTasks(ctx, q, &reply) })
	}

	slices.SortStableFunc(reply.Tasks, func(a, b taskReply) int {
		return cmp.Or(trueFirst(a.LastOutcome == failed, b.LastOutcome == failed), byName(a.Name, b.Name))
	})
	slices.SortFunc(reply.Upcoming, func(a, b firingReply) int {
		return cmp.Or(a.Next.Compare(b.Next.Time), byName(a.Name, b.Name))
	})
	slices.SortStableFunc(reply.Ended, func(a, b taskReply) int {
		return cmp.Or(trueFirst(a.LastOutcome != succeeded, b.LastOutcome != succeeded), b.LastRun.Compare(a.LastRun.Time), byName(a.Name, b.Name))
	})
	reply.Tasks = first(reply.Tasks, q.limit)
	reply.Groups = first(reply.Groups, q.limit)
	reply.Upcoming = first(reply.Upcoming, maxUpcoming)
	reply.Ended = first(reply.Ended, maxEnded)
	for _, tasks := range [][]taskReply{reply.Tasks, reply.Ended} {
		for i := range tasks {
			tasks[i].Description = describe(tasks[i].Trigger)
			if q.task == "" {
				tasks[i].LastStack, tasks[i].Active = "", nil
			}
		}
	}
	return reply, nil
}

// lastOutcome returns the outcome of a task's latest run, or "" until a run has ended.
func lastOutcome(hasError bool, runs, running int) string {
	switch {
	case hasError:
		return failed
	case runs > running:
		return succeeded
	}
	return ""
}

// byName compares two names, and sorts the empty name last.
func byName(a, b string) int {
	return cmp.Or(trueFirst(a != "", b != ""), strings.Compare(a, b))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
