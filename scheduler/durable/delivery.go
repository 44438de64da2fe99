package durable

import (
	"maps"
	"slices"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

// A report is what a node has to say about an attempt, and the database's answer.
type report struct {
	*attempt
	ended  *state.Result // nil asks for a renewal
	answer answer
}

type answer int

const (
	rowLocked answer = iota // Someone else has the row, so the node must try again.
	refused                 // The attempt no longer has its lease.
	accepted
)

// A delivery is one transaction that applies reports to their tasks, and fills in the answers.
type delivery struct {
	node    *Node
	reports []report
	tasks   []*state.Task
}

func (d *delivery) run(s *store.Session) error {
	byKey := make(map[string][]*report, len(d.reports))
	for i := range d.reports {
		rep := &d.reports[i]
		rep.answer = refused
		byKey[rep.Key] = append(byKey[rep.Key], rep)
	}
	var err error
	if d.tasks, err = d.lockTasks(s, byKey); err != nil {
		return err
	}
	for _, t := range d.tasks {
		if err := d.applyReports(s, t, byKey[t.Key]); err != nil {
			return err
		}
		delete(byKey, t.Key)
	}

	if len(byKey) > 0 {
		locked, err := s.ExistingKeys(slices.Collect(maps.Keys(byKey)))
		if err != nil {
			return err
		}
		for _, key := range locked {
			for _, rep := range byKey[key] {
				rep.answer = rowLocked
			}
		}
	}
	return save(s, d.tasks...)
}

// lockTasks returns those of the tasks that no one else has locked. It reads whole only the
// rows of which it has no task from the claim.
func (d *delivery) lockTasks(s *store.Session, byKey map[string][]*report) ([]*state.Task, error) {
	states, err := s.LockFreeStates(slices.AppendSeq(make([]string, 0, len(byKey)), maps.Keys(byKey)))
	if err != nil {
		return nil, err
	}
	now, err := s.Now()
	if err != nil {
		return nil, err
	}
	reader, tasks := d.node.newReader(), make([]*state.Task, 0, len(states))
	var unknown []string
	for i := range states {
		// Until an attempt has ended, the dispatcher may be reading its task.
		rep := byKey[states[i].Key][0]
		if rep.ended != nil && rep.claimed != nil && reader.Reuse(rep.claimed, &states[i], now) {
			tasks, rep.claimed = append(tasks, rep.claimed), nil
		} else {
			unknown = append(unknown, states[i].Key)
		}
	}
	if len(unknown) == 0 {
		return tasks, nil
	}
	rows, err := s.LockFreeTasks(unknown, false)
	for i := range rows {
		tasks = append(tasks, reader.Task(&rows[i], now))
	}
	return tasks, err
}

func (d *delivery) applyReports(s *store.Session, t *state.Task, reports []*report) error {
	runs, err := runsFor(s, t, reports)
	if err != nil {
		return err
	}
	t.AddRuns(runs)
	for _, rep := range reports {
		if rep.ended == nil && t.Renew(rep.Lease, d.node.config.Lease) || rep.ended != nil && t.Finish(rep.Lease, *rep.ended) {
			rep.answer = accepted
		}
	}
	return nil
}

// runsFor reads the runs that the reports need, if the task's runs have rows of their own.
func runsFor(s *store.Session, t *state.Task, reports []*report) ([]state.RunRow, error) {
	switch {
	case !t.HasRunRows():
		return nil, nil
	case t.NeedsAllRuns():
		return s.LockRuns(t.Key)
	}
	shards := make([]int64, len(reports))
	for i, rep := range reports {
		shards[i] = int64(rep.Shard)
	}
	return s.Shards(t.Key, shards)
}
