package durable

import (
	"errors"
	"fmt"

	"github.com/tickwheel/tickwheel/scheduler/durable/internal/state"
	"github.com/tickwheel/tickwheel/scheduler/durable/internal/store"
	"github.com/tickwheel/tickwheel/trigger"
)

// This file has what Schedule and Declare share: each stores a task under a key, or
// applies its transition to the task that has the key already.

// newCall checks the arguments that Schedule and Declare share. The call has no handler yet.
func newCall(key string, t trigger.Trigger, defaults options, opts []Option) (*state.Call, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	text, err := triggerText(t)
	if err != nil {
		return nil, err
	}
	o, err := defaults.with(opts)
	if err != nil {
		return nil, err
	}
	if o.throttle != (state.Throttle{}) {
		return nil, errors.New("options Limit and Rate belong to a handler and not to a task, so give them to Handle")
	}
	return &state.Call{Key: key, Trigger: text, Options: o.Encode(), JSON: "null", Args: "null", Restart: o.restart}, nil
}

// triggerText returns the text from which every node will read t.
func triggerText(t trigger.Trigger) (string, error) {
	if err := trigger.Validate(t); err != nil {
		return "", err
	}
	stringer, ok := t.(fmt.Stringer)
	if !ok {
		return "", fmt.Errorf("a trigger of type %T has no text form to store", t)
	}
	text := stringer.String()
	if _, err := trigger.Parse(text); err != nil {
		return "", fmt.Errorf("the trigger cannot be stored: %w", err)
	}
	return text, nil
}

// A definer applies one call of Schedule or Declare.
type definer struct {
	call       *state.Call
	transition func(*state.Task)
	reader     *state.Reader

	now  state.Instant
	task *state.Task // as the call has left it
}

func (d *definer) newTask() *state.Task {
	t := d.reader.NewTask(d.call.Key, d.now)
	d.transition(t)
	return t
}

// readUnlocked reads the task without locking it, so that a call which changes nothing blocks
// nothing. It sets d.task if the call is such a one.
func (d *definer) readUnlocked(s *store.Session) (exists bool, err error) {
	d.task = nil
	row, err := s.Task(d.call.Key)
	if err != nil || row == nil {
		return false, err
	}
	t := d.reader.Task(row, d.now)
	if t.Changeable() != nil {
		if d.call.Defines(t) && !d.call.Restart && !t.IsDamaged() {
			d.task = t // A newer release has written the state, and this replica has nothing to add.
		}
		return true, nil
	}
	if d.transition(t); !new(state.Changes).Add(t) {
		d.task = t
	}
	return true, nil
}

// insert stores a new task in one statement. It sets d.task unless the key is taken.
func (d *definer) insert(s *store.Session) error {
	t := d.newTask()
	row := t.Row()
	inserted, err := s.InsertTask(&row)
	if inserted {
		d.task = t
	}
	return err
}

// write locks the key and stores the call's result. It needs a transaction.
func (d *definer) write(s *store.Session) error {
	d.task = d.newTask()
	fresh := d.task.Row()
	row, err := s.InsertOrLockTask(&fresh)
	if err != nil {
		return err
	}
	if row.Definition == fresh.Definition && row.State == fresh.State {
		var changes state.Changes
		changes.Add(d.task)
		return s.Apply(&state.Changes{Args: changes.Args})
	}

	t, err := readLockedTask(s, d.reader, row)
	switch {
	case err != nil:
		return err
	case t.IsDamaged():
		t.Cancel()
		if err := save(s, t); err != nil {
			return err
		}
	case t.Changeable() != nil:
		return t.Changeable()
	default:
		d.transition(t)
		d.task = t
	}
	return save(s, d.task)
}

// afterDefining follows a call that has succeeded.
func (n *Node) afterDefining(t *state.Task) {
	if t.Ended != 0 && t.After == 0 && !t.Canceled {
		n.log.warnAboutTask(t.Definition.Handler, "durable: the trigger is never due", "key", t.Key, "trigger", t.TriggerText())
	}
	n.applyLocally(t)
}
