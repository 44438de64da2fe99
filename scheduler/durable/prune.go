package durable

import (
	"time"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
)

const pruneBatch = 512

func (n *Node) pruneInterval() time.Duration {
	return max(n.poll, min(n.config.Retention/2, time.Minute))
}

// prune deletes one batch of what has outlived its retention. Every node does so,
// each skipping the rows that another has locked.
func (n *Node) prune() (wait time.Duration) {
	var more bool
	ok := n.background("prune", n.transact, func(s *store.Session) error {
		now, err := s.Now()
		if err != nil {
			return err
		}
		more = false
		for _, pruneTable := range []func(state.Instant, int) (int, error){s.PruneHistory, s.PruneTasks, s.PruneFailures, s.PrunePlaces} {
			deleted, err := pruneTable(now.Add(-n.config.Retention), pruneBatch)
			if err != nil {
				return err
			}
			more = more || deleted == pruneBatch
		}
		if err := n.pruneUndeclared(s, now); err != nil {
			return err
		}
		return s.PruneNodes(now.Add(-min(n.config.Retention, time.Hour)))
	})
	switch {
	case !ok:
		return n.config.Lease / 3
	case more:
		return time.Millisecond
	}
	return n.pruneInterval()
}

// pruneUndeclared counts for how long no live node has declared each declared task, and
// removes those for which that has reached the retention.
func (n *Node) pruneUndeclared(s *store.Session, now state.Instant) error {
	declarations, err := s.Declarations()
	if err != nil || len(declarations) == 0 {
		return err
	}
	live, err := s.LiveNodes(now)
	if err != nil {
		return err
	}
	live = append(live, n.describe())
	var changing []string
	for _, d := range declarations {
		if len(changing) < pruneBatch && d.Check(live, now, n.pruneInterval()) {
			changing = append(changing, d.Key)
		}
	}
	if len(changing) == 0 {
		return nil
	}
	if declarations, err = s.LockFreeDeclarations(changing); err != nil {
		return err
	}
	for _, d := range declarations {
		if d.Check(live, now, n.pruneInterval()); d.Expired(n.config.Retention) {
			err = n.removeUndeclared(s, d.Key, now)
		} else {
			err = s.SaveDeclaration(&d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeUndeclared leaves a task that another transaction has locked for the next time.
func (n *Node) removeUndeclared(s *store.Session, key string, now state.Instant) error {
	rows, err := s.LockFreeTasks([]string{key}, false)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		if locked, err := s.ExistingKeys([]string{key}); err != nil || len(locked) > 0 {
			return err
		}
		return s.DeleteDeclaration(key)
	}
	t := n.newReader().Task(&rows[0], now)
	if t.Changeable() != nil {
		return nil
	}
	t.RemoveUndeclared()
	if err := save(s, t); err != nil {
		return err
	}
	return s.DeleteDeclaration(key)
}
