package dashboard

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/tickwheel/tickwheel/scheduler"
)

// otherGroups is the name under which unnamed one-shots are counted once maxLimit groups
// have been seen.
const otherGroups = "(other)"

// taskSummary sums up any number of tasks in bounded memory.
type taskSummary struct {
	total, failing   int
	listed, upcoming top[scheduler.Info]
	groups           map[string]*groupCount
}

type groupCount struct {
	name    string
	pending int
	next    time.Time
}

func newTaskSummary(limit int) *taskSummary {
	return &taskSummary{
		listed: top[scheduler.Info]{limit: limit, compare: func(a, b *scheduler.Info) int {
			if order := cmp.Or(trueFirst(a.LastErr != nil, b.LastErr != nil), byName(a.Name, b.Name)); order != 0 {
				return order
			}
			return cmp.Or(byName(a.Group, b.Group), byName(a.Trigger, b.Trigger))
		}},
		upcoming: top[scheduler.Info]{limit: maxUpcoming, compare: func(a, b *scheduler.Info) int {
			return cmp.Or(a.Next.Compare(b.Next), byName(a.Name, b.Name))
		}},
		groups: map[string]*groupCount{},
	}
}

func (c *taskSummary) add(info *scheduler.Info) {
	due := !info.Next.IsZero() && !info.Paused
	if info.Name == "" && info.OneShot {
		g := c.group(info.Group)
		g.pending++
		if due && (g.next.IsZero() || info.Next.Before(g.next)) {
			g.next = info.Next
		}
		return
	}
	c.total++
	if info.LastErr != nil {
		c.failing++
	}
	c.listed.add(info)
	if due {
		c.upcoming.add(info)
	}
}

func (c *taskSummary) group(name string) *groupCount {
	if len(c.groups) >= maxLimit && c.groups[name] == nil {
		name = otherGroups
	}
	g := c.groups[name]
	if g == nil {
		g = &groupCount{name: name}
		c.groups[name] = g
	}
	return g
}

// summarizeTasks sums up the scheduler's tasks that q selects.
func (d *Dashboard) summarizeTasks(ctx context.Context, q query) (*taskSummary, error) {
	c := newTaskSummary(q.limit)
	if q.task != "" {
		if task, ok := d.scheduler.Task(q.task); ok {
			c.add(new(task.Info()))
		}
		return c, nil
	}
	select {
	case d.scanning <- struct{}{}:
		defer func() { <-d.scanning }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// One variable is reused, because otherwise each task's Info would be allocated.
	var info scheduler.Info
	visited := 0
	for task := range d.scheduler.Tasks() {
		if visited++; visited%1024 == 0 {
			// Yielding keeps a due run from waiting for the end of this goroutine's time
			// slice.
			runtime.Gosched()
			if err := ctx.Err(); err != nil {
				// The page abandons its request whenever the user types in the search box.
				return nil, err
			}
		}
		if info = task.Info(); q.matches(info.Name, info.Group) {
			c.add(&info)
		}
	}
	return c, nil
}

func (d *Dashboard) addProcessTasks(ctx context.Context, q query, reply *tasksReply) error {
	c, err := d.summarizeTasks(ctx, q)
	if err != nil {
		return err
	}
	reply.Total += c.total
	reply.Failing += c.failing

	q.outcome = ""
	latest := map[string]historyRecord{} // by task name
	for _, r := range d.history.find(q) {
		if later, seen := latest[r.name]; r.name != "" && (!seen || r.endedTaskOf(later)) {
			latest[r.name] = r
		}
	}
	for name, r := range latest {
		if _, live := d.scheduler.Task(name); !live {
			reply.Ended = append(reply.Ended, d.endedTask(r))
		}
	}
	for _, info := range c.listed.sorted() {
		reply.Tasks = append(reply.Tasks, d.processTask(info, latest[info.Name]))
	}

	for _, info := range c.upcoming.sorted() {
		reply.Upcoming = append(reply.Upcoming, firingReply{cmp.Or(info.Name, info.Group), inProcess.ref(info.Name), d.instant(info.Next)})
	}
	for _, g := range slices.SortedFunc(maps.Values(c.groups), func(a, b *groupCount) int {
		return cmp.Or(b.pending-a.pending, byName(a.name, b.name))
	}) {
		reply.Groups = append(reply.Groups, groupReply{g.name, g.pending, d.instant(g.next)})
		if !g.next.IsZero() {
			reply.Upcoming = append(reply.Upcoming, firingReply{Name: g.name, Next: d.instant(g.next)})
		}
	}
	return nil
}

func (d *Dashboard) processTask(info *scheduler.Info, latest historyRecord) taskReply {
	task := taskReply{
		Name:     info.Name,
		Group:    info.Group,
		Ref:      inProcess.ref(info.Name),
		Trigger:  info.Trigger,
		Next:     d.instant(info.Next),
		Paused:   info.Paused,
		Running:  info.Running,
		Runs:     info.Runs,
		Failures: info.Failures,
		LastRun:  d.instant(info.LastRun),
	}
	task.LastError, task.LastStack = messageAndStack(info.LastErr)
	task.LastOutcome = lastOutcome(info.LastErr != nil, info.Runs, info.Running)
	if latest.outcome == missed && latest.ended.After(info.LastRun) && info.Running == 0 {
		task.Missed = d.instant(latest.due)
	}
	return task
}

// endedTask is what the history still knows of a task, from its latest record.
func (d *Dashboard) endedTask(latest historyRecord) taskReply {
	return taskReply{
		Name:        latest.name,
		Group:       latest.group,
		Ref:         inProcess.ref(latest.name),
		LastRun:     d.instant(latest.ended.Add(-latest.duration)),
		LastOutcome: latest.outcome,
		LastError:   latest.message,
		Ended:       true,
	}
}
