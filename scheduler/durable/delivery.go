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
	rows, err := s.LockFreeTasks(slices.Collect(maps.Keys(byKey)), false)
	if err != nil {
		return err
	}
	now, err := s.Now()
	if err != nil {
		return err
	}

	d.tasks = d.tasks[:0]
	reader := d.node.newReader()
	for i := range rows {
		var snapshot *state.Snapshot
		if first := byKey[rows[i].Key][0]; first.ended != nil { // Until then the dispatcher may be reading it.
			snapshot = first.snapshot
		}
		t := reader.TaskFrom(snapshot, &rows[i], now)
		if err := d.applyReports(s, t, byKey[t.Key]); err != nil {
			return err
		}
		d.tasks = append(d.tasks, t)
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
